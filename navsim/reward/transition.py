"""What a reward term sees: one step of a batch of environments."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import torch
from numpy.typing import NDArray
from torch import Tensor

Flag = TypeVar("Flag", Tensor, NDArray[Any])


@dataclass(frozen=True)
class Transition:
    """One control step of `n` environments. Every tensor's first axis has length `n`."""

    before: Mapping[str, Tensor]  # the named quantities when the action was chosen
    after: Mapping[str, Tensor]  # the same after the step, and before any reset
    action: Tensor  # (n, actions), clipped to [-1, 1]
    previous_action: Tensor  # zero on an episode's first step
    outcome: Mapping[str, Tensor]  # a flag for each way to end; at most one is set
    success: Tensor
    failure: Tensor  # any kind of failure
    terminated: Tensor  # a failure, or a success that ends the episode
    truncated: Tensor  # the time limit, and nothing else. Success may be decided there
    dt: float  # seconds
    gamma: float
    events: Mapping[str, Tensor] = field(default_factory=dict)  # outcomes that ended nothing
    may_be_absent: frozenset[str] = frozenset()  # the quantities in which NaN means "not given"

    def happened(self, name: str) -> Tensor:
        """Return an outcome's flag; or its event's, where the episode goes on after it."""
        return self.events[name] if name in self.events else self.outcome[name]

    @classmethod
    def from_outcomes(
        cls,
        before: Mapping[str, Tensor],
        after: Mapping[str, Tensor],
        action: Tensor,
        previous_action: Tensor | None = None,
        outcome: Mapping[str, Tensor] | None = None,
        dt: float = 1.0,
        gamma: float = 0.99,
    ) -> Self:
        """Derive the flags from `outcome`, where all but success and timeout are failures.

        The first failure beats the others and success; any of them beats a time-out.
        """
        never = torch.zeros(len(action), dtype=torch.bool, device=action.device)
        outcome, failure, terminated = resolve(outcome or {}, never)
        previous = torch.zeros_like(action) if previous_action is None else previous_action
        flags = outcome["success"], failure, terminated, outcome["timeout"]
        return cls(before, after, action, previous, outcome, *flags, dt, gamma)


def resolve(claimed: Mapping[str, Flag], never: Flag) -> tuple[dict[str, Flag], Flag, Flag]:
    """Leave each environment one outcome at most. Also returns who failed, and who terminated."""
    failure = never
    failures = {}
    for name, flag in claimed.items():
        if name not in ("success", "timeout"):
            failures[name] = flag & ~failure
            failure = failure | flag
    success = claimed.get("success", never) & ~failure
    terminated = success | failure
    timeout = claimed.get("timeout", never) & ~terminated
    return {"success": success, **failures, "timeout": timeout}, failure, terminated
