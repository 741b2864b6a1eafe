"""Whether a straight line between two points passes clear of some shapes."""

import math

from navsim import Array

from .compiled import inlined
from .shapes import (
    COS,
    HALF_LENGTH,
    HALF_WIDTH,
    RADIUS,
    SIN,
    X,
    Y,
    distance,
    to_frame,
    upright_halves,
)

Point = tuple[float, float]


@inlined
def is_clear(shapes: Array, start: Point, end: Point, margin: float) -> bool:
    """Return whether every shape is more than `margin` metres from the line."""
    middle_x, middle_y = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
    half_x = abs(end[0] - start[0]) / 2 + margin
    half_y = abs(end[1] - start[1]) / 2 + margin
    for i in range(len(shapes)):
        # Most shapes are ruled out by upright boxes around them and the line.
        wide, tall = upright_halves(shapes, i)
        apart_x = abs(shapes[i, X] - middle_x) - wide - half_x
        apart_y = abs(shapes[i, Y] - middle_y) - tall - half_y
        if max(apart_x, apart_y) <= 0 and _gap(shapes, i, start, end) <= margin:
            return False
    return True


@inlined
def is_hidden(
    shapes: Array, start: Point, end: Point, start_radius: float, end_radius: float
) -> bool:
    """Return whether the shapes block the lines between two discs' centres and their sides.

    So a wall hides two bodies from each other, and a post does not.
    """
    dx, dy = end[0] - start[0], end[1] - start[1]
    length = math.sqrt(dx * dx + dy * dy) + 1e-9
    for side in (0.0, 1.0, -1.0):
        x, y = -dy * side / length, dx * side / length
        first = start[0] + x * start_radius, start[1] + y * start_radius
        last = end[0] + x * end_radius, end[1] + y * end_radius
        if is_clear(shapes, first, last, 0.0):
            return False
    return True


@inlined
def _gap(shapes: Array, i: int, start: Point, end: Point) -> float:
    """Return the distance from the line to shape `i`. It is at most 0 where they meet."""
    cos, sin = shapes[i, COS], shapes[i, SIN]
    length = shapes[i, HALF_LENGTH]
    width = shapes[i, HALF_WIDTH]
    first = to_frame(start[0] - shapes[i, X], start[1] - shapes[i, Y], cos, sin)
    last = to_frame(end[0] - shapes[i, X], end[1] - shapes[i, Y], cos, sin)
    if _crosses_box(first, last, length, width):
        return 0.0
    least = min(distance(shapes, i, start[0], start[1]), distance(shapes, i, end[0], end[1]))
    for corner in ((length, width), (length, -width), (-length, width), (-length, -width)):
        least = min(least, math.sqrt(_squared_distance(corner, first, last)) - shapes[i, RADIUS])
    return least


@inlined
def _crosses_box(start: Point, end: Point, half_length: float, half_width: float) -> bool:
    """Return whether the line meets an upright box at the origin: no axis separates the two."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    overlaps_in_x = abs(start[0] + end[0]) <= 2 * half_length + abs(dx)
    overlaps_in_y = abs(start[1] + end[1]) <= 2 * half_width + abs(dy)
    aside = abs(start[0] * dy - start[1] * dx)
    return overlaps_in_x and overlaps_in_y and aside <= half_length * abs(dy) + half_width * abs(dx)


@inlined
def _squared_distance(point: Point, start: Point, end: Point) -> float:
    """Return the squared distance from a point to the line."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    x, y = point[0] - start[0], point[1] - start[1]
    along = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-18), 0.0), 1.0)
    return (x - along * dx) ** 2 + (y - along * dy) ** 2
