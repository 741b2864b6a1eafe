"""Shortest free paths among shapes."""

import heapq
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from navsim import Array

from .compiled import compiled
from .shapes import X, Y, distance, least_distance, upright_halves

Bounds = tuple[float, float, float, float]  # left, bottom, right, top


@dataclass(frozen=True)
class Grid:
    """Where a disc of some radius fits. Cell (i, j) is centred at origin + (i, j) * cell."""

    free: Array
    origin: Array
    cell: float

    @classmethod
    def of(cls, shapes: Array, bounds: Bounds, radius: float, cell: float) -> Self:
        """Return the grid of where a disc fits among the shapes. Each cell is `cell` m wide."""
        left, bottom, right, top = map(float, bounds)
        columns = int((right - left) / cell) + 1
        rows = int((top - bottom) / cell) + 1
        free = np.ones((columns, rows), bool)
        _block(free, shapes, left, bottom, cell, radius)
        return cls(free, np.array([left, bottom]), cell)

    def cells(self, points: Array) -> Array:
        """Return the index of the cell that is nearest to each point."""
        cells = np.rint((points - self.origin) / self.cell).clip(0, np.array(self.free.shape) - 1)
        return np.asarray(cells, np.int64)

    def route(self, start: Array, goal: Array, detour: float = 1e4) -> Array | None:
        """Return the corners of the shortest path, both ends included, or None if there is none.

        The search strays no further than `detour` metres from the box around the ends.
        """
        ends = np.array([start, goal], float)
        margin = int(detour / self.cell)
        corners = _route(self.free, self.origin, float(self.cell), ends, margin)
        return corners if len(corners) else None


def legs_of(route: Array) -> Array:
    """Return the length from each point to the next."""
    steps = route[1:] - route[:-1]
    return np.asarray(np.hypot(steps[:, 0], steps[:, 1]))


def length_of(route: Array) -> float:
    return float(legs_of(route).sum())


def points_along(route: Array, spacing: float) -> Array:
    """Return points at most `spacing` apart, from the route's start to its end."""
    milestones = np.append(0, legs_of(route).cumsum())
    wanted = np.linspace(0, milestones[-1], int(milestones[-1] / spacing) + 2)
    return np.column_stack([np.interp(wanted, milestones, axis) for axis in route.T])


@compiled
def free_length(
    shapes: Array, x: float, y: float, cos: float, sin: float, most: float, radius: float
) -> float:
    """Return how far a disc can go from a point in one direction, up to `most`."""
    done = 0.0
    while done < most:
        room = least_distance(shapes, x + done * cos, y + done * sin) - radius
        if room < 0:
            return done
        done += max(room, radius / 4, 0.005)
    return most


@compiled
def _block(
    free: Array, shapes: Array, left: float, bottom: float, cell: float, radius: float
) -> None:
    """Clear `free` in each cell whose centre lies within `radius` of a shape."""
    for k in range(len(shapes)):
        wide, tall = upright_halves(shapes, k)
        wide = (wide + radius) / cell
        tall = (tall + radius) / cell
        u, v = (shapes[k, X] - left) / cell, (shapes[k, Y] - bottom) / cell
        for i in range(max(int(u - wide), 0), min(int(u + wide) + 1, free.shape[0])):
            for j in range(max(int(v - tall), 0), min(int(v + tall) + 1, free.shape[1])):
                free[i, j] &= distance(shapes, k, left + i * cell, bottom + j * cell) >= radius


