"""The limits that a URDF's joints put on its robot."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ..drives import Ackermann, Drive
from ..drives.drive import Limits
from .geometry import Geometry

UNITS = {
    **dict.fromkeys(("speed", "reverse_speed", "lateral_speed"), "m/s"),
    **dict.fromkeys(("turn_rate", "steering_rate"), "rad/s"),
    "acceleration": "m/s²",
    "turn_acceleration": "rad/s²",
    "steering": "rad",
}
TOLERANCE = 1.002  # for a limit that was rounded


def joint_limits(drive: Drive, geometry: Geometry) -> dict[str, float]:
    """Return the limits that the URDF states, by their keys under robot.limits."""
    joints = geometry.joints
    chassis = drive.chassis
    rims = [(joints[wheel.joint].top_rate * wheel.radius, wheel) for wheel in chassis.driven]
    speeds = [rim for rim, _ in rims]
    bounds = {"speed": speeds, "reverse_speed": speeds}
    if isinstance(drive, Ackermann):
        hinges = [(joints[str(wheel.hinge)], wheel) for wheel in chassis.steered]
        bounds["steering_rate"] = [hinge.top_rate for hinge, _ in hinges]
        bounds["steering"] = [
            _usable_steering(min(-hinge.range[0], hinge.range[1]), wheel.y, chassis.wheelbase)
            for hinge, wheel in hinges
        ]
    else:
        bounds["turn_rate"] = [rim / abs(wheel.y) for rim, wheel in rims if wheel.y]
    least = {key: min(values, default=math.inf) for key, values in bounds.items()}
    return {key: float(f"{value:.4g}") for key, value in least.items() if value < math.inf}


def exceeded(limits: Limits, bounds: dict[str, float]) -> dict[str, float]:
    """Return the bounds that these limits pass."""
    return {k: most for k, most in bounds.items() if (getattr(limits, k) or 0) > TOLERANCE * most}


def lowered(drive: Drive, bounds: dict[str, float]) -> Drive:
    return replace(drive, limits=replace(drive.limits, **exceeded(drive.limits, bounds)))


def conflicts(limits: Limits, bounds: dict[str, float], are_lowered: bool) -> Iterator[str]:
    for key, most in exceeded(limits, bounds).items():
        cause = " (where the inner wheel meets its stop)" if key == "steering" else ""
        outcome = (
            f"navsim uses {most:g}. If the URDF is wrong, set robot.urdf_limits=false."
            if are_lowered
            else "navsim uses the latter, since robot.urdf_limits is false."
        )
        yield (
            f"The URDF's joints allow a {key} of {most:g} {UNITS[key]}{cause}, and "
            f"robot.limits.{key} is {getattr(limits, key):g}. {outcome}"
        )


def limits_in_force(drive: Drive) -> dict[str, str]:
    """Return the limits that this drive reads, with their units."""
    limits = drive.limits
    names = drive.actions.names
    values = dict(zip(names, drive.actions.limits, strict=True)) | {"reverse_speed": limits.reverse}
    rate = "steering_rate" if "steering" in names else "turn_acceleration"
    values |= {key: getattr(limits, key) for key in ("acceleration", rate)}
    return {key: f"{key} {value:g} {UNITS[key]}" for key, value in values.items()}


def _usable_steering(stop: float, offset: float, wheelbase: float) -> float:
    """Return the steering angle at which the inner wheel meets its joint's stop."""
    if stop >= math.pi:
        return math.inf
    sideways = abs(wheelbase) * math.sin(stop)
    return math.atan2(sideways, abs(wheelbase) * math.cos(stop) + abs(offset) * math.sin(stop))
