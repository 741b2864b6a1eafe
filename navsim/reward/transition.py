"""What a reward term sees: one step of a batch of environments."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import torch
from torch import Tensor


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
    truncated: Tensor  # the time limit, and nothing else. Success may be judged there
    dt: float  # seconds
    gamma: float
    events: Mapping[str, Tensor] = field(default_factory=dict)  # outcomes that ended nothing

    def happened(self, name: str) -> Tensor:
        """An outcome's flag; or its event's, where the episode goes on after it."""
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
        claimed = outcome or {}
        never = torch.zeros(len(action), dtype=torch.bool, device=action.device)
        failure, failures = never, {}
        for name, flag in claimed.items():
            if name not in ("success", "timeout"):
                failures[name] = flag & ~failure
                failure = failure | flag
        success = claimed.get("success", never) & ~failure
        terminated = success | failure
        truncated = claimed.get("timeout", never) & ~terminated
        return cls(
            before,
            after,
            action,
            torch.zeros_like(action) if previous_action is None else previous_action,
            {"success": success, **failures, "timeout": truncated},
            success,
            failure,
            terminated,
            truncated,
            dt,
            gamma,
        )
