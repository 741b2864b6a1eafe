"""The base of the terms that work on any named quantity."""

from collections.abc import Mapping
from dataclasses import dataclass

from torch import Tensor

from navsim import RewardTerm


@dataclass(frozen=True, kw_only=True)
class DistanceTerm(RewardTerm):
    """A term about d, the distance of `quantity` from `target`: Euclidean, for a vector."""

    quantity: str = "goal_distance"
    target: float = 0.0

    def distance(self, state: Mapping[str, Tensor]) -> Tensor:
        value = state[self.quantity]
        error = value - self.target if self.target else value
        distance: Tensor = error.abs() if error.ndim == 1 else error.flatten(1).norm(dim=1)
        return distance
