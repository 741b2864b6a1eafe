"""A robot's geometry, in metres from the centre of its outline: x is ahead, and y to the left."""

import math
from dataclasses import dataclass

from ..geometry.shapes import Outline


@dataclass(frozen=True)
class Wheel:
    """A wheel: its place, its size, and the joints that turn and steer it."""

    joint: str
    x: float
    y: float
    radius: float
    is_driven: bool = True
    sign: int = 1  # of the joint's rate when it rolls forward
    hinge: str | None = None  # the joint that steers it
    hinge_sign: int = 1  # of that joint's angle when it steers left


@dataclass(frozen=True)
class Chassis:
    """A robot's outline and its wheels."""

    outline: Outline
    wheels: tuple[Wheel, ...] = ()
    axle: float = 0.0  # x of the point that never moves sideways
    wheelbase: float = 0.0  # from there to the steered wheels; negative if those are behind
    skid: float = 1.0  # the track by which it turns, over the track between its wheels

    @property
    def reach(self) -> float:
        """The distance from the centre to the furthest point."""
        half_length, half_width, radius = self.outline
        return math.hypot(half_length, half_width) + radius

    @property
    def skids(self) -> bool:
        """Whether its wheels must slide sideways for it to turn."""
        if not self.wheels or self.steered:
            return False
        along = [wheel.x for wheel in self.wheels]
        return max(along) - min(along) > 0.01

    @property
    def driven(self) -> tuple[Wheel, ...]:
        return tuple(wheel for wheel in self.wheels if wheel.is_driven)

    @property
    def steered(self) -> tuple[Wheel, ...]:
        return tuple(wheel for wheel in self.wheels if wheel.hinge)


@dataclass(frozen=True)
class Dimensions:
    """The dimensions that a config gives. The rest come from the URDF or from the outline."""

    track: float | None = None
    wheelbase: float | None = None
    wheel_radius: float | None = None