@compiled
def _route(free: Array, origin: Array, cell: float, ends: Array, margin: int) -> Array:
    """Return the corners of the shortest path between two ends, or no rows if there is none.

    The search is kept to a window that reaches `margin` cells beyond the ends.
    """
    cells = np.empty((2, 2), np.int64)
    low = np.empty(2, np.int64)
    high = np.empty(2, np.int64)
    for axis in range(2):
        for end in range(2):
            nearest = round((ends[end, axis] - origin[axis]) / cell)
            cells[end, axis] = min(max(nearest, 0), free.shape[axis] - 1)
        first, last = cells[0, axis], cells[1, axis]
        low[axis] = max(min(first, last) - margin, 0)
        high[axis] = max(first, last) + margin + 1
        cells[0, axis], cells[1, axis] = first - low[axis], last - low[axis]
    window = free[low[0] : high[0], low[1] : high[1]].copy()
    for end in range(2):
        window[cells[end, 0], cells[end, 1]] = True  # it may have rounded into a blocked cell
    path = grid_path(window, cells[0], cells[1])
    turns = _pull_taut(window, path) if len(path) else path
    corners = np.empty(turns.shape)
    for k in range(len(turns)):
        for axis in range(2):
            if k == 0:
                corners[k, axis] = ends[0, axis]
            elif k == len(turns) - 1:
                corners[k, axis] = ends[1, axis]
            else:
                corners[k, axis] = origin[axis] + (turns[k, axis] + low[axis]) * cell
    return corners


@compiled
def grid_path(free: Array, start: Array, goal: Array) -> Array:
    """Return the cells of a shortest path, or no rows, by A* in eight directions.

    A diagonal step may not cut the corner of a blocked cell.
    """
    columns, rows = free.shape
    cost = np.full(free.size, 1e18)
    came_from = np.full(free.size, -1, np.int32)
    settled = np.zeros(free.size, np.bool_)
    first = start[0] * rows + start[1]
    last = goal[0] * rows + goal[1]
    cost[first] = 0.0
    frontier = [(0.0, first)]
    while frontier and not settled[last]:
        here = heapq.heappop(frontier)[1]
        if settled[here]:
            continue
        settled[here] = True
        i, j = divmod(here, rows)
        for u in range(max(i - 1, 0), min(i + 2, columns)):
            for v in range(max(j - 1, 0), min(j + 2, rows)):
                there = u * rows + v
                so_far = cost[here] + (math.sqrt(2) if u != i and v != j else 1.0)
                if free[u, v] and free[u, j] and free[i, v] and so_far < cost[there] - 1e-9:
                    cost[there] = so_far
                    came_from[there] = here
                    du, dv = abs(u - goal[0]), abs(v - goal[1])
                    to_go = max(du, dv) + (math.sqrt(2) - 1) * min(du, dv)
                    # Among equal paths, prefer the cell nearer the goal.
                    heapq.heappush(frontier, (so_far + to_go * (1 + 1e-7), there))
    trail = [last]
    while came_from[trail[-1]] >= 0:
        trail.append(np.int64(came_from[trail[-1]]))
    path = np.empty((len(trail) if settled[last] else 0, 2), np.int64)
    for k in range(len(path)):
        path[k, 0], path[k, 1] = divmod(trail[-1 - k], rows)
    return path


@compiled
def _pull_taut(free: Array, path: Array) -> Array:
    """Keep few corners, each slid along the path to where it makes the route shortest."""
    kept = [0]
    for k in range(1, len(path) - 1):
        if not _in_sight(free, path, kept[-1], k + 1):
            kept.append(k)
    kept.append(len(path) - 1)
    for n in range(1, len(kept) - 1):
        before, after = kept[n - 1], kept[n + 1]
        best = _span(path, before, kept[n]) + _span(path, kept[n], after)
        for k in range(before, after):
            length = _span(path, before, k) + _span(path, k, after)
            if length < best and _in_sight(free, path, before, k) & _in_sight(free, path, k, after):
                best = length
                kept[n] = k
    corners = np.empty((len(kept), 2), np.int64)
    for n, k in enumerate(kept):
        corners[n, 0], corners[n, 1] = path[k, 0], path[k, 1]
    return corners


@compiled
def _span(path: Array, a: int, b: int) -> float:
    """Return the straight distance between two of a path's cells, in cells."""
    return math.hypot(path[b, 0] - path[a, 0], path[b, 1] - path[a, 1])


@compiled
def _in_sight(free: Array, path: Array, a: int, b: int) -> bool:
    """Return whether the straight line between two of a path's cells crosses only free cells."""
    du, dv = path[b, 0] - path[a, 0], path[b, 1] - path[a, 1]
    steps = max(abs(du), abs(dv))
    for step in range(1, steps):
        u, v = path[a, 0] + du * step / steps, path[a, 1] + dv * step / steps
        if not free[int(u + 0.5), int(v + 0.5)]:
            return False
    return True
