from dataclasses import dataclass

from navsim import RewardTerm, Transition, register_term


@register_term("slow")
@dataclass(frozen=True)
class Slow(RewardTerm):
    """How far the robot is below a speed."""

    speed: float = 0.8

    def __call__(self, t: Transition):
        return (self.speed - t.after["speed"]).clamp(min=0)
