"""What a planner knows of its surroundings, from its scans and its odometry alone.

Points are complex numbers in the robot's frame. The grids are centred on the robot.
"""

import math

import numpy as np

from navsim import Array

from ..geometry.compiled import compiled, inlined
from ..geometry.shapes import Outline
from ..robot import Robot

CELLS = 40  # from the robot to the edge of the grids
TRUSTED = 0.8  # of the lidar's range. Beyond it, noise would turn empty rays into obstacles
BLOCKED = 50.0  # the cost of a metre through an obstacle. It is finite, so there is always a way
FAR = 1e3 + 0j


class LocalMap:
    """Recent scan points, and from them the cost to go to the waypoint. Unseen space is free."""

    def __init__(self, robot: Robot, memory: float, inflation: float, aversion: float) -> None:
        self._robot = robot
        self._memory = memory
        self._inflation = inflation
        self._aversion = aversion
        self._lidar = complex(*robot.lidar.offset)
        self._rays = np.exp(1j * robot.lidar.angles)
        self.cell = min(robot.inner_radius / 3, robot.lidar.range / CELLS)
        self.points = np.zeros(0, complex)
        self._ages = np.zeros(0)

    def move(self, shift: complex, turn: float, seconds: float) -> None:
        """Carry the remembered points into the frame of a robot that has moved and turned."""
        self.points = (self.points - shift) * np.exp(-1j * turn)
        self._ages += seconds

    def add_scan(self, ranges: Array, people: Array, berth: float) -> None:
        """Remember a scan's points.

        It leaves out what lies within `berth` of those people, who are tracked otherwise.
        """
        ends = self._lidar + ranges * self._rays
        ends = ends[(ranges > 0) & (ranges < TRUSTED * self._robot.lidar.range)]
        ends = ends[(abs(ends[:, None] - people) > berth).all(axis=1)]
        gone = _seen_through(self.points - self._lidar, self._rays, ranges, self.cell)
        kept = ~gone & (self._ages <= self._memory)
        self.points = np.append(self.points[kept], ends)
        self._ages = np.append(self._ages[kept], np.zeros(len(ends)))

    def plan(self, waypoint: complex) -> None:
        """Compute each cell's nearest point, and its cost to go to the waypoint."""
        robot = self._robot
        inflation = self._inflation
        self.nearest, distances = _nearest(self.points, self.cell, robot.outer_radius + inflation)
        gaps = distances - robot.inner_radius
        crowding = np.square(np.maximum(1 - gaps / inflation, 0))
        costs = np.where(gaps < 0, BLOCKED, 1 + self._aversion * crowding)
        self.to_go = _cost_to_go(costs, self._target_for(waypoint), self.cell)

    def _target_for(self, waypoint: complex) -> complex:
        """Return the point to plan toward: the waypoint, or the grid's edge on the line to it.

        The plan to a waypoint off the grid may leave by any edge, even one behind a wall. So that
        is allowed only where the straight line is blocked, and a way round is needed.
        """
        reach = (CELLS - 2) * self.cell
        if abs(waypoint) <= reach:
            return waypoint
        direction = waypoint / abs(waypoint)
        points = self.points / direction  # turned, so that the line is their x axis
        blocks_line = (points.real > 0) & (abs(points.imag) < self._robot.inner_radius / 2)
        return waypoint if blocks_line.any() else reach * direction

    def path(self, length: float, waypoint: complex) -> complex:
        """Return where the cheapest way to the waypoint is after so many metres."""
        point = 0j
        for _ in range(math.ceil(length / self.cell)):
            if abs(waypoint - point) <= 2 * self.cell:
                return waypoint
            point += self.cell * downhill(self.to_go, point, self.cell)
        return point or waypoint


@inlined
def _index(coordinate: float, cell: float) -> float:
    """Return a coordinate as a fractional index, clipped to the grid."""
    return min(max(coordinate / cell + CELLS, 0.0), 2 * CELLS - 1e-6)


@inlined
def value_at(grid: Array, point: complex, cell: float) -> float:
    """Return the grid's value at a point, by bilinear interpolation."""
    x, y = _index(point.real, cell), _index(point.imag, cell)
    i, j = int(x), int(y)
    below = grid[i, j] + (x - i) * (grid[i + 1, j] - grid[i, j])
    above = grid[i, j + 1] + (x - i) * (grid[i + 1, j + 1] - grid[i, j + 1])
    value: float = below + (y - j) * (above - below)
    return value


