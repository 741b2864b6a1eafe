"""Terms for how hard the policy acts, and how smoothly the robot moves."""

from dataclasses import dataclass

from torch import Tensor

from navsim import RewardTerm, Transition, register_term


@register_term("action_l2")
@dataclass(frozen=True)
class ActionL2(RewardTerm):
    """The squared length of the clipped action."""

    def __call__(self, t: Transition) -> Tensor:
        return t.action.square().sum(-1)


@register_term("action_rate")
@dataclass(frozen=True)
class ActionRate(RewardTerm):
    """The squared change of the action since the step before."""

    def __call__(self, t: Transition) -> Tensor:
        return (t.action - t.previous_action).square().sum(-1)


@register_term("jerk")
@dataclass(frozen=True)
class Jerk(RewardTerm):
    """The size of the change in an acceleration, a second. For turning, use turn_acceleration."""

    quantity: str = "acceleration"

    def __call__(self, t: Transition) -> Tensor:
        change = t.after[self.quantity] - t.before[self.quantity]
        size: Tensor = change.reshape(len(change), -1).norm(dim=1)
        return size / t.dt
