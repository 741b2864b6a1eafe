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
        """Return what is learnt from, and the action."""
        action = torch.addcmul(output, noise, self.log_std.exp())
        return action, action

    def log_prob(self, outputs: Tensor, samples: Tensor) -> Tensor:
        """Up to a constant."""
        misses = (outputs - samples) / self.log_std.exp()
        return torch.addcmul(self.log_std, misses, misses, value=0.5).sum(-1).neg_()

    def backward(self, outputs: Tensor, samples: Tensor, weights: Tensor, bonus: float) -> Tensor:
        """Return the gradient at the outputs of `-(weights @ log_prob + bonus * entropy)`."""
        std = self.log_std.exp()
        misses = (outputs - samples) / std
        weighted = misses * weights.unsqueeze(1)
        torch.sub(weights.sum() - bonus, (weighted * misses).sum(0), out=self.log_std.grad)
        return weighted / std

    def summary(self, outputs: Tensor) -> dict[str, float]:
        return {"action_std": self.log_std.exp().mean().item()}


class Categorical:
    """One choice from each table. A table has a row for each choice, of the parts that it sets."""

    def __init__(self, tables: Sequence[Tensor]) -> None:
        self._tables = tables
        self._sizes = [len(table) for table in tables]

    def noise(self, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
        """Gumbel's, under which the largest logit is a fair draw."""
        return -torch.empty((*shape, sum(self._sizes))).exponential_(generator=generator).log()

    def sample(self, output: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        picks = [logits.argmax(-1) for logits in (output + noise).split(self._sizes, -1)]
        parts = [table[pick.cpu()] for table, pick in zip(self._tables, picks, strict=True)]
        return torch.stack(picks, -1), torch.cat(parts, -1)

    def log_prob(self, outputs: Tensor, samples: Tensor) -> Tensor:
        pairs = zip(self._log_probabilities(outputs), samples.split(1, -1), strict=True)
        return torch.cat([probabilities.gather(-1, pick) for probabilities, pick in pairs], -1).sum(
            -1
        )

    def backward(self, outputs: Tensor, samples: Tensor, weights: Tensor, bonus: float) -> Tensor:
        parts = []
        for logs, pick in zip(self._log_probabilities(outputs), samples.unbind(-1), strict=True):
            probabilities = logs.exp()
            of_log_prob = nn.functional.one_hot(pick, probabilities.shape[1]) - probabilities
            of_entropy = (
                probabilities * ((probabilities * logs).sum(1, keepdim=True) - logs) / len(outputs)
            )
            parts.append(-weights.unsqueeze(1) * of_log_prob - bonus * of_entropy)
        return torch.cat(parts, 1)

    def summary(self, outputs: Tensor) -> dict[str, float]:
        logs = torch.cat(self._log_probabilities(outputs), -1)
        return {"entropy": -(logs.exp() * logs).sum(-1).mean().item()}

    def _log_probabilities(self, outputs: Tensor) -> list[Tensor]:
        return [logits.log_softmax(-1) for logits in outputs.split(self._sizes, -1)]
