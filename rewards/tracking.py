"""Terms that reward being near a target, on every step."""

from dataclasses import dataclass

from torch import Tensor

from navsim import Positive, Transition, register_term

from .distance import DistanceTerm


@register_term("tracking_tanh")
@dataclass(frozen=True)
class TrackingTanh(DistanceTerm):
    """1 - tanh(d / std)."""

    std: Positive = 1.0

    def __call__(self, t: Transition) -> Tensor:
        return 1 - (self.distance(t.after) / self.std).tanh()


@register_term("tracking_gaussian")
@dataclass(frozen=True)
class TrackingGaussian(DistanceTerm):
    """exp(-(d / std)^2)."""

    std: Positive = 1.0

    def __call__(self, t: Transition) -> Tensor:
        return (-(self.distance(t.after) / self.std).square()).exp()
