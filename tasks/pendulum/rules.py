"""The settings of the pendulum, which all of its parts read."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import Array, NonNegative, Positive, Settings, Task


@dataclass(frozen=True)
class Spread(Settings):
    """How far each variable may lie either side of 0."""

    position: NonNegative  # m
    speed: NonNegative  # m/s
    angle: NonNegative  # degrees
    angular_speed: NonNegative  # rad/s

    def in_si(self) -> Array:
        return np.array([self.position, self.speed, math.radians(self.angle), self.angular_speed])


@dataclass(frozen=True, kw_only=True)
class PendulumRules(Task):
    max_force: Positive
    hold_steps: Annotated[int, Field(ge=1)]
    tolerance: Spread
    distance_weights: tuple[NonNegative, NonNegative, NonNegative, NonNegative]
    start: Spread
    fall_angle: Positive
    rail_limit: Positive
    physics_rate: Annotated[float, Field(gt=0, le=2000)]

    def __post_init__(self) -> None:
        if not self.tolerance.in_si().all():
            raise ValueError("every tolerance must be above 0.")
