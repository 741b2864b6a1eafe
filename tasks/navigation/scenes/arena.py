"""A walled square, with boxes and cylinders scattered anew for each episode."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import Array, ConfigError, ends_of, per_episode

from ..geometry.compiled import compiled, inlined
from ..geometry.shapes import COS, HALF_LENGTH, HALF_WIDTH, RADIUS, SIN, X, Y, walls_around
from ..world.layout import Layout
from .scene import (
    ROUTE_MARGIN,
    Constraints,
    Scene,
    Span,
    check_goal_distance,
    count_for,
    register_scene,
)

TRIES = 1000


@register_scene("arena")
@dataclass(frozen=True, kw_only=True)
class Arena(Scene):
    size: Annotated[float, Field(ge=0.2, le=100)] = 20.0  # metres a side
    obstacles: Annotated[int | tuple[int, int], per_episode(0, 1000)] = 20
    obstacle_size: Span = (0.6, 1.8)  # metres across
    goal_distance: Span = (5.0, 15.0)

    def layout(self, seed: int, constraints: Constraints) -> Layout:
        check_goal_distance(self.goal_distance, constraints)
        half = self.size / 2
        radius = constraints.robot.outer_radius
        shapes = self._blank[: 4 + count_for(seed, self.obstacles, 0)].copy()
        ends = np.empty(5)
        fits = _scatter(
            seed=seed,
            shapes=shapes[4:],
            ends=ends,
            half=half,
            sizes=self.obstacle_size,
            span=self.goal_distance,
            radius=radius,
            room=radius + self.start_margin,
        )
        if not fits:
            raise ConfigError(
                "The scene has no room for its obstacles, the robot and a goal. Raise scene.size, "
                "or lower scene.obstacles, scene.goal_distance or scene.start_margin."
            )
        edge = half + 0.5
        return Layout(shapes, (-edge, -edge, edge, edge), ends[:3], ends[3:])

    @cached_property
    def _blank(self) -> Array:
        """The four walls, and an empty row for each obstacle that an episode may have."""
        walls = walls_around(self.size / 2, self.size / 2)
        _, most_obstacles = ends_of(self.obstacles)
        return np.vstack([walls, np.zeros((most_obstacles, 8))])


@compiled
def _scatter(
    seed: int,
    shapes: Array,
    ends: Array,
    half: float,
    sizes: Span,
    span: Span,
    radius: float,
    room: float,
) -> bool:
    """Fill `ends` with a start pose and a goal, and `shapes` with obstacles around them.

    Obstacles too close to pass between form a group, with the walls too. Refusing any that would
    close a ring within a group keeps all free space connected, at no cost of a search.
    """
    np.random.seed(seed)
    if room >= half or not _place_ends(ends, half - room, span):
        return False
    count = len(shapes)
    passage = 2 * (radius + ROUTE_MARGIN)
    reach = np.empty(count)
    group = np.arange(count + 1)  # the last entry is the walls'
    touched = np.full(count + 1, -1)
    placed = 0
    for attempt in range(TRIES + 50 * count):
        if placed == count:
            break
        size = reach[placed] = draw_obstacle(shapes[placed], half, sizes)
        x, y = shapes[placed, X], shapes[placed, Y]
        fits = min(_apart(x, y, ends[0], ends[1]), _apart(x, y, ends[3], ends[4])) > size + room
        walls = int(abs(x) + size + passage > half) + int(abs(y) + size + passage > half)
        fits &= walls < 2
        if walls:
            touched[group[count]] = attempt
        for other in range(placed):
            if _apart(x, y, shapes[other, X], shapes[other, Y]) < size + reach[other] + passage:
                fits &= touched[group[other]] != attempt
                touched[group[other]] = attempt
        if fits:
            for member in range(count + 1):
                if touched[group[member]] == attempt:
                    group[member] = placed
            placed += 1
    return placed == count


@compiled
def _place_ends(ends: Array, limit: float, span: Span) -> bool:
    """Draw a start pose and a goal into `ends`, and return whether both lie within `limit`."""
    for _ in range(TRIES):
        x, y = np.random.uniform(-limit, limit), np.random.uniform(-limit, limit)
        away = np.random.uniform(span[0], span[1])
        bearing = np.random.uniform(-math.pi, math.pi)
        ends[0], ends[1], ends[2] = x, y, np.random.uniform(-math.pi, math.pi)
        ends[3], ends[4] = x + away * math.cos(bearing), y + away * math.sin(bearing)
        if max(abs(ends[3]), abs(ends[4])) < limit:
            return True
    return False


@inlined
def draw_obstacle(shape: Array, half: float, sizes: Span) -> float:
    """Make `shape` a random box or cylinder; return the radius of the circle around it."""
    shape[X], shape[Y] = np.random.uniform(-half, half), np.random.uniform(-half, half)
    first = np.random.uniform(sizes[0], sizes[1]) / 2
    second = np.random.uniform(sizes[0], sizes[1]) / 2
    yaw = np.random.uniform(0, math.pi)
    is_box = np.random.random() < 0.5
    shape[COS], shape[SIN] = math.cos(yaw), math.sin(yaw)
    if is_box:
        shape[HALF_LENGTH], shape[HALF_WIDTH] = first, second
        shape[RADIUS] = 0.0
        return _apart(first, second, 0.0, 0.0)
    shape[HALF_LENGTH] = shape[HALF_WIDTH] = 0.0
    shape[RADIUS] = first
    return first


@inlined
def _apart(x: float, y: float, other_x: float, other_y: float) -> float:
    return math.sqrt((x - other_x) ** 2 + (y - other_y) ** 2)
