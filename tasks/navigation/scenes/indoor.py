"""One floor of a building, generated for each episode. People walk from room to room."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import Array, ConfigError

from ..geometry.compiled import compiled, inlined
from ..geometry.shapes import least_distance, walls_around
from ..geometry.sight import Point, is_clear
from ..world.layout import Layout
from ..world.roadmap import NO_WAY, UNLINKED, Roadmap, next_node, shortest_distances
from .floor_plan import HALF_THICKNESS, connect, divide, furnish, spot_in
from .routing import TIGHT_MARGIN
from .scene import (
    ROUTE_MARGIN,
    Constraints,
    Fraction,
    People,
    Scene,
    Span,
    check_goal_distance,
    register_scene,
)

TRIES = 200
LONGEST_ROUTE = 1.3  # times the furthest goal
DOORSTEP = 0.3  # metres between a wall and someone who stands before its door

Side = Annotated[float, Field(ge=6, le=100)]


@register_scene("indoor")
@dataclass(frozen=True, kw_only=True)
class Indoor(Scene):
    """Rooms and side corridors lie along a main corridor. All sizes are in metres."""

    length: Side = 20.0
    width: Side = 14.0
    corridor_width: Span = (1.8, 3.0)
    room_size: Span = (3.0, 7.0)
    door_width: Span = (0.9, 1.6)
    furniture: Annotated[int, Field(ge=0, le=200)] = 10
    pedestrians: People = 6
    pedestrians_yield: Fraction = True
    goal_distance: Span = (5.0, 15.0)

    def __post_init__(self) -> None:
        if self.room_size[0] < max(self.door_width[1], 1.5):
            raise ValueError("rooms must be 1.5 m and a door wide. Raise room_size.")
        if 0.35 * self.width - self.corridor_width[1] / 2 < max(self.door_width[1], 1.5):
            raise ValueError("width leaves no room for rooms. Raise it, or narrow the corridor.")

    def layout(self, seed: int, constraints: Constraints) -> Layout:
        check_goal_distance(self.goal_distance, constraints)
        robot = constraints.robot
        radius = max(robot.outer_radius, self.pedestrian_radius)
        self._check_fit(robot.outer_radius)
        cells, walls, doors = divide(
            seed=seed,
            length=float(self.length),
            width=float(self.width),
            corridors=self.corridor_width,
            rooms=self.room_size,
            doors=self.door_width,
        )
        points, cell_of, lengths = connect(cells, doors, radius + DOORSTEP + HALF_THICKNESS)
        roadmap = Roadmap(points, len(cells), lengths, shortest_distances(lengths))
        clearance = radius + ROUTE_MARGIN
        shapes = furnish(self._rim, walls, cells, points, cell_of, self.furniture, clearance)
        route, yaw = _draw_route(
            shapes=shapes,
            cells=cells,
            roadmap=roadmap,
            cell_of=cell_of,
            span=self.goal_distance,
            end_clearance=robot.outer_radius + self.start_margin,
            route_clearance=robot.outer_radius + ROUTE_MARGIN,
        )
        if not len(route):
            raise ConfigError(
                "The building has no room for the robot and a goal. Change scene.goal_distance, "
                "or raise scene.length or scene.room_size."
            )
        return Layout(
            shapes=shapes,
            bounds=(-0.5, -0.5, self.length + 0.5, self.width + 0.5),
            start=np.array([route[0, 0], route[0, 1], yaw]),
            goal=route[-1],
            route=route[1:],
            roadmap=roadmap,
        )

    def _check_fit(self, robot_radius: float) -> None:
        """Refuse doors and corridors that are too narrow for the robot or a person."""
        needed = 2 * (max(robot_radius, self.pedestrian_radius) + TIGHT_MARGIN)
        narrowest = {
            "door_width": self.door_width[0],
            "corridor_width": self.corridor_width[0] - 2 * HALF_THICKNESS,
        }
        for key, width in narrowest.items():
            if width < needed:
                low = math.ceil(10 * (needed + 2 * ROUTE_MARGIN)) / 10
                raise ConfigError(
                    f"The robot or a person needs {needed:.2f} m to pass. Widen scene.{key}, as "
                    f"in 'scene.{key}=[{low:g},{low + 0.6:g}]'."
                )

    @cached_property
    def _rim(self) -> Array:
        rim = walls_around(self.length / 2, self.width / 2)
        rim[:, :2] += self.length / 2, self.width / 2
        return rim


@compiled
def _draw_route(
    shapes: Array,
    cells: Array,
    roadmap: Roadmap,
    cell_of: Array,
    span: Span,
    end_clearance: float,
    route_clearance: float,
) -> tuple[Array, float]:
    """Draw the robot's start and goal. Return the route between them, if any, and its yaw."""
    for _ in range(TRIES):
        start_cell = np.random.randint(len(cells))
        goal_cell = np.random.randint(len(cells))
        start = spot_in(cells[start_cell], end_clearance + HALF_THICKNESS)
        goal = spot_in(cells[goal_cell], end_clearance + HALF_THICKNESS)
        if not span[0] <= _apart(start, goal) <= span[1]:
            continue
        if min(_clearance_at(shapes, start), _clearance_at(shapes, goal)) < end_clearance:
            continue
        entries = _nodes_in_reach(
            shapes, roadmap.points, cell_of == start_cell, start, route_clearance
        )
        exits = _nodes_in_reach(shapes, roadmap.points, cell_of == goal_cell, goal, route_clearance)
        route = _shortest_route(roadmap, start, entries, exits, goal)
        if len(route):
            corners, length = _pulled_taut(shapes, route, route_clearance)
            if length <= LONGEST_ROUTE * span[1]:
                return corners, np.random.uniform(-math.pi, math.pi)
    return np.empty((0, 2)), 0.0


