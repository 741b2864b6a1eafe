"""Works out a roadmap for people in any building, from its walls alone."""

import math

import numpy as np

from navsim import Array

from ..geometry.compiled import compiled
from ..geometry.planning import Grid
from ..geometry.sight import is_clear
from ..world.layout import ShapeIndex
from ..world.roadmap import Roadmap, link, no_links, shortest_distances
from .routing import widen

LEAST_SPACING = 2.0  # metres between destinations
MOST_DESTINATIONS = 150
NEIGHBOURS = 5  # to which each destination is joined by a route
DETOUR = 8.0  # metres that such a route may stray from the box around its ends
ELBOW_ROOM = 0.35  # metres that a corner leaves between a person and the wall, if it can
SAME_NODE = 0.3  # metres


def roadmap_of(shapes: Array, grid: Grid, floor: Array, radius: float) -> Roadmap | None:
    """Return a roadmap for people of that radius, or None if the floor is too small for one.

    `grid` says where a person fits, and `floor` flags those of its cells that they may make for.
    Routes between neighbouring destinations find the doors. Their corners become further nodes.
    """
    destinations = _spread_over(floor, grid)
    if len(destinations) < 2:
        return None
    index = ShapeIndex(shapes)
    routes = []
    for a, b in _neighbours(destinations):
        route = grid.route(destinations[a], destinations[b], DETOUR)
        if route is not None:
            near = shapes[index.is_near_any(route, _longest_leg(route) + 1)]
            widen(near, route, radius - grid.cell, radius + ELBOW_ROOM)
            routes.append(route)

    points = _apart(np.vstack([destinations, *routes]), len(destinations), SAME_NODE)
    lengths = no_links(len(points))
    reach = max(map(_longest_leg, routes), default=0.0) + 2 * SAME_NODE
    for node, point in enumerate(points):
        _link_in_view(lengths, points, node, shapes[index.near(point, reach)], reach, radius)
    return Roadmap(points, len(destinations), lengths, shortest_distances(lengths))


def _spread_over(floor: Array, grid: Grid) -> Array:
    """Return points of the floor that lie apart, taking those with the most room first."""
    from scipy.ndimage import distance_transform_edt  # slow to import

    area = floor.sum() * grid.cell**2
    spacing = min(max(math.sqrt(area / MOST_DESTINATIONS), LEAST_SPACING), math.sqrt(area) / 3)
    room = distance_transform_edt(np.pad(floor, 1))[1:-1, 1:-1][floor]
    roomiest_first = np.argwhere(floor)[np.argsort(-room, kind="stable")]
    return _apart(grid.origin + roomiest_first * grid.cell, 0, spacing)


@compiled
def _apart(points: Array, first: int, spacing: float) -> Array:
    """Return the `first` points, and each later one that is `spacing` from all that are kept."""
    kept = points.copy()
    count = first
    for k in range(first, len(points)):
        for other in range(count - 1, -1, -1):
            if math.hypot(points[k, 0] - kept[other, 0], points[k, 1] - kept[other, 1]) < spacing:
                break
        else:
            kept[count] = points[k]
            count += 1
    return kept[:count].copy()


def _neighbours(points: Array) -> list[tuple[int, int]]:
    """Return the pairs in which one point is among the nearest to the other."""
    apart = np.linalg.norm(points[:, None] - points, axis=-1)
    nearest = apart.argsort(axis=1)[:, 1 : NEIGHBOURS + 1].tolist()
    pairs = set()
    for a, others in enumerate(nearest):
        for b in others:
            pairs.add((min(a, b), max(a, b)))
    return sorted(pairs)


def _longest_leg(route: Array) -> float:
    return float(np.linalg.norm(np.diff(route, axis=0), axis=1).max())


@compiled
def _link_in_view(
    lengths: Array, points: Array, node: int, shapes: Array, reach: float, radius: float
) -> None:
    """Join a node to the later ones within `reach` that a person can walk straight to."""
    here = points[node, 0], points[node, 1]
    for other in range(node + 1, len(points)):
        there = points[other, 0], points[other, 1]
        is_near = math.hypot(there[0] - here[0], there[1] - here[1]) <= reach
        if is_near and is_clear(shapes, here, there, radius / 2):
            link(lengths, points, node, other)
            # One that grazes a wall is taken only where there is no better.
            if not is_clear(shapes, here, there, 1.5 * radius):
                lengths[node, other] = lengths[other, node] = 2 * lengths[node, other] + 1
