"""Rewrites what PyBullet would read otherwise than ROS and Gazebo do."""

import math
from collections.abc import Iterator
from contextlib import suppress
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from navsim import Array

MOMENTS = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
VECTORS = ("xyz", "rpy", "size", "scale", "rgba")
USUAL_RADIUS = 0.1  # metres, of a link whose shape does not say
MARGIN = 1.001  # inside the triangle inequality, which PyBullet tests with no tolerance


def repair(robot: Element) -> list[str]:
    """Repair the robot in place, and return the links whose inertia no real body could have."""
    for element in robot.iter():
        for name in element.attrib.keys() & VECTORS:
            element.set(name, " ".join(element.attrib[name].split()))
    for joint in robot.findall("joint"):
        with suppress(ValueError):  # PyBullet's own message names a bad number
            _read_as_ros(joint)
    return list(_repair_inertias(robot))


def _read_as_ros(joint: Element) -> None:
    """Rewrite a joint's limits and axis, so that PyBullet reads them as ROS does."""
    for limit in joint.findall("limit"):
        if joint.get("type") == "continuous":
            limit.attrib |= {"lower": "0", "upper": "-1"}  # PyBullet's way to say "none"
        for name in ("effort", "velocity"):
            if not 0 < float(limit.get(name, 0)) < math.inf:
                limit.set(name, "0")  # which to PyBullet means no limit
    for axis in joint.findall("axis[@xyz]"):
        direction = np.array(axis.attrib["xyz"].split(), float)
        length = np.linalg.norm(direction)
        if 0 < length < math.inf and length != 1:
            axis.set("xyz", " ".join(map(str, direction / length)))


def _repair_inertias(robot: Element) -> Iterator[str]:
    """Give every link a mass and a possible inertia. Yield those whose inertia was impossible."""
    for link in robot.findall("link"):
        with suppress(ValueError):
            inertial = link.find("inertial")
            mass = _number(link.find("inertial/mass"), "value")
            if inertial is None or not mass > 0:
                give_mass(link)
                continue
            repaired = _nearest_possible(_inertia_of(inertial), mass, _radius_of(link))
            if repaired is not None:
                _set_inertia(inertial, repaired)
                yield link.attrib["name"]


def give_mass(link: Element) -> None:
    """Give a mass to a link that has none.

    To ROS, a link with no mass is a frame. PyBullet would give it 1 kg, or fix it in place.
    """
    for inertial in link.findall("inertial"):
        link.remove(inertial)
    inertial = SubElement(link, "inertial")
    is_solid = link.find("collision") is not None
    SubElement(inertial, "mass", value="1" if is_solid else "1e-3")
    _set_inertia(inertial, np.eye(3) * (1e-2 if is_solid else 1e-6))


def _nearest_possible(inertia: Array, mass: float, radius: float) -> Array | None:
    """Return the nearest inertia that a body can have, or None if it is one already."""
    moments, axes = np.linalg.eigh(inertia)  # from the least to the greatest
    if moments[0] > 0:
        excess = moments[2] / moments[:2].sum()
        if not excess > 1:
            return None
        moments[:2] *= excess * MARGIN
    else:
        moments[:] = mass * radius**2 / 2
    return np.array(axes * moments @ axes.T)


def _inertia_of(inertial: Element) -> Array:
    xx, xy, xz, yy, yz, zz = (_number(inertial.find("inertia"), name) for name in MOMENTS)
    return np.array(np.nan_to_num([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]))


def _set_inertia(inertial: Element, inertia: Array) -> None:
    for old in inertial.findall("inertia"):
        inertial.remove(old)
    values = map(str, inertia[np.triu_indices(3)])
    SubElement(inertial, "inertia", dict(zip(MOMENTS, values, strict=True)))


def _radius_of(link: Element) -> float:
    """Return a link's rough size: the greatest radius or half side of its collision shapes."""
    shapes = link.findall("collision/geometry/*")
    radii = [_number(shape, "radius") for shape in shapes]
    radii += [float(side) / 2 for shape in shapes for side in shape.get("size", "").split()]
    return max(radii, default=0) or USUAL_RADIUS


def _number(element: Element | None, name: str) -> float:
    """Return a numeric attribute, or 0 if it or its element is missing."""
    if element is None:
        return 0.0
    return float(element.get(name) or 0)