@compiled
def _nodes_in_reach(
    shapes: Array, points: Array, is_in_cell: Array, spot: Point, clearance: float
) -> list[int]:
    """Return the nodes of a cell to which the robot can drive straight from a spot in it."""
    return [
        node
        for node in range(len(points))
        if is_in_cell[node] and is_clear(shapes, spot, _point(points, node), clearance)
    ]


@compiled
def _shortest_route(
    roadmap: Roadmap, start: Point, entries: list[int], exits: list[int], goal: Point
) -> list[Point]:
    """Return the shortest route that joins the roadmap by an entry and leaves it by an exit."""
    points, _, lengths, distances = roadmap
    least = UNLINKED
    best_entry = NO_WAY
    best_exit = NO_WAY
    for entry in entries:
        for leaving in exits:
            ends = _apart(start, _point(points, entry)) + _apart(_point(points, leaving), goal)
            if ends + distances[entry, leaving] < least:
                least = ends + distances[entry, leaving]
                best_entry = entry
                best_exit = leaving
    route = [start]
    if best_entry == NO_WAY:
        return route[:0]  # an empty list, whose type Numba knows
    node = best_entry
    while node != NO_WAY:
        route.append(_point(points, node))
        node = next_node(lengths, distances, node, best_exit)
    route.append(goal)
    return route


@compiled
def _pulled_taut(shapes: Array, route: list[Point], clearance: float) -> tuple[Array, float]:
    """Return the route without the corners that the robot can cut, and its length."""
    corners = [route[0]]
    length = 0.0
    for k in range(1, len(route)):
        if k == len(route) - 1 or not is_clear(shapes, corners[-1], route[k + 1], clearance):
            length += _apart(corners[-1], route[k])
            corners.append(route[k])
    return np.array(corners), length


@inlined
def _point(points: Array, node: int) -> Point:
    return points[node, 0], points[node, 1]


@inlined
def _apart(start: Point, end: Point) -> float:
    return math.hypot(end[0] - start[0], end[1] - start[1])


@inlined
def _clearance_at(shapes: Array, spot: Point) -> float:
    return least_distance(shapes, spot[0], spot[1])