@compiled
def downhill(grid: Array, point: complex, cell: float) -> complex:
    """Return the direction in which the grid falls most steeply, as a unit vector."""
    along = value_at(grid, point - cell / 2, cell) - value_at(grid, point + cell / 2, cell)
    across = value_at(grid, point - 0.5j * cell, cell) - value_at(grid, point + 0.5j * cell, cell)
    return complex(along, across) / (math.hypot(along, across) + 1e-12)


@compiled
def gap_at(
    nearest: Array, cell: float, centre: complex, facing: complex, outline: Outline
) -> float:
    """Return the gap from the outline to the points nearest to its centre and its corners."""
    half_length, half_width, radius = outline
    least = 1e3
    probes = 5 if half_length else 1  # the centre, and then a rectangle's corners
    for k in range(probes):
        corner = complex(half_length * (1 - 2 * (k % 2)), half_width * (1 - 2 * (k // 3)))
        probe = centre + facing * corner * min(k, 1)
        point = nearest[int(_index(probe.real, cell) + 0.5), int(_index(probe.imag, cell) + 0.5)]
        seen = (point - centre) * facing.conjugate()
        u, v = abs(seen.real) - half_length, abs(seen.imag) - half_width
        outside = math.sqrt(max(u, 0.0) ** 2 + max(v, 0.0) ** 2)
        least = min(least, outside + min(max(u, v), 0.0) - radius)
    return least


@compiled
def _seen_through(points: Array, rays: Array, ranges: Array, width: float) -> Array:
    """Flag the points that a ray has now passed through, as it does where someone stood."""
    flags = np.zeros(len(points), np.bool_)
    for n in range(len(points)):
        for k in range(len(rays)):
            seen = points[n] * rays[k].conjugate()
            flags[n] |= abs(seen.imag) < width / 4 and 0 < seen.real < ranges[k] - 2 * width
    return flags


@compiled
def _nearest(points: Array, cell: float, reach: float) -> tuple[Array, Array]:
    """Return, for each cell, the nearest point within reach, and its distance."""
    size = 2 * CELLS + 1
    span = int(reach / cell) + 1
    nearest = np.full((size, size), FAR)
    squares = np.full((size, size), 1e6)
    for point in points:
        x, y = point.real / cell + CELLS, point.imag / cell + CELLS
        for i in range(max(int(x) - span, 0), min(int(x) + span + 2, size)):
            for j in range(max(int(y) - span, 0), min(int(y) + span + 2, size)):
                square = (i - x) ** 2 + (j - y) ** 2
                if square < squares[i, j]:
                    nearest[i, j] = point
                    squares[i, j] = square
    return nearest, np.sqrt(squares) * cell


@compiled
def _cost_to_go(costs: Array, waypoint: complex, cell: float) -> Array:
    """Return the cost from each cell to the waypoint, by fast sweeping.

    Beyond a circle around the robot, the way is taken to be straight. The edge of the square grid
    would not do: it turns with the robot, and so the cheapest way would change as the robot turned.
    """
    last = 2 * CELLS
    x, y = waypoint.real / cell + CELLS, waypoint.imag / cell + CELLS
    is_beyond = abs(waypoint) / cell > CELLS - 1
    to_go = np.full(costs.shape, 1e6)
    for i in range(last + 1):
        for j in range(last + 1):
            straight = math.sqrt((i - x) ** 2 + (j - y) ** 2)
            if (i - CELLS) ** 2 + (j - CELLS) ** 2 >= CELLS**2:
                to_go[i, j] = (straight + (0 if is_beyond else last)) * cell
            elif straight < 1.5:
                to_go[i, j] = straight * cell
    for sweep in range(8):
        for row in range(1, last):
            i = row if sweep % 2 else last - row
            for column in range(1, last):
                j = column if sweep % 4 < 2 else last - column
                a = min(to_go[i - 1, j], to_go[i + 1, j])
                b = min(to_go[i, j - 1], to_go[i, j + 1])
                step = costs[i, j] * cell
                if min(a, b) + 0.7 * step >= to_go[i, j]:
                    continue
                if abs(a - b) < step:
                    through = (a + b + math.sqrt(2 * step**2 - (a - b) ** 2)) / 2
                else:
                    through = min(a, b) + step
                to_go[i, j] = min(to_go[i, j], through)
    return to_go
