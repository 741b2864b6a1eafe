"""Street blocks, generated for each episode: buildings, sidewalks, furniture and pedestrians."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import Array, ConfigError, Positive

from ..geometry.compiled import compiled
from ..geometry.planning import Grid, length_of
from ..geometry.shapes import OBSTACLE, WALL, distances, walls_around
from ..world.layout import Layout
from .scene import (
    ROUTE_MARGIN,
    Constraints,
    People,
    Scene,
    Span,
    check_goal_distance,
    count_for,
    register_scene,
)
from .walks import BERTH, PLACES, START_TRIES, is_vacant, no_room_for

HEADINGS = ((1, 0), (0, 1), (-1, 0), (0, -1))
FURNITURE = ((0.0, 0.0, 0.12), (0.0, 0.0, 0.3), (0.75, 0.25, 0.0))  # a post, a bin and a bench
TRIES = 100


@register_scene("urban")
@dataclass(frozen=True, kw_only=True)
class Urban(Scene):
    """Four blocks around a crossroads. The middles of their sidewalks form a 4 x 4 lattice."""

    size: Annotated[float, Field(le=100)] = 26.0  # metres a side
    road_width: Positive = 3.0
    sidewalk_width: Annotated[float, Field(ge=2)] = 2.5
    furniture: Annotated[int, Field(ge=0, le=200)] = 16
    pedestrians: People = 9
    goal_distance: Span = (5.0, 15.0)

    def __post_init__(self) -> None:
        if self.size * 0.42 < self.road_width / 2 + 2 * self.sidewalk_width + 1:
            raise ValueError("size leaves no room for buildings. Raise it, or narrow the streets.")

    def layout(self, seed: int, constraints: Constraints) -> Layout:
        check_goal_distance(self.goal_distance, constraints)
        radius = constraints.robot.outer_radius
        edge = self.size / 2 + 0.5
        shapes = self._blank.copy()
        sidewalks = np.zeros((4, 8))
        bounds = (-edge, -edge, edge, edge)
        lanes = _build(seed, shapes[4:], sidewalks, self.size, self.road_width, self.sidewalk_width)
        grid = Grid.of(shapes, bounds, radius + ROUTE_MARGIN, 0.25)
        ends, route = self._draw_route(lanes, shapes, grid, radius)
        people = count_for(seed, self.pedestrians, 1)
        walks, paces = _draw_walks(
            lanes=lanes,
            count=people,
            speeds=self.pedestrian_speed,
            robot=ends,
            berth=radius + BERTH,
            room=float(self.pedestrian_radius),
        )
        if len(walks) < people:
            raise no_room_for(people)
        return Layout(
            shapes=shapes,
            bounds=bounds,
            start=ends[:3],
            goal=ends[3:],
            route=route[1:],
            sidewalks=sidewalks,
            itineraries=walks,
            paces=paces,
        )

    def _draw_route(
        self, lanes: Array, shapes: Array, grid: Grid, radius: float
    ) -> tuple[Array, Array]:
        """Draw the robot's start pose and goal. Return them as one row, and the route between."""
        for _ in range(TRIES):
            ends = _draw_ends(lanes, shapes, self.goal_distance, radius + self.start_margin)
            if not len(ends):
                continue
            route = grid.route(ends[:2], ends[3:])
            if route is not None and length_of(route) <= 1.3 * self.goal_distance[1]:
                return ends, route
        raise ConfigError(
            "The streets have no room for the robot and a goal. Widen scene.sidewalk_width, "
            "or change scene.goal_distance or scene.start_margin."
        )

    @cached_property
    def _blank(self) -> Array:
        """The four walls, and an empty row for each building and each piece of furniture."""
        walls = walls_around(self.size / 2, self.size / 2)
        return np.vstack([walls, np.zeros((4 + self.furniture, 8))])


