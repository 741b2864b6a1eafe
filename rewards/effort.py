"""Terms for how hard, and how smoothly, the policy acts."""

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
