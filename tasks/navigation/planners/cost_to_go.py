"""The cost of the cheapest way to a target, on a grid around the robot.

Points are complex numbers. Multiplying by a unit one turns them.
"""

import math
from typing import NamedTuple

import numpy as np

from navsim import Array

from ..geometry.compiled import compiled, inlined

CELLS = 40  # from the centre of the grid to its edge
LAST = 2 * CELLS  # the greatest index
BLOCKED = 50.0  # the cost of a metre through an obstacle. It is finite, so there is always a way


class CostToGo(NamedTuple):
    """A grid of costs in metres, centred where the robot was, and the robot's pose on it now."""

    grid: Array
    cell: float
    position: complex
    facing: complex


def plan(
    points: Array, target: complex, cell: float, radius: float, inflation: float, aversion: float
) -> CostToGo:
    """Return the cost to go for a disc among points, which are in the robot's frame.

    Within `inflation` metres of a point a metre costs more, up to `aversion` more at contact.
    """
    costs = _costs_of_cells(points, cell, radius, inflation, aversion)
    return CostToGo(_sweep(costs, target, cell), cell, 0j, 1 + 0j)


@inlined
def value_at(to_go: CostToGo, point: complex) -> float:
    """Return the cost to go from a point in the robot's frame."""
    x, y = _indices(to_go, point)
    return _interpolated(to_go.grid, x, y)


@inlined
def downhill(to_go: CostToGo, point: complex) -> complex:
    """Return a vector along which the cost falls most steeply, in the robot's frame."""
    grid = to_go.grid
    x, y = _indices(to_go, point)
    along = _interpolated(grid, x - 0.5, y) - _interpolated(grid, x + 0.5, y)
    across = _interpolated(grid, x, y - 0.5) - _interpolated(grid, x, y + 0.5)
    return complex(along, across) * to_go.facing.conjugate()


@inlined
def _indices(to_go: CostToGo, point: complex) -> tuple[float, float]:
    """Return a point's fractional indices, held half a cell inside the grid."""
    on_grid = to_go.position + to_go.facing * point
    x = on_grid.real / to_go.cell + CELLS
    y = on_grid.imag / to_go.cell + CELLS
    return min(max(x, 0.5), LAST - 0.501), min(max(y, 0.5), LAST - 0.501)


@inlined
def _interpolated(grid: Array, x: float, y: float) -> float:
    i, j = np.uint32(x), np.uint32(y)  # unsigned, which spares the check for a negative index
    next_i, next_j = np.uint32(i + 1), np.uint32(j + 1)
    below = grid[i, j] + (x - i) * (grid[next_i, j] - grid[i, j])
    above = grid[i, next_j] + (x - i) * (grid[next_i, next_j] - grid[i, next_j])
    value: float = below + (y - j) * (above - below)
    return value


@compiled
def _costs_of_cells(
    points: Array, cell: float, radius: float, inflation: float, aversion: float
) -> Array:
    """Return the cost of crossing each cell, in metres."""
    span = int((radius + inflation) / cell) + 1
    indices = np.arange(LAST + 1).astype(np.float32)
    squares = np.full((LAST + 1, LAST + 1), np.float32(1e6))  # to the nearest point, in cells
    across = np.empty(LAST + 1, np.float32)
    for point in points:
        x, y = np.float32(point.real / cell + CELLS), np.float32(point.imag / cell + CELLS)
        for j in range(LAST + 1):
            across[j] = (indices[j] - y) * (indices[j] - y)
        for i in range(max(int(x) - span, 0), min(int(x) + span + 2, LAST + 1)):
            along = (indices[i] - x) * (indices[i] - x)
            # Whole rows, since a loop of a fixed length runs many cells at a time.
            for j in range(LAST + 1):
                squares[i, j] = min(squares[i, j], along + across[j])
    costs = np.empty_like(squares)
    for i in range(LAST + 1):
        for j in range(LAST + 1):
            gap = math.sqrt(squares[i, j]) * cell - radius
            crowding = max(1 - gap / inflation, 0.0) ** 2
            costs[i, j] = cell * (BLOCKED if gap < 0 else 1 + aversion * crowding)
    return costs


@compiled
def _sweep(costs: Array, target: complex, cell: float) -> Array:
    """Return the cost from each cell to the target, by fast sweeping.

    Beyond a circle around the robot, the way is taken to be straight. The edge of the square grid
    would not do: it turns with the robot, and so the cheapest way would change as the robot turned.
    """
    x, y = target.real / cell + CELLS, target.imag / cell + CELLS
    is_beyond = abs(target) / cell > CELLS - 1
    to_go = np.full(costs.shape, np.float32(1e6))
    for i in range(LAST + 1):
        for j in range(LAST + 1):
            straight = math.sqrt((i - x) ** 2 + (j - y) ** 2)
            if (i - CELLS) ** 2 + (j - CELLS) ** 2 >= CELLS**2:
                to_go[i, j] = (straight + (0 if is_beyond else LAST)) * cell
            elif straight < 1.5:
                to_go[i, j] = straight * cell
    for sweep in range(8):
        # Each sweep runs another way. Flipped views let one loop serve all four.
        rows = 1 if sweep % 2 else -1
        columns = 1 if sweep % 4 < 2 else -1
        _relax(to_go[::rows, ::columns], costs[::rows, ::columns])
    return to_go


@inlined
def _relax(to_go: Array, costs: Array) -> None:
    """Lower each cell's cost to what its neighbours allow, from the first corner to the last.

    It goes diagonal by diagonal, since there no cell has to wait for the one before it.
    """
    half, two = np.float32(0.5), np.float32(2)
    one = np.uint32(1)
    for diagonal in range(2, 2 * LAST - 1):
        for row in range(max(1, diagonal - LAST + 1), min(diagonal, LAST)):
            i, j = np.uint32(row), np.uint32(diagonal - row)
            a = min(to_go[i - one, j], to_go[i + one, j])
            b = min(to_go[i, j - one], to_go[i, j + one])
            step = costs[i, j]
            apart = min(abs(a - b), step)
            through = min(a, b) + half * (apart + np.sqrt(two * step * step - apart * apart))
            to_go[i, j] = min(to_go[i, j], through)
