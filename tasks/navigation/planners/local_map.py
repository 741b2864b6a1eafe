"""What a planner knows of its surroundings, from its scans and its odometry alone.

Points are complex numbers in the robot's frame. Multiplying by a unit one turns them.
"""

import math

import numpy as np

from navsim import Array

from ..geometry.compiled import compiled, inlined
from ..geometry.shapes import Outline
from ..robot import Robot
from .cost_to_go import CELLS, CostToGo, downhill, plan

TRUSTED = 0.8  # of the lidar's range. Beyond it, noise would turn empty rays into obstacles
# Planning is most of a planner's cost, so a plan is kept until either of these is passed.
STALE_CELLS = 5  # that the robot or its waypoint has moved
STALE_SECONDS = 0.55


class LocalMap:
    """Recent scan points, and from them the cost to go to the waypoint. Unseen space is free."""

    def __init__(self, robot: Robot, memory: float, inflation: float, aversion: float) -> None:
        self._robot = robot
        self._memory = float(memory)
        self._inflation = float(inflation)
        self._aversion = float(aversion)
        self._lidar = complex(*robot.lidar.offset)
        self._rays = np.exp(1j * robot.lidar.angles)
        self.cell = min(robot.inner_radius / 3, robot.lidar.range / CELLS)
        self.points = np.zeros(0, complex)
        self._ages = np.zeros(0)
        self.to_go = CostToGo(np.zeros((0, 0), np.float32), self.cell, 0j, 1 + 0j)
        self._plan_age = math.inf
        self._planned_waypoint = 0j  # in the plan's frame

    def move(self, shift: complex, turn: float, seconds: float) -> None:
        """Carry the points and the plan into the frame of a robot that has moved and turned."""
        rotation = complex(math.cos(turn), math.sin(turn))
        self.points = (self.points - shift) * rotation.conjugate()
        self._ages += seconds
        grid, cell, position, facing = self.to_go
        self.to_go = CostToGo(grid, cell, position + facing * shift, facing * rotation)
        self._plan_age += seconds

    def add_scan(self, ranges: Array, people: Array, berth: float) -> None:
        """Remember a scan's points.

        It leaves out what lies within `berth` of those people, who are tracked otherwise.
        """
        gone = _seen_through(self.points - self._lidar, self._rays, ranges, self.cell)
        kept = ~gone & (self._ages <= self._memory)
        trusted = TRUSTED * self._robot.lidar.range
        ends = _scan_points(self._lidar, self._rays, ranges, trusted, people, berth)
        points = np.concatenate([ends, self.points[kept]])
        ages = np.concatenate([np.zeros(len(ends)), self._ages[kept]])
        is_needed = _first_in_each_square(points, self.cell / 2)
        self.points = points[is_needed]
        self._ages = ages[is_needed]

    def plan(self, waypoint: complex) -> None:
        """Compute the cost to go to the waypoint, unless the last plan still serves."""
        _, cell, position, facing = self.to_go
        waypoint_shift = position + facing * waypoint - self._planned_waypoint
        has_moved = max(abs(position), abs(waypoint_shift)) > STALE_CELLS * cell
        if not has_moved and self._plan_age < STALE_SECONDS:
            return
        self.to_go = plan(
            points=self.points,
            target=self._target_for(waypoint),
            cell=cell,
            radius=self._robot.inner_radius,
            inflation=self._inflation,
            aversion=self._aversion,
        )
        self._plan_age = 0.0
        self._planned_waypoint = waypoint

    def gap(self) -> float:
        """Return the gap from the robot's outline to the nearest point."""
        return gap_at(columns_of(self.points), 0j, 1 + 0j, self._robot.outline)

    def path(self, length: float, waypoint: complex) -> complex:
        """Return where the cheapest way to the waypoint is after so many metres."""
        return _along_way(*self.to_go, float(length), waypoint)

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


@compiled
def columns_of(points: Array) -> Array:
    """Return the points as a row of x and a row of y, which a loop reads several at a time."""
    columns = np.empty((2, len(points)), np.float32)
    for k, point in enumerate(points):
        columns[0, k], columns[1, k] = point.real, point.imag
    return columns


