"""A differential-drive robot, as config."""

import math
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import Array, Positive, Settings

from .geometry import Outline

Size = Annotated[float, Field(ge=0.05, le=3)]
WHEEL_RADIUS = 0.1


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
class Limits(Settings):
    speed: Annotated[float, Field(gt=0, le=5)]  # m/s
    turn_rate: Annotated[float, Field(gt=0, le=10)]  # rad/s
    acceleration: Positive  # m/s^2
    turn_acceleration: Positive  # rad/s^2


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
    def half_track(self) -> float:
        """From the centre to a wheel."""
        return 0.65 * (self.outline[1] + self.outline[2])

    def urdf(self) -> str:
        half_length, half_width, radius = self.outline
        hull = f'<box size="{2 * half_length} {2 * half_width} 0.4"/>'
        template = files(__package__).joinpath("diff_drive.urdf").read_text(encoding="utf-8")
        return template.format(
            hull=f'<cylinder radius="{radius}" length="0.4"/>' if radius else hull,
            half_track=self.half_track,
            caster=0.8 * (half_length + radius),
            inertia=6 * self.outer_radius**2,
            spin=0.2 / max(1, self.limits.speed) ** 2,  # a faster robot is geared down less
            wheel_radius=WHEEL_RADIUS,
        )
