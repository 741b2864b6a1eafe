"""Planar shapes, and the distances and rays among them.

A shape is a row: centre, half length, half width, cosine and sine of its yaw, radius, kind.
A box has no radius; a disc has no length or width. An outline is the robot's (half length,
half width, radius) in the same way.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from navsim import Array

from .compiled import compiled, inlined

X, Y, HALF_LENGTH, HALF_WIDTH, COS, SIN, RADIUS, KIND = range(8)
OBSTACLE, WALL, PEDESTRIAN = range(3)
KINDS = ("obstacle", "wall", "pedestrian")
COLOURS = (0x94A3B8, 0x475569, 0xF59E0B)  # by kind
NOTHING = -1

Outline = tuple[float, float, float]


def shapes_of(
    x: ArrayLike,
    y: ArrayLike,
    half_length: ArrayLike = 0,
    half_width: ArrayLike = 0,
    yaw: ArrayLike = 0,
    radius: ArrayLike = 0,
    kind: int = OBSTACLE,
) -> Array:
    """Return boxes, or with a radius cylinders, for a `Layout`. The arguments broadcast."""
    columns = (x, y, half_length, half_width, np.cos(yaw), np.sin(yaw), radius, kind)
    shapes = np.empty((np.broadcast(*columns).size, 8))
    for index, column in enumerate(columns):
        shapes[:, index] = column
    return shapes


def walls_around(half_length: float, half_width: float) -> Array:
    """Return four walls whose inner faces enclose a rectangle centred on the origin."""
    half_thickness = 0.25
    x, y = half_length + half_thickness, half_width + half_thickness
    outer_x, outer_y = x + half_thickness, y + half_thickness
    return shapes_of(
        x=[x, -x, 0, 0],
        y=[0, 0, y, -y],
        half_length=[half_thickness, half_thickness, outer_x, outer_x],
        half_width=[outer_y, outer_y, half_thickness, half_thickness],
        kind=WALL,
    )


@inlined
def to_frame(x: float, y: float, cos: float, sin: float) -> tuple[float, float]:
    """Return a world vector as seen from a frame with that yaw."""
    return cos * x + sin * y, cos * y - sin * x


@inlined
def _box_distance(x: float, y: float, half_length: float, half_width: float) -> float:
    """Return the distance from a point to an upright box at the origin. It is 0 inside."""
    u, v = max(abs(x) - half_length, 0.0), max(abs(y) - half_width, 0.0)
    return math.sqrt(u * u + v * v)


@inlined
def distance(shapes: Array, i: int, x: float, y: float) -> float:
    """Return the distance from a point to shape `i`. It is at most 0 inside the shape."""
    u, v = to_frame(x - shapes[i, X], y - shapes[i, Y], shapes[i, COS], shapes[i, SIN])
    radius: float = shapes[i, RADIUS]
    return _box_distance(u, v, shapes[i, HALF_LENGTH], shapes[i, HALF_WIDTH]) - radius


@compiled
def distances(shapes: Array, x: float, y: float) -> Array:
    """Return the distance from a point to each shape."""
    result = np.empty(len(shapes))
    for i in range(len(shapes)):
        result[i] = distance(shapes, i, x, y)
    return result


@compiled
def least_distance(shapes: Array, x: float, y: float) -> float:
    """Return the distance from a point to the nearest shape."""
    least = 1e9
    for i in range(len(shapes)):
        least = min(least, distance(shapes, i, x, y))
    return least


@inlined
def upright_halves(shapes: Array, i: int) -> tuple[float, float]:
    """Return half the extent of shape `i` along x, and along y."""
    cos = abs(shapes[i, COS])
    sin = abs(shapes[i, SIN])
    radius = shapes[i, RADIUS]
    length = shapes[i, HALF_LENGTH]
    width = shapes[i, HALF_WIDTH]
    return cos * length + sin * width + radius, sin * length + cos * width + radius


@inlined
def reach_of(outline: Outline) -> float:
    """Return the distance from the robot's centre to its furthest point."""
    return math.sqrt(outline[0] ** 2 + outline[1] ** 2) + outline[2]


