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
from .limits import conflicts, exceeded, joint_limits, limits_in_force, lowered
from .model import Joints, Model
from .wheels import find_wheels

RATE = 60  # physics steps a second
ITERATIONS = 50  # of the solver, in each physics step
LEAST_REACH, MOST_REACH = 0.03, 3.0  # metres from the centre
SAME_AXLE = 0.02  # metres along x, within which wheels share an axle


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
    wheels = [] if kind is Holonomic else find_wheels(geometry, joints, steers=kind is Ackermann)
    x, y = _centre(geometry, wheels)
    measured_outline = geometry.outline((x, y))
    _check_size(document, measured_outline)
    if outline is None:
        outline = measured_outline
    wheels = [replace(wheel, x=wheel.x - x, y=wheel.y - y) for wheel in wheels]
    drive = kind(limits, _chassis(outline, wheels, given))

    bounds = joint_limits(drive, geometry)
    if "steering" in bounds and bounds["steering"] <= 0:
        raise ConfigError(
            f"{document.path}: a steering joint cannot turn both ways. Fix its limit."
        )
    keys_from_urdf: set[str] = set()
    if obeys_joints:
        drive = lowered(drive, bounds)
        keys_from_urdf = _lowered_keys(limits, bounds)

    origin = (x, y, geometry.bottom)
    model = Model(
        text=document.text(origin),
        height=0.0,
        centre=(float(x), float(y)),
        visual_text=document.text(origin, looks=True),
        overhang=geometry.overhang((x, y), outline),
        least_rate=RATE,
        least_iterations=ITERATIONS,
        warnings=tuple(conflicts(limits, bounds, are_lowered=obeys_joints)),
    )
    if wheels and kind is not Ackermann:
        _check_both_sides_driven(drive.chassis)
        model = on_its_wheels(drive, model)
        if not given.track:
            drive = with_measured_skid(drive, model)
    notes = tuple(_notes(document, drive, model, keys_from_urdf))
    return drive, replace(model, notes=notes)


def _centre(geometry: Geometry, wheels: list[Wheel]) -> tuple[float, float]:
    """Return the robot's centre: halfway along its body, and halfway between its wheels."""
    x, y = geometry.middle
    if wheels:
        across = [wheel.y for wheel in wheels]
        y = (min(across) + max(across)) / 2
    return x, y


def _check_size(document: Document, outline: Outline) -> None:
    reach = Chassis(outline).reach
    if not LEAST_REACH <= reach <= MOST_REACH:
        raise ConfigError(
            f"{document.path} is too {'small' if reach < LEAST_REACH else 'large'}: a robot is "
            f"{2 * LEAST_REACH:g} to {2 * MOST_REACH:g} m across. "
            "Check its units, and its meshes' scale."
        )


def _check_both_sides_driven(chassis: Chassis) -> None:
    is_left = [wheel.y > 0 for wheel in chassis.driven]
    if all(is_left) or not any(is_left):
        raise ConfigError("A differential drive needs robot.joints.left and .right. Name both.")


def _lowered_keys(limits: Limits, bounds: dict[str, float]) -> set[str]:
    """Return the keys of the limits that the URDF lowers. An unset reverse speed follows speed."""
    keys = set(exceeded(limits, bounds))
    if "speed" in keys and limits.reverse_speed is None:
        keys.add("reverse_speed")
    return keys


def _notes(
    document: Document, drive: Drive, model: Model, keys_from_urdf: Collection[str]
) -> Iterator[str]:
    """Tell the user what was read from the URDF, what was assumed, and what was repaired."""
    name = document.path.name
    read = [_summary(drive.chassis)]
    assumed = []
    for key, text in limits_in_force(drive).items():
        if key in keys_from_urdf:
            read.append(text)
        else:
            assumed.append(text)
    yield f"Read from {name}: {'; '.join(read)}."
    yield (
        f"Taken from robot.limits, not from {name}: {', '.join(assumed)}. Set them to your robot's."
    )
    if document.absent:
        packages = ", ".join(document.absent)
        yield f"Left out what {name} includes from {packages}, since those were not found."
    if document.repaired:
        links = ", ".join(document.repaired)
        yield f"Repaired the inertia of {links}, which no real body could have."
    if model.is_sprung:
        yield "Gave its casters springs, since rigid ones lift its wheels."


def _summary(chassis: Chassis) -> str:
    """Describe a chassis in one line: its size, its wheels and its steering."""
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


def _chassis(outline: Outline, wheels: list[Wheel], dimensions: Dimensions) -> Chassis:
    """Return the chassis on these wheels. The config's dimensions override the URDF's."""
    if not wheels:
        return Chassis(outline)
    axle = fmean(wheel.x for wheel in wheels if not wheel.hinge)
    wheelbase = _measure_wheelbase(wheels, axle)
    if dimensions.wheelbase:
        wheelbase = float(np.sign(wheelbase)) * dimensions.wheelbase
    half_track = max(abs(wheel.y) for wheel in wheels)
    if dimensions.track and half_track:
        widening = dimensions.track / 2 / half_track
        wheels = [replace(wheel, y=wheel.y * widening) for wheel in wheels]
    if dimensions.wheel_radius:
        wheels = [replace(wheel, radius=dimensions.wheel_radius) for wheel in wheels]
    return Chassis(outline, tuple(wheels), axle, wheelbase)


def _measure_wheelbase(wheels: list[Wheel], axle: float) -> float:
    """Return how far the steered wheels lie ahead of the fixed axle, or 0 if none is steered."""
    offsets = [wheel.x - axle for wheel in wheels if wheel.hinge]
    if not offsets:
        return 0.0
    if np.ptp(offsets) > SAME_AXLE or abs(offsets[0]) < SAME_AXLE:
        raise ConfigError(
            "An ackermann drive steers one axle, ahead of or behind the other. "
            "Name that axle's hinges in robot.joints.steering."
        )
    return fmean(offsets)