@compiled
def _build(
    seed: int, shapes: Array, sidewalks: Array, size: float, road: float, walk: float
) -> Array:
    """Fill in four buildings, then furniture. Returns the lattice's lines, by axis.

    It seeds Numba's generator, from which the rest of the layout is then drawn.
    """
    np.random.seed(seed)
    edges = np.empty((2, 4))  # where the two blocks begin and end
    lanes = np.empty((2, 4))
    for axis in range(2):
        middle = np.random.uniform(-0.08, 0.08) * size
        edges[axis] = -size / 2, middle - road / 2, middle + road / 2, size / 2
        for k in range(4):
            lanes[axis, k] = edges[axis, k] + (walk / 2 if k % 2 == 0 else -walk / 2)
    for block in range(4):
        left, right = edges[0, block // 2 * 2], edges[0, block // 2 * 2 + 1]
        bottom, top = edges[1, block % 2 * 2], edges[1, block % 2 * 2 + 1]
        x = (left + right) / 2
        y = (bottom + top) / 2
        wide = (right - left) / 2
        tall = (top - bottom) / 2
        sidewalks[block] = x, y, wide, tall, 1.0, 0.0, 0.0, 0.0
        shapes[block] = x, y, wide - walk, tall - walk, 1.0, 0.0, 0.0, float(WALL)
    for shape in shapes[4:]:
        aside = (2 * np.random.randint(2) - 1) * (walk / 2 - 0.3)  # along either edge
        x, y, along_y = _on_sidewalk(lanes, aside, 0.6 * walk)
        length, width, radius = FURNITURE[np.random.randint(len(FURNITURE))]
        shape[:] = x, y, length, width, 1 - along_y, along_y, radius, float(OBSTACLE)
    return lanes


@compiled
def _on_sidewalk(lanes: Array, aside: float, trim: float) -> tuple[float, float, float]:
    """Draw a point `aside` from a sidewalk's middle, and at least `trim` from its ends.

    Return its x and y, and 1 if that sidewalk runs along y.
    """
    axis = np.random.randint(2)
    block = np.random.randint(2)
    along = np.random.uniform(lanes[axis, 2 * block] + trim, lanes[axis, 2 * block + 1] - trim)
    across = lanes[1 - axis, np.random.randint(4)] + aside
    return (across, along, 1.0) if axis else (along, across, 0.0)


@compiled
def _draw_ends(lanes: Array, shapes: Array, span: Span, room: float) -> Array:
    """Return a start pose and a goal, or nothing."""
    for _ in range(TRIES):
        x, y, _ = _on_sidewalk(lanes, np.random.uniform(-0.3, 0.3), 0.0)
        goal_x, goal_y, _ = _on_sidewalk(lanes, np.random.uniform(-0.3, 0.3), 0.0)
        is_in_range = span[0] <= math.hypot(goal_x - x, goal_y - y) <= span[1]
        if (
            is_in_range
            and min(distances(shapes, x, y).min(), distances(shapes, goal_x, goal_y).min()) > room
        ):
            return np.array([x, y, np.random.uniform(-math.pi, math.pi), goal_x, goal_y])
    return np.empty(0)


@compiled
def _draw_walks(
    lanes: Array, count: int, speeds: Span, robot: Array, berth: float, room: float
) -> tuple[Array, Array]:
    """Return itineraries and paces, for as many of `count` people as there is room for.

    Each starts somewhere along their first leg, clear of the robot and of the others.
    """
    walks = np.empty((count, PLACES, 2))
    placed = 0
    for _ in range(START_TRIES * count):
        walk = walks[placed]
        _wander(lanes, walk)
        walk[0] += np.random.random() * (walk[1] - walk[0])
        x, y = walk[0]
        is_clear_of_robot = math.hypot(x - robot[0], y - robot[1]) > berth
        if is_clear_of_robot and is_vacant(walks[:placed, 0], x, y, room):
            placed += 1
        if placed == count:
            break
    return walks[:placed], np.random.uniform(speeds[0], speeds[1], placed)


@compiled
def _wander(lanes: Array, walk: Array) -> None:
    """Fill `walk` with a random walk over the lattice, which never turns straight back."""
    i = np.random.randint(4)
    j = np.random.randint(4)
    heading = np.random.randint(4)
    for place in walk:
        place[0] = lanes[0, i] + np.random.uniform(-0.3, 0.3)
        place[1] = lanes[1, j] + np.random.uniform(-0.3, 0.3)
        while True:
            turned = (heading + np.random.randint(3) + 3) % 4
            next_i, next_j = i + HEADINGS[turned][0], j + HEADINGS[turned][1]
            if 0 <= next_i < 4 and 0 <= next_j < 4:
                break
        i = next_i
        j = next_j
        heading = turned