@inlined
def gap(
    shapes: Array, i: int, x: float, y: float, cos: float, sin: float, outline: Outline
) -> float:
    """Return the gap from the robot's outline to shape `i`. It is at most 0 when they touch."""
    half_length, half_width, radius = outline
    if radius > 0:
        return distance(shapes, i, x, y) - radius
    u, v = to_frame(shapes[i, X] - x, shapes[i, Y] - y, cos, sin)
    if shapes[i, RADIUS] > 0:
        return _box_distance(u, v, half_length, half_width) - float(shapes[i, RADIUS])
    c, s = to_frame(shapes[i, COS], shapes[i, SIN], cos, sin)
    length = shapes[i, HALF_LENGTH]
    width = shapes[i, HALF_WIDTH]
    back_u, back_v = to_frame(-u, -v, c, s)
    to_robot, robot_separates = _corners_to_box(u, v, c, s, length, width, half_length, half_width)
    to_shape, shape_separates = _corners_to_box(
        back_u, back_v, c, -s, half_length, half_width, length, width
    )
    # Two boxes overlap unless an axis of one of them separates them.
    return min(to_robot, to_shape) if robot_separates or shape_separates else 0.0


@inlined
def _corners_to_box(
    x: float, y: float, c: float, s: float, a: float, b: float, length: float, width: float
) -> tuple[float, bool]:
    """Return the least distance from the corners of one box to an upright box at the origin.

    The first box is centred at x, y, has halves a, b, and a yaw with cosine c and sine s. Also
    return whether one of the upright box's axes separates the two.
    """
    least = 1e9
    for along, across in ((a, b), (a, -b), (-a, b), (-a, -b)):
        u, v = x + c * along - s * across, y + s * along + c * across
        least = min(least, _box_distance(u, v, length, width))
    is_apart_in_x = abs(x) > length + abs(c) * a + abs(s) * b
    return least, is_apart_in_x or abs(y) > width + abs(s) * a + abs(c) * b


@inlined
def nearest(
    shapes: Array, count: int, x: float, y: float, yaw: float, outline: Outline
) -> tuple[float, int]:
    """Return the least gap from the robot to the first `count` shapes, and that shape's kind."""
    cos = math.cos(yaw)
    sin = math.sin(yaw)
    reach = reach_of(outline)
    least = 1e9
    kind = NOTHING
    for i in range(count):
        if distance(shapes, i, x, y) - reach < least:
            between = gap(shapes, i, x, y, cos, sin, outline)
            if between < least:
                least = between
                kind = int(shapes[i, KIND])
    return least, kind


@inlined
def cast_rays(
    shapes: Array, i: int, x: float, y: float, ray_x: Array, ray_y: Array, ranges: Array
) -> None:
    """Shorten `ranges` where the unit rays from a point meet shape `i`.

    Single precision and branch-free, so that the loops run several rays at a time.
    """
    single = np.float32
    zero = np.float32(0)
    dx, dy = shapes[i, X] - x, shapes[i, Y] - y
    if shapes[i, RADIUS] > 0:
        cx = single(dx)
        cy = single(dy)
        radius = single(shapes[i, RADIUS])
        for k in range(len(ranges)):
            along = ray_x[k] * cx + ray_y[k] * cy
            aside = ray_x[k] * cy - ray_y[k] * cx
            chord = radius * radius - aside * aside
            hit = max(along - np.sqrt(max(chord, zero)), zero)
            ranges[k] = min(ranges[k], hit) if (chord >= zero) & (along > zero) else ranges[k]
        return
    u, v = to_frame(dx, dy, shapes[i, COS], shapes[i, SIN])
    cos = single(shapes[i, COS])
    sin = single(shapes[i, SIN])
    tiny = single(1e-9)
    u_low = single(u - shapes[i, HALF_LENGTH])
    u_high = single(u + shapes[i, HALF_LENGTH])
    v_low = single(v - shapes[i, HALF_WIDTH])
    v_high = single(v + shapes[i, HALF_WIDTH])
    for k in range(len(ranges)):
        du, dv = cos * ray_x[k] + sin * ray_y[k], cos * ray_y[k] - sin * ray_x[k]
        per_u = single(1) / (du if abs(du) > tiny else tiny)
        per_v = single(1) / (dv if abs(dv) > tiny else tiny)
        enter = max(min(u_low * per_u, u_high * per_u), min(v_low * per_v, v_high * per_v), zero)
        leave = min(max(u_low * per_u, u_high * per_u), max(v_low * per_v, v_high * per_v))
        ranges[k] = min(ranges[k], enter) if enter <= leave else ranges[k]