@compiled
def gap_at(columns: Array, centre: complex, facing: complex, outline: Outline) -> float:
    """Return the gap from the outline to the nearest point. It is negative if one lies within."""
    half_length, half_width, radius = outline
    if not half_length:
        return math.sqrt(_least_square(columns, centre)) - radius
    return _gap_to_box(columns, centre, facing, half_length, half_width) - radius


@inlined
def _least_square(columns: Array, centre: complex) -> float:
    """Return the squared distance to the nearest point."""
    x, y = np.float32(centre.real), np.float32(centre.imag)
    least = np.float32(1e6)
    for k in range(columns.shape[1]):
        dx, dy = columns[0, k] - x, columns[1, k] - y
        square = dx * dx + dy * dy
        least = square if square < least else least
    return float(least)


@inlined
def _gap_to_box(
    columns: Array, centre: complex, facing: complex, half_length: float, half_width: float
) -> float:
    """Return the least signed distance from a box to the points."""
    single = np.float32
    zero = np.float32(0)
    x, y = single(centre.real), single(centre.imag)
    cos, sin = single(facing.real), single(facing.imag)
    least_square = single(1e6)  # to the points outside
    deepest = zero  # of those inside
    for k in range(columns.shape[1]):
        dx, dy = columns[0, k] - x, columns[1, k] - y
        u = abs(cos * dx + sin * dy) - single(half_length)
        v = abs(cos * dy - sin * dx) - single(half_width)
        square = max(u, zero) * max(u, zero) + max(v, zero) * max(v, zero)
        least_square = square if square < least_square else least_square
        deepest = max(u, v) if max(u, v) < deepest else deepest
    return math.sqrt(least_square) + float(deepest)


@compiled
def _along_way(
    grid: Array, cell: float, position: complex, facing: complex, length: float, waypoint: complex
) -> complex:
    """Follow the cost to go downhill from the robot, for `length` metres or to the waypoint."""
    to_go = CostToGo(grid, cell, position, facing)
    point = 0j
    for _ in range(math.ceil(length / cell)):
        if abs(waypoint - point) <= 2 * cell:
            return waypoint
        way = downhill(to_go, point)
        point += cell * way / (abs(way) + 1e-12)
    return waypoint if point == 0 else point


@compiled
def _scan_points(
    lidar: complex, rays: Array, ranges: Array, trusted: float, people: Array, berth: float
) -> Array:
    """Return the ends of the rays that hit something within `trusted` metres, other than people."""
    ends = np.empty(len(rays), np.complex128)
    count = 0
    for k in range(len(rays)):
        ends[count] = lidar + ranges[k] * rays[k]
        is_kept = 0 < ranges[k] < trusted
        for person in people:
            is_kept &= abs(ends[count] - person) > berth
        count += is_kept
    return ends[:count]


@compiled
def _first_in_each_square(points: Array, side: float) -> Array:
    """Flag the first point in each square of a grid around the robot, and all beyond it.

    Scan after scan sees the same wall, and every point makes each prediction dearer.
    """
    half = 2 * CELLS
    is_taken = np.zeros((2 * half, 2 * half), np.bool_)
    flags = np.ones(len(points), np.bool_)
    for k, point in enumerate(points):
        i, j = math.floor(point.real / side) + half, math.floor(point.imag / side) + half
        if 0 <= i < 2 * half and 0 <= j < 2 * half:
            flags[k] = not is_taken[i, j]
            is_taken[i, j] = True
    return flags


@compiled
def _seen_through(points: Array, rays: Array, ranges: Array, width: float) -> Array:
    """Flag the points that a ray has now passed through, as it does where someone stood."""
    columns = columns_of(points)
    flags = np.zeros(len(points), np.bool_)
    for k in range(len(rays)):
        cos, sin = np.float32(rays[k].real), np.float32(rays[k].imag)
        passed = np.float32(ranges[k] - 2 * width)
        near = np.float32(width / 4)
        for n in range(len(points)):
            along = cos * columns[0, n] + sin * columns[1, n]
            aside = cos * columns[1, n] - sin * columns[0, n]
            flags[n] |= (abs(aside) < near) & (along > 0) & (along < passed)
    return flags
