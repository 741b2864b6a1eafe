"""Which of a URDF's joints are driven, which steer, and which only roll along."""

import math
from dataclasses import replace
from itertools import chain

import numpy as np

from navsim import ConfigError, suggest

from ..drives.chassis import Wheel
from .geometry import Geometry, Joint
from .model import Joints

ON_THE_GROUND = 0.02  # metres above the robot's lowest point
ENDLESS = 1000  # rad. A joint with a wider range counts as continuous
TRAIL = 0.005  # metres by which a caster's wheel trails its swivel, at least

Swivels = dict[str, list[Joint]]  # the swivels above each rolling joint, the nearest first


def find_wheels(geometry: Geometry, named: Joints, steers: bool) -> list[Wheel]:
    """Return the wheels, in the frame of the URDF's root. Casters are no wheels: they slide."""
    floor = geometry.bottom + ON_THE_GROUND
    rolling = [joint for joint in geometry.joints.values() if joint.rolls and joint.bottom < floor]
    swivels = {joint.name: _swivels_above(joint, geometry) for joint in rolling}
    _check_names(named, swivels, geometry)
    _check_sides(named, geometry)

    hinges = _steering_hinges(rolling, swivels, named, steers)
    wheels = [
        joint for joint in rolling if all(swivel.name in hinges for swivel in swivels[joint.name])
    ]
    unsteered = [joint for joint in wheels if not swivels[joint.name]]
    if not unsteered:
        raise _lacks("unsteered wheels")
    if steers and len(unsteered) == len(wheels):
        raise _lacks("a steered wheel (one that trails its swivel is a caster)")
    if not (steers or named.left):
        wheels = _without_rollers(wheels)
    for joint in wheels:
        low, high = joint.range
        if high - low < ENDLESS:
            raise ConfigError(f"The URDF limits how far '{joint.name}' turns. Make it continuous.")

    driven = _driven_names(wheels, swivels, named)
    return [_wheel(joint, joint.name in driven, swivels[joint.name]) for joint in wheels]


def _swivels_above(joint: Joint, geometry: Geometry) -> list[Joint]:
    """Return the joints that turn this one about z, the nearest first."""
    above = [geometry.joints[name] for name in joint.above if name in geometry.joints]
    return [carrier for carrier in above if carrier.swivels]


def _steering_hinges(
    rolling: list[Joint], swivels: Swivels, named: Joints, steers: bool
) -> list[str]:
    """Return the names of the joints that steer: the config's, or else those that seem to."""
    kingpins = []
    for joint in rolling:
        above = swivels[joint.name]
        if above and not _is_caster(joint, above[0]):
            kingpins.append(above[0].name)
    if steers:
        return list(named.steering) if named.steering else kingpins
    if kingpins and not named.left:
        raise ConfigError(
            f"The URDF's {kingpins[0]} seems to steer. Set robot.drive=ackermann; or, if it is a "
            "caster, name the driven wheels in robot.joints."
        )
    return []


def _is_caster(wheel: Joint, swivel: Joint) -> bool:
    """Return whether a wheel trails a free swivel. A steered one stands under its hinge."""
    trail = abs(wheel.place[0] - swivel.place[0])
    return bool(trail > TRAIL and math.isinf(swivel.range[0]))


def _lacks(part: str) -> ConfigError:
    return ConfigError(
        f"The URDF lacks {part}. A wheel turns about y, with x ahead, and its collision "
        "shape touches the ground. Fix it, or choose another robot.drive."
    )


def _without_rollers(wheels: list[Joint]) -> list[Joint]:
    """Leave out the wheels on the centre line, which only roll along."""
    across = [joint.middle for joint in wheels]
    track = np.ptp(across)
    if not track:
        return wheels
    centre_line = (min(across) + max(across)) / 2
    return [joint for joint in wheels if abs(joint.middle - centre_line) > track / 10]


def _driven_names(wheels: list[Joint], swivels: Swivels, named: Joints) -> set[str]:
    """Return the names of the driven wheels: the config's, or else all that are not steered."""
    driven = {*named.left, *named.right}
    if not driven:
        return {joint.name for joint in wheels if not swivels[joint.name]}
    swivelling = sorted(driven - {joint.name for joint in wheels})
    if swivelling:
        raise ConfigError(
            f"robot.joints: '{swivelling[0]}' swivels, as a steered wheel does. "
            "Set robot.drive=ackermann, and name its hinge in robot.joints.steering."
        )
    return driven


def _wheel(joint: Joint, is_driven: bool, swivels: list[Joint]) -> Wheel:
    """Return the wheel on a joint. The nearest swivel above it, if any, steers it."""
    x, _, z = joint.place.round(4).tolist()
    wheel = Wheel(
        joint=joint.name,
        x=x,
        y=round(joint.middle, 4),
        radius=round(z - joint.bottom, 4),
        is_driven=is_driven,
        sign=1 if joint.axis[1] > 0 else -1,
    )
    if not swivels:
        return wheel
    hinge = swivels[0]
    return replace(wheel, hinge=hinge.name, hinge_sign=1 if hinge.axis[2] > 0 else -1)


def _check_names(named: Joints, swivels: Swivels, geometry: Geometry) -> None:
    """Refuse a name under robot.joints that is not a joint of the right kind."""
    wheel_names = list(swivels)
    swivel_names = list(dict.fromkeys(joint.name for joint in chain(*swivels.values())))
    for key, names in vars(named).items():
        what = "steering joint" if key == "steering" else "wheel"
        fitting = swivel_names if key == "steering" else wheel_names
        unknown = sorted(set(names).difference(fitting))
        if not unknown:
            continue
        name = unknown[0]
        if fitting:
            known = ", ".join(fitting)
        else:
            known = f"none, and its joints are {', '.join(geometry.joints)}"
        message = f"robot.joints.{key}: the URDF has no {what} '{name}'. Its {what}s are {known}."
        suggestion = suggest(name, fitting)
        if suggestion.endswith("?"):
            message += f" {suggestion}"
        raise ConfigError(message)


def _check_sides(named: Joints, geometry: Geometry) -> None:
    """Refuse robot.joints if its left and right wheels are swapped."""
    left = [geometry.joints[name].middle for name in named.left]
    right = [geometry.joints[name].middle for name in named.right]
    if left and right and min(left) <= max(right):
        raise ConfigError(
            "robot.joints.left names a wheel on the right: x is ahead, and y is left. Swap them."
        )
