"""The go-kart's boost pad."""

from dataclasses import dataclass

from torch import Tensor

from navsim import RewardTerm, Transition, register_term


@register_term("pad")
@dataclass(frozen=True)
class Pad(RewardTerm):
    """1 on each landing on the pad, or only on the first."""

    kind = "event"
    once: bool = False

    def __call__(self, t: Transition) -> Tensor:
        landed = t.after["on_pad"]
        return landed * (1 - t.before["pad_used"]) if self.once else landed
