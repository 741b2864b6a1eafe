"""The steps that PPO learns from: their advantages, and which of them each epoch draws."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

# Added to the size of each standardised advantage, so that every step has a chance to be drawn.
LEAST_PRIORITY = 0.2


def estimate_advantages(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    terminated: Tensor,
    truncated: Tensor,
    gamma: float,
    gae_lambda: float,
) -> Tensor:
    """Generalised advantage estimates, all of shape (time, environments).

    `next_values` are of the states before any reset, so a time-out is bootstrapped.
    """
    estimates = rewards + gamma * next_values * ~terminated - values
    carry = gamma * gae_lambda * ~(terminated | truncated)
    for step in reversed(range(len(rewards) - 1)):
        estimates[step] += carry[step] * estimates[step + 1]
    return estimates


class Batch(NamedTuple):
    """What is learnt from, with a row for each step."""

    inputs: Tensor
    samples: Tensor
    log_probs: Tensor
    advantages: Tensor  # standardised
    targets: Tensor  # standardised returns
    weights: Tensor  # of each row in the losses

    def minibatches(
        self, size: int, fraction: float, generator: torch.Generator
    ) -> Iterator["Batch"]:
        """Yield one epoch's minibatches, which together have that fraction of the rows."""
        batch = self
        if fraction < 1:
            count = math.ceil(fraction * len(self.inputs))
            rows, weights = draw_by_advantage(self.advantages.cpu(), count, generator)
            batch = self._replace(weights=weights.to(self.inputs.device))
        else:
            rows = torch.randperm(len(self.inputs), generator=generator)
        for part in rows.to(self.inputs.device).tensor_split(math.ceil(len(rows) / size)):
            yield Batch(*(column.index_select(0, part) for column in batch))


def draw_by_advantage(
    advantages: Tensor, count: int, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Draw rows by the size of their advantages. Return them, and a weight for every row.

    Both the actor's gradient and the critic's grow with a step's advantage, so most steps teach
    little. The weights undo the preference: a weighted mean of the draws estimates the plain mean.
    """
    priorities = advantages.abs().double() + LEAST_PRIORITY
    ends = priorities.cumsum(0)
    # Evenly spaced draws repeat and miss fewer rows than independent ones would.
    points = (torch.arange(count).double() + torch.rand((), generator=generator)) / count
    rows = torch.searchsorted(ends, points * ends[-1])
    shuffled = rows[torch.randperm(count, generator=generator)]
    return shuffled, (priorities.mean() / priorities).float()
