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
    rim_speeds = [joints[wheel.joint].top_rate * wheel.radius for wheel in chassis.driven]
    bounds = {"speed": rim_speeds, "reverse_speed": rim_speeds}
    if isinstance(drive, Ackermann):
        bounds["steering_rate"] = []
        bounds["steering"] = []
        for wheel in chassis.steered:
            hinge = joints[str(wheel.hinge)]
            low, high = hinge.range
            bounds["steering_rate"].append(hinge.top_rate)
            bounds["steering"].append(_usable_steering(min(-low, high), wheel.y, chassis.wheelbase))
    else:
        bounds["turn_rate"] = [
            rim_speed / abs(wheel.y)
            for rim_speed, wheel in zip(rim_speeds, chassis.driven, strict=True)
            if wheel.y
        ]
    tightest = {key: min(values, default=math.inf) for key, values in bounds.items()}
    return {key: float(f"{value:.4g}") for key, value in tightest.items() if value < math.inf}


def exceeded(limits: Limits, bounds: dict[str, float]) -> dict[str, float]:
    """Return the URDF's bounds that the config's limits exceed."""
    exceeded_bounds = {}
    for key, bound in bounds.items():
        limit = getattr(limits, key) or 0
        if limit > TOLERANCE * bound:
            exceeded_bounds[key] = bound
    return exceeded_bounds


def lowered(drive: Drive, bounds: dict[str, float]) -> Drive:
    """Return the drive with its limits lowered to the URDF's bounds."""
    limits = replace(drive.limits, **exceeded(drive.limits, bounds))
    return replace(drive, limits=limits)


def conflicts(limits: Limits, bounds: dict[str, float], are_lowered: bool) -> Iterator[str]:
    """Yield a warning for each limit that exceeds the URDF's bound."""
    for key, bound in exceeded(limits, bounds).items():
        cause = " (where the inner wheel meets its stop)" if key == "steering" else ""
        if are_lowered:
            outcome = f"navsim uses {bound:g}. If the URDF is wrong, set robot.urdf_limits=false."
        else:
            outcome = "navsim uses the latter, since robot.urdf_limits is false."
        yield (
            f"The URDF's joints allow a {key} of {bound:g} {UNITS[key]}{cause}, and "
            f"robot.limits.{key} is {getattr(limits, key):g}. {outcome}"
        )


def limits_in_force(drive: Drive) -> dict[str, str]:
    """Describe each limit that this drive reads, as in "speed 1.5 m/s"."""
    limits = drive.limits
    actions = drive.actions
    values = dict(zip(actions.names, actions.limits, strict=True))
    values["reverse_speed"] = limits.reverse
    values["acceleration"] = limits.acceleration
    if "steering" in actions.names:
        values["steering_rate"] = limits.steering_rate
    else:
        values["turn_acceleration"] = limits.turn_acceleration
    return {key: f"{key} {value:g} {UNITS[key]}" for key, value in values.items()}


def _usable_steering(stop: float, offset: float, wheelbase: float) -> float:
    """Return the steering angle at which the inner wheel meets its joint's stop."""
    if stop >= math.pi:
        return math.inf
    sideways = abs(wheelbase) * math.sin(stop)
    return math.atan2(sideways, abs(wheelbase) * math.cos(stop) + abs(offset) * math.sin(stop))
