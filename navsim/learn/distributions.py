"""How PPO explores: a Gaussian about the actor's output, or a choice by its logits."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Gaussian:
    def __init__(self, size: int, std: float) -> None:
        self.log_std = nn.Parameter(torch.full((size,), math.log(std)))

    def noise(self, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
        return torch.randn((*shape, len(self.log_std)), generator=generator)

    def sample(self, output: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """What is learnt from, and the action."""
        action = output + noise * self.log_std.exp()
        return action, action

    def sampled_density(self, outputs: Tensor, samples: Tensor, noise: Tensor) -> Tensor:
        """The logarithm, up to a constant."""
        return -(noise.square() / 2 + self.log_std).sum(-1)

    def density(self, outputs: Tensor, samples: Tensor) -> Tensor:
        return self.sampled_density(outputs, samples, (samples - outputs) / self.log_std.exp())

    def entropy(self, outputs: Tensor) -> Tensor:
        return self.log_std.sum()

    def summary(self, outputs: Tensor) -> dict[str, float]:
        return {"action_std": self.log_std.exp().mean().item()}


class Categorical:
    """One choice from each table. A table has a row for each choice, of the parts that it sets."""

    def __init__(self, tables: Sequence[Tensor]) -> None:
        self._tables, self._sizes = tables, [len(table) for table in tables]

    def noise(self, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
        """Gumbel's, under which the largest logit is a fair draw."""
        return -torch.empty((*shape, sum(self._sizes))).exponential_(generator=generator).log()

    def sample(self, output: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        picks = [logits.argmax(-1) for logits in (output + noise).split(self._sizes, -1)]
        parts = [table[pick.cpu()] for table, pick in zip(self._tables, picks, strict=True)]
        return torch.stack(picks, -1), torch.cat(parts, -1)

    def sampled_density(self, outputs: Tensor, samples: Tensor, noise: Tensor) -> Tensor:
        return self.density(outputs, samples)

    def density(self, outputs: Tensor, samples: Tensor) -> Tensor:
        pairs = zip(self._log_shares(outputs), samples.split(1, -1), strict=True)
        return torch.cat([shares.gather(-1, pick) for shares, pick in pairs], -1).sum(-1)

    def entropy(self, outputs: Tensor) -> Tensor:
        shares = torch.cat(self._log_shares(outputs), -1)
        return -(shares.exp() * shares).sum(-1).mean()

    def summary(self, outputs: Tensor) -> dict[str, float]:
        return {"entropy": self.entropy(outputs).item()}

    def _log_shares(self, outputs: Tensor) -> list[Tensor]:
        return [logits.log_softmax(-1) for logits in outputs.split(self._sizes, -1)]
