"""A drive and a model from a user's URDF: by its geometry, and by a short drive in PyBullet."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from statistics import fmean

import numpy as np

from navsim import ConfigError

from ..drives import Ackermann, Drive, Holonomic
from ..drives.chassis import Chassis, Dimensions, Wheel
from ..drives.drive import Limits
from ..geometry.shapes import Outline
from ..simulators.calibration import with_measured_skid
from .document import Document
from .geometry import Geometry
from .joints import Joints
from .model import Model
from .wheels import find_wheels

RATE, ITERATIONS = 60, 50  # physics steps a second, and the solver's iterations in each
SIZES = (0.03, 3.0)  # metres from the centre


def load(
    document: Document,
    kind: type[Drive],
    limits: Limits,
    joints: Joints,
    outline: Outline | None,
    given: Dimensions,
) -> tuple[Drive, Model]:
    geometry = Geometry.of(document)
    wheels = [] if kind is Holonomic else find_wheels(geometry, joints, kind is Ackermann)
    x, y = geometry.middle
    if across := [wheel.y for wheel in wheels]:
        y = (min(across) + max(across)) / 2
    outline = outline or geometry.outline((x, y))
    if not SIZES[0] <= (size := Chassis(geometry.outline((x, y))).reach) <= SIZES[1]:
        raise ConfigError(
            f"{document.path} is too {'small' if size < SIZES[0] else 'large'}: a robot is "
            f"{2 * SIZES[0]:g} to {2 * SIZES[1]:g} m across. "
            "Check its units, and its meshes' scale."
        )
    wheels = [replace(wheel, x=wheel.x - x, y=wheel.y - y) for wheel in wheels]
    drive = kind(limits, _chassis(outline, wheels, given))
    centre = (x, y, geometry.bottom)
    model = Model(
        document.text(centre),
        height=0.0,
        visual_text=document.text(centre, looks=True),
        overhang=geometry.overhang((x, y), outline),
        least_rate=RATE,
        least_iterations=ITERATIONS,
        notes=tuple(_too_fast(drive, geometry)),
    )
    if isinstance(drive, Ackermann):
        _check_steering(drive, geometry)
    elif wheels:
        if len({wheel.y > 0 for wheel in drive.chassis.driven}) < 2:
            raise ConfigError("A differential drive needs robot.joints.left and .right. Name both.")
        drive = drive if given.track else with_measured_skid(drive, model)
    _say_once(f"{document.path.name}: {_summary(drive.chassis)}.")
    return drive, model


@cache
def _say_once(line: str) -> None:
    logging.getLogger("navsim").info("Read %s", line)


def _summary(chassis: Chassis) -> str:
    half_length, half_width, radius = chassis.outline
    parts = [f"radius {radius:g} m" if radius else f"{2 * half_length:g} × {2 * half_width:g} m"]
    parts += [f"drives {', '.join(wheel.joint for wheel in chassis.driven)}"] * bool(chassis.wheels)
    if hinges := ", ".join(str(wheel.hinge) for wheel in chassis.steered):
        parts += [f"steers {hinges}", f"wheelbase {abs(chassis.wheelbase):.3g} m"]
    return "; ".join(parts + [f"skid {chassis.skid:.2f}"] * chassis.skids)


def _too_fast(drive: Drive, geometry: Geometry) -> Iterator[str]:
    joints, limits, chassis = geometry.joints, drive.limits, drive.chassis
    allowed = {
        "speed": [joints[wheel.joint].top_rate * wheel.radius for wheel in chassis.driven],
        "steering_rate": [joints[str(wheel.hinge)].top_rate for wheel in chassis.steered],
    }
    for key, rates in allowed.items():
        if getattr(limits, key) > 1.01 * min(rates, default=np.inf):
            yield (
                f"The URDF's velocity limits allow a {key} of {min(rates):.3g}, and navsim goes by "
                f"robot.limits.{key}={getattr(limits, key):g}. One of them is wrong."
            )


def _chassis(outline: Outline, wheels: list[Wheel], given: Dimensions) -> Chassis:
    if not wheels:
        return Chassis(outline)
    axle = fmean(wheel.x for wheel in wheels if not wheel.hinge)
    steered = [wheel.x - axle for wheel in wheels if wheel.hinge]
    if steered and (np.ptp(steered) > 0.02 or abs(steered[0]) < 0.02):
        raise ConfigError(
            "An ackermann drive steers one axle, ahead of or behind the other. "
            "Name that axle's hinges in robot.joints.steering."
        )
    wheelbase = fmean(steered or [0])
    half_track = max(abs(wheel.y) for wheel in wheels)
    wider = given.track / 2 / half_track if given.track and half_track else 1
    wheels = [replace(w, y=w.y * wider, radius=given.wheel_radius or w.radius) for w in wheels]
    wheelbase = float(np.sign(wheelbase)) * (given.wheelbase or abs(wheelbase))
    return Chassis(outline, tuple(wheels), axle, wheelbase)


def _check_steering(drive: Ackermann, geometry: Geometry) -> None:
    for wheel in drive.chassis.steered:
        low, high = geometry.joints[str(wheel.hinge)].range
        if drive.limits.steering > (most := min(-low, high)) + 1e-3:
            raise ConfigError(
                f"robot.limits.steering is {drive.limits.steering:g} rad, and the URDF's "
                f"{wheel.hinge} turns only {most:g}. Lower it."
            )
