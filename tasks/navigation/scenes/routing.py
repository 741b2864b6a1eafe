"""Plans the route that a robot is given: the shortest one, with as much room as there is."""

import math

import numpy as np

from navsim import Array

from ..geometry.compiled import compiled
from ..geometry.shapes import least_distance
from ..geometry.sight import is_clear
from ..robot import Robot
from ..world.layout import Layout
from .scene import ROUTE_MARGIN

TIGHT_MARGIN = 0.02  # metres around the robot, where a gap allows no more
MOST_CELLS = 1000  # along a side of the grid, unless the robot is smaller than such a cell
DIRECTIONS = 16  # in which a corner may be moved


def plan_route(layout: Layout, robot: Robot) -> Array | None:
    """Return the corners of a route from the layout's start to its goal, or None if there is none.

    The robot has room to turn all along it, if any route allows that.
    """
    shapes = layout.in_bounds()
    ends = np.array([layout.start[:2], layout.goal], float)
    roomy = robot.outer_radius + ROUTE_MARGIN
    if _is_direct(shapes, ends, roomy):
        return ends
    radii = {roomy, robot.outer_radius + TIGHT_MARGIN, robot.inner_radius + TIGHT_MARGIN}
    left, bottom, right, top = layout.bounds
    finest = max(right - left, top - bottom) / MOST_CELLS
    for radius in sorted(radii, reverse=True):
        # A finer grid where it is tight, or a gap that fits might fall between two cells.
        cells_per_radius = 3 if radius == roomy else 5
        cell = max(radius / cells_per_radius, finest)
        route = layout.shortest_route(radius, cell)
        if route is not None:
            widen(shapes, route, max(radius - cell / 2, radius / 2), roomy)
            return route
    return None


@compiled
def _is_direct(shapes: Array, ends: Array, radius: float) -> bool:
    return is_clear(shapes, (ends[0, 0], ends[0, 1]), (ends[1, 0], ends[1, 1]), radius)


@compiled
def widen(shapes: Array, route: Array, least_room: float, wanted_room: float) -> None:
    """Move corners away from the walls, so that one narrow door does not make all of them tight."""
    stride = wanted_room / 10
    for k in range(1, len(route) - 1):
        before = route[k - 1, 0], route[k - 1, 1]
        after = route[k + 1, 0], route[k + 1, 1]
        room = least_distance(shapes, route[k, 0], route[k, 1])
        has_moved = True
        while has_moved and room < wanted_room:
            x, y = route[k, 0], route[k, 1]
            has_moved = False
            for direction in range(DIRECTIONS):
                angle = math.tau * direction / DIRECTIONS
                moved = x + stride * math.cos(angle), y + stride * math.sin(angle)
                more_room = least_distance(shapes, moved[0], moved[1])
                if (
                    more_room > room + 1e-6
                    and is_clear(shapes, before, moved, least_room)
                    and is_clear(shapes, moved, after, least_room)
                ):
                    route[k] = moved
                    room = more_room
                    has_moved = True
