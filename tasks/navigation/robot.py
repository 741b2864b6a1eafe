"""A robot, as config."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import Array, Settings

from .drives.differential import Differential
from .drives.drive import Drive, Limits
from .geometry.shapes import Outline

Size = Annotated[float, Field(ge=0.05, le=3)]


@dataclass(frozen=True)
class Footprint(Settings):
    """Round, with a radius, or rectangular, with a length and a width. In metres."""

    radius: Size | None = None
    length: Size | None = None
    width: Size | None = None

    def __post_init__(self) -> None:
        given = (bool(self.radius), bool(self.length), bool(self.width))
        if given not in ((True, False, False), (False, True, True)):
            raise ValueError("give a radius, or else a length and a width; set the rest to null.")


@dataclass(frozen=True)
class Lidar(Settings):
    """A planar scanner at the robot's centre. Rays run anticlockwise, from the right or rear."""

    rays: Annotated[int, Field(ge=1, le=1440)]
    range: Annotated[float, Field(ge=1, le=100)]  # metres
    field_of_view: Annotated[float, Field(gt=0, le=360)] = 360  # degrees

    @cached_property
    def angles(self) -> Array:
        half = math.radians(self.field_of_view) / 2 if self.rays > 1 else 0.0
        return np.linspace(-half, half, self.rays, endpoint=self.field_of_view < 360)


@dataclass(frozen=True)
class Robot(Settings):
    footprint: Footprint
    limits: Limits
    lidar: Lidar
    name: str = "robot"

    @cached_property
    def outline(self) -> Outline:
        shape = self.footprint
        return (shape.length or 0) / 2, (shape.width or 0) / 2, float(shape.radius or 0)

    @cached_property
    def outer_radius(self) -> float:
        return math.hypot(*self.outline[:2]) + self.outline[2]

    @cached_property
    def inner_radius(self) -> float:
        return min(self.outline[:2]) + self.outline[2]

    @cached_property
    def drivetrain(self) -> Drive:
        return Differential(self.limits, self.outline)
