"""A drive and a model from a user's URDF: by its geometry, and by a short drive in PyBullet."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from statistics import fmean

import numpy as np

from navsim import ConfigError

from ..drives import Ackermann, Drive, Holonomic
from ..drives.chassis import Chassis, Dimensions, Wheel
from ..drives.drive import Limits
from ..geometry.shapes import Outline
from ..simulators.calibration import on_its_wheels, with_measured_skid
from .document import Document
from .geometry import Geometry
from .joints import Joints
from .limits import conflicts, exceeded, joint_limits, limits_in_force, lowered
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
    obeys_joints: bool,
) -> tuple[Drive, Model]:
    """Return the drive and the model of a URDF.

    With `obeys_joints`, the limits are lowered to what the URDF's joints allow.
    """
    geometry = Geometry.of(document)
    wheels = [] if kind is Holonomic else find_wheels(geometry, joints, kind is Ackermann)
    x, y = geometry.middle
    across = [wheel.y for wheel in wheels]
    if across:
        y = (min(across) + max(across)) / 2
    outline = outline or geometry.outline((x, y))
    size = Chassis(geometry.outline((x, y))).reach
    if not SIZES[0] <= size <= SIZES[1]:
        raise ConfigError(
            f"{document.path} is too {'small' if size < SIZES[0] else 'large'}: a robot is "
            f"{2 * SIZES[0]:g} to {2 * SIZES[1]:g} m across. "
            "Check its units, and its meshes' scale."
        )
    wheels = [replace(wheel, x=wheel.x - x, y=wheel.y - y) for wheel in wheels]
    drive = kind(limits, _chassis(outline, wheels, given))
    bounds = joint_limits(drive, geometry)
    if bounds.get("steering", 1) <= 0:
        raise ConfigError(
            f"{document.path}: a steering joint cannot turn both ways. Fix its limit."
        )
    drive = lowered(drive, bounds) if obeys_joints else drive
    centre = (x, y, geometry.bottom)
    model = Model(
        document.text(centre),
        height=0.0,
        centre=(float(x), float(y)),
        visual_text=document.text(centre, looks=True),
        overhang=geometry.overhang((x, y), outline),
        least_rate=RATE,
        least_iterations=ITERATIONS,
        warnings=tuple(conflicts(limits, bounds, obeys_joints)),
    )
    if wheels and kind is not Ackermann:
        if len({wheel.y > 0 for wheel in drive.chassis.driven}) < 2:
            raise ConfigError("A differential drive needs robot.joints.left and .right. Name both.")
        model = on_its_wheels(drive, model)
        drive = drive if given.track else with_measured_skid(drive, model)
    read = {*exceeded(limits, bounds)} if obeys_joints else set()
    read |= {"reverse_speed"} if "speed" in read and limits.reverse_speed is None else set()
    return drive, replace(model, notes=tuple(_notes(document, drive, model, read)))


def _notes(document: Document, drive: Drive, model: Model, read: Collection[str]) -> Iterator[str]:
    """`read` holds the limits that come from the URDF."""
    name = document.path.name
    limits = limits_in_force(drive)
    found = [_summary(drive.chassis), *(text for key, text in limits.items() if key in read)]
    yield f"Read from {name}: {'; '.join(found)}."
    assumed = ", ".join(text for key, text in limits.items() if key not in read)
    yield f"Taken from robot.limits, not from {name}: {assumed}. Set them to your robot's."
    packages = ", ".join(document.absent)
    if packages:
        yield f"Left out what {name} includes from {packages}, since those were not found."
    links = ", ".join(document.repaired)
    if links:
        yield f"Repaired the inertia of {links}, which no real body could have."
    if model.is_sprung:
        yield "Gave its casters springs, since rigid ones lift its wheels."


def _summary(chassis: Chassis) -> str:
    half_length, half_width, radius = chassis.outline
    parts = [f"radius {radius:g} m" if radius else f"{2 * half_length:g} × {2 * half_width:g} m"]
    if chassis.wheels:
        parts.append(f"drives {', '.join(wheel.joint for wheel in chassis.driven)}")
    hinges = ", ".join(str(wheel.hinge) for wheel in chassis.steered)
    if hinges:
        parts += [f"steers {hinges}", f"wheelbase {abs(chassis.wheelbase):.3g} m"]
    if chassis.skids:
        parts.append(f"skid {chassis.skid:.2f}")
    return "; ".join(parts)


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
