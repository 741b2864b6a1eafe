"""A robot, as config."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from navsim import Array, Settings

from .drives import DRIVES, Drive
from .drives.chassis import Dimensions
from .drives.drive import Limits
from .geometry.shapes import Outline
from .urdf.document import Document
from .urdf.model import Joints, Model
from .urdf.stand_in import stand_in

Size = Annotated[float, Field(ge=0.01, le=3)]
Offset = Annotated[float, Field(ge=-3, le=3)]


@dataclass(frozen=True)
class Footprint(Settings):
    """Round, with a radius, or rectangular, with a length and a width. In metres."""

    radius: Size | None = None
    length: Size | None = None
    width: Size | None = None

    def __post_init__(self) -> None:
        is_round = self.radius and not self.length and not self.width
        is_rectangular = self.length and self.width and not self.radius
        if not (is_round or is_rectangular):
            raise ValueError("give a radius, or else a length and a width; set the rest to null.")

    @property
    def outline(self) -> Outline:
        return (self.length or 0) / 2, (self.width or 0) / 2, float(self.radius or 0)


@dataclass(frozen=True)
class Lidar(Settings):
    """A planar scanner. Rays run anticlockwise, from the right or rear."""

    rays: Annotated[int, Field(ge=1, le=1440)]
    range: Annotated[float, Field(ge=0.02, le=100)]  # metres
    field_of_view: Annotated[float, Field(gt=0, le=360)] = 360  # degrees
    offset: tuple[Offset, Offset] = (0.0, 0.0)  # metres from the robot's centre: ahead, left

    @cached_property
    def angles(self) -> Array:
        half = math.radians(self.field_of_view) / 2 if self.rays > 1 else 0.0
        return np.linspace(-half, half, self.rays, endpoint=self.field_of_view < 360)


@dataclass(frozen=True, kw_only=True)
class Robot(Settings):
    name: str = "robot"
    drive: Literal["differential", "ackermann", "holonomic"] = "differential"
    urdf: str | None = None
    urdf_limits: bool = True  # whether its joints' limits lower those in `limits`
    xacro_args: dict[str, str | float | int | bool] = field(default_factory=dict, hash=False)
    joints: Joints | None = None
    footprint: Footprint | None = None
    track: Size | None = None
    wheelbase: Size | None = None
    wheel_radius: Annotated[float, Field(ge=0.005, le=0.5)] | None = None
    limits: Limits
    lidar: Lidar

    def __post_init__(self) -> None:
        if not (self.urdf or self.footprint):
            raise ValueError("give it a footprint, or a urdf to read that from.")
        if self.joints and not self.urdf:
            raise ValueError("joints names those of a URDF. Set robot.urdf too.")

    @cached_property
    def document(self) -> Document | None:
        return Document.read(self.urdf, self.xacro_args) if self.urdf else None

    @cached_property
    def drivetrain(self) -> Drive:
        return self._parts[0]

    @property
    def model(self) -> Model:
        return self._parts[1]

    @cached_property
    def outline(self) -> Outline:
        return self.drivetrain.chassis.outline

    @cached_property
    def outer_radius(self) -> float:
        return self.drivetrain.chassis.reach

    @cached_property
    def inner_radius(self) -> float:
        half_length, half_width, radius = self.outline
        return min(half_length, half_width) + radius

    @cached_property
    def _parts(self) -> tuple[Drive, Model]:
        """The drive and the physical model, from the URDF if there is one."""
        drive_type = DRIVES[self.drive]
        outline = self.footprint.outline if self.footprint else None
        dimensions = Dimensions(self.track, self.wheelbase, self.wheel_radius)
        if self.document:
            from .urdf.loading import load  # only now, so that the rest runs without PyBullet

            joints = self.joints or Joints()
            return load(
                self.document,
                drive_type,
                self.limits,
                joints,
                outline,
                dimensions,
                self.urdf_limits,
            )
        assert outline
        drive = drive_type(self.limits, drive_type.usual_chassis(outline, dimensions))
        return drive, stand_in(drive)
