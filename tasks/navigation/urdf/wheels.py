"""Which of a URDF's joints are driven, which steer, and which only roll along."""

import math

import numpy as np

from navsim import ConfigError, suggest

from ..drives.chassis import Wheel
from .geometry import Geometry, Joint
from .joints import Joints

ON_THE_GROUND = 0.02  # metres above the robot's lowest point
ENDLESS = 1000  # rad
TRAIL = 0.005  # metres


def find_wheels(geometry: Geometry, named: Joints, steers: bool) -> list[Wheel]:
    """Return the wheels, in the frame of the URDF's root. Casters are no wheels: they slide."""
    joints = geometry.joints
    floor = geometry.bottom + ON_THE_GROUND
    rolling = [joint for joint in joints.values() if joint.rolls and joint.bottom < floor]
    swivels = {j.name: [name for name in j.above if joints.get(name, j).swivels] for j in rolling}
    pivots = list(dict.fromkeys(name for names in swivels.values() for name in names))
    _check_names(named, list(swivels), pivots, geometry)
    # A caster's wheel trails its swivel, where a steered one stands under its hinge.
    kingpins = [swivels[j.name][0] for j in rolling if swivels[j.name] and not _trails(j, joints)]
    if kingpins and not (steers or named.left):
        raise ConfigError(
            f"The URDF's {kingpins[0]} seems to steer. Set robot.drive=ackermann; or, if it is a "
            "caster, name the driven wheels in robot.joints."
        )
    hinges = (named.steering or kingpins) if steers else ()
    wheels = [joint for joint in rolling if set(swivels[joint.name]) <= set(hinges)]
    fixed = [joint.name for joint in wheels if not swivels[joint.name]]
    if not fixed or (steers and len(fixed) == len(wheels)):
        lacking = (
            "a steered wheel (one that trails its swivel is a caster)"
            if fixed
            else "unsteered wheels"
        )
        raise ConfigError(
            f"The URDF lacks {lacking}. A wheel turns about y, with x ahead, and its collision "
            "shape touches the ground. Fix it, or choose another robot.drive."
        )
    across = [joints[name].middle for name in fixed]
    if not (steers or named.left) and np.ptp(across):  # one on the centre line is a roller
        middle = (min(across) + max(across)) / 2
        wheels = [joint for joint in wheels if abs(joint.middle - middle) > np.ptp(across) / 10]
    for joint in wheels:
        if joint.range[1] - joint.range[0] < ENDLESS:
            raise ConfigError(f"The URDF limits how far '{joint.name}' turns. Make it continuous.")
    driven = (*named.left, *named.right) or [j.name for j in wheels if j.name in fixed]
    swivelling = sorted(set(driven) - {joint.name for joint in wheels})
    if swivelling:
        name = swivelling[0]
        raise ConfigError(
            f"robot.joints: '{name}' swivels, as a steered wheel does. "
            "Set robot.drive=ackermann, and name its hinge in robot.joints.steering."
        )
    return [
        _wheel(joint, joint.name in driven, *(joints[name] for name in swivels[joint.name][:1]))
        for joint in wheels
    ]


def _trails(wheel: Joint, joints: dict[str, Joint]) -> bool:
    swivel = next(joints[name] for name in wheel.above if name in joints and joints[name].swivels)
    return bool(abs(wheel.place[0] - swivel.place[0]) > TRAIL and math.isinf(swivel.range[0]))


def _wheel(joint: Joint, is_driven: bool, hinge: Joint | None = None) -> Wheel:
    x, _, z = joint.place.round(4).tolist()
    place = x, round(joint.middle, 4), round(z - joint.bottom, 4)
    steering = (hinge.name, 1 if hinge.axis[2] > 0 else -1) if hinge else (None, 1)
    return Wheel(joint.name, *place, is_driven, 1 if joint.axis[1] > 0 else -1, *steering)


def _check_names(named: Joints, wheels: list[str], pivots: list[str], geometry: Geometry) -> None:
    for key, names in vars(named).items():
        what, fitting = ("steering joint", pivots) if key == "steering" else ("wheel", wheels)
        unknown = sorted(set(names).difference(fitting))
        if unknown:
            name = unknown[0]
            known = ", ".join(fitting) or f"none, and its joints are {', '.join(geometry.joints)}"
            nearest = suggest(name, fitting)
            message = (
                f"robot.joints.{key}: the URDF has no {what} '{name}'. Its {what}s are {known}."
            )
            if nearest.endswith("?"):
                message += f" {nearest}"
            raise ConfigError(message)
    sides = [[geometry.joints[name].middle for name in side] for side in (named.left, named.right)]
    if all(sides) and min(sides[0]) <= max(sides[1]):
        raise ConfigError(
            "robot.joints.left names a wheel on the right: x is ahead, and y is left. Swap them."
        )
