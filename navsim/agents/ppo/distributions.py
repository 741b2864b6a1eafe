"""How PPO explores: a Gaussian about the actor's output, or a choice by its logits."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

FREE_RANGE = 1.2  # of a Gaussian's mean. Actions are clipped at 1, so this rules none out


class Gaussian:
    """A diagonal Gaussian about the actor's output, whose spread is learnt apart from the state.

    Far beyond an action's limit every sample is clipped to the same action, and the policy could
    never learn to ease off. So `overshoot_penalty` pulls such a mean back.
    """

    def __init__(self, size: int, std: float, overshoot_penalty: float) -> None:
        self._overshoot_penalty = overshoot_penalty
        self.log_std = nn.Parameter(torch.full((size,), math.log(std)))

    def noise(self, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
        """Draw the noise for a whole rollout, of shape (*shape, actions)."""
        return torch.randn((*shape, len(self.log_std)), generator=generator)

    def sample(self, output: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Return the sample that PPO learns from, and the action. Here they are the same."""
        action = torch.addcmul(output, noise, self.log_std.exp())
        return action, action

    def log_prob(self, outputs: Tensor, samples: Tensor) -> Tensor:
        """Return the samples' log probabilities, up to a constant."""
        z_scores = (outputs - samples) / self.log_std.exp()
        return torch.addcmul(self.log_std, z_scores, z_scores, value=0.5).sum(-1).neg_()

    def backward(self, outputs: Tensor, samples: Tensor, weights: Tensor, bonus: float) -> Tensor:
        """Return the gradient at the outputs of `-(weights @ log_prob + bonus * entropy)`.

        It includes the penalty on half the mean squared overshoot. The gradient of `log_std` is
        written to its `grad`.
        """
        std = self.log_std.exp()
        z_scores = (outputs - samples) / std
        weighted = z_scores * weights.unsqueeze(1)
        torch.sub(weights.sum() - bonus, (weighted * z_scores).sum(0), out=self.log_std.grad)
        overshoot = nn.functional.softshrink(outputs, FREE_RANGE)
        return torch.add(weighted / std, overshoot, alpha=self._overshoot_penalty / len(outputs))

    def summary(self, outputs: Tensor) -> dict[str, float]:
        return {"action_std": self.log_std.exp().mean().item()}


class Categorical:
    """One choice from each table. A table has a row for each choice, of the parts that it sets."""

    def __init__(self, tables: Sequence[Tensor]) -> None:
        self._tables = tables
        self._sizes = [len(table) for table in tables]

    def noise(self, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
        """Draw Gumbel noise for a whole rollout. With it, the largest logit is a fair draw."""
        return -torch.empty((*shape, sum(self._sizes))).exponential_(generator=generator).log()

    def sample(self, output: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Return the index chosen from each table, and the action that these stand for."""
        picks = [logits.argmax(-1) for logits in (output + noise).split(self._sizes, -1)]
        parts = [table[pick.cpu()] for table, pick in zip(self._tables, picks, strict=True)]
        return torch.stack(picks, -1), torch.cat(parts, -1)

    def log_prob(self, outputs: Tensor, samples: Tensor) -> Tensor:
        pairs = zip(self._log_probabilities(outputs), samples.split(1, -1), strict=True)
        chosen = [log_probs.gather(-1, pick) for log_probs, pick in pairs]
        return torch.cat(chosen, -1).sum(-1)

    def backward(self, outputs: Tensor, samples: Tensor, weights: Tensor, bonus: float) -> Tensor:
        """Return the gradient at the outputs of `-(weights @ log_prob + bonus * entropy)`."""
        gradients = []
        pairs = zip(self._log_probabilities(outputs), samples.unbind(-1), strict=True)
        for log_probs, pick in pairs:
            probs = log_probs.exp()
            log_prob_gradient = nn.functional.one_hot(pick, probs.shape[1]) - probs
            negative_entropy = (probs * log_probs).sum(1, keepdim=True)
            entropy_gradient = probs * (negative_entropy - log_probs) / len(outputs)
            gradients.append(-weights.unsqueeze(1) * log_prob_gradient - bonus * entropy_gradient)
        return torch.cat(gradients, 1)

    def summary(self, outputs: Tensor) -> dict[str, float]:
        log_probs = torch.cat(self._log_probabilities(outputs), -1)
        return {"entropy": -(log_probs.exp() * log_probs).sum(-1).mean().item()}

    def _log_probabilities(self, outputs: Tensor) -> list[Tensor]:
        return [logits.log_softmax(-1) for logits in outputs.split(self._sizes, -1)]
