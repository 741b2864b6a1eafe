"""Terms for how an episode goes on, or ends."""

from dataclasses import dataclass

import torch
from torch import Tensor

from navsim import RewardTerm, Transition, register_term


@register_term("alive")
@dataclass(frozen=True)
class Alive(RewardTerm):
    """1 on every step."""

    def __call__(self, t: Transition) -> Tensor:
        return torch.ones_like(t.success)


@register_term("success")
@dataclass(frozen=True)
class Success(RewardTerm):
    """1 on success."""

    kind = "event"

    def __call__(self, t: Transition) -> Tensor:
        return t.happened("success")


@register_term("failure")
@dataclass(frozen=True)
class Failure(RewardTerm):
    """1 on any kind of failure."""

    kind = "event"

    def __call__(self, t: Transition) -> Tensor:
        return t.failure


@register_term("timeout")
@dataclass(frozen=True)
class Timeout(RewardTerm):
    """1 when the time runs out."""

    kind = "event"

    def __call__(self, t: Transition) -> Tensor:
        return t.truncated & ~t.success
