"""Itineraries for pedestrians in any layout: straight walks from one free spot to another."""

import math

import numpy as np

from navsim import Array, ConfigError

from ..geometry.compiled import compiled
from ..geometry.planning import free_length, points_along
from ..geometry.shapes import least_distance
from ..world.layout import Layout

PLACES = 24  # in an itinerary, which is then walked backwards
LEGS = (2.0, 10.0)  # metres
MARGIN = 0.1  # metres between a walker and what stands still
BERTH = 1.5  # metres between the robot's outline and anyone's centre, at the start
TRIES = 30
START_TRIES = 300  # a crowd leaves few spots for its last members


def draw_walks(
    layout: Layout, count: int, radius: float, robot_radius: float, rng: np.random.Generator
) -> Array:
    """Draw the people's walks.

    They set out from along the robot's way, so they are in its part of the world.
    """
    ends = np.array([layout.start[:2], layout.goal])
    anchors = ends if layout.route is None else points_along(np.vstack([ends[0], layout.route]), 1)
    walks = np.empty((count, PLACES, 2))
    bounds = np.array(layout.bounds, float)
    sizes = radius + MARGIN, robot_radius + BERTH
    if not _wander(int(rng.integers(2**32)), walks, layout.in_bounds(), bounds, anchors, *sizes):
        raise no_room_for(count)
    return walks


def no_room_for(count: int) -> ConfigError:
    return ConfigError(
        f"The scene has no room for pedestrians: {count} cannot start apart from each other and "
        "from the robot. Lower scene.pedestrians or scene.pedestrian_radius."
    )


@compiled
def is_vacant(walks: Array, x: float, y: float, room: float) -> bool:
    """Return whether a spot is clear of where these walks start. Each person needs `room`."""
    return bool((np.hypot(walks[:, 0, 0] - x, walks[:, 0, 1] - y) >= 2 * room).all())


@compiled
def _wander(
    seed: int,
    walks: Array,
    shapes: Array,
    bounds: Array,
    anchors: Array,
    room: float,
    berth: float,
) -> bool:
    np.random.seed(seed)
    for person, walk in enumerate(walks):
        for attempt in range(START_TRIES + 1):
            if attempt == START_TRIES:
                return False
            x, y = anchors[np.random.randint(len(anchors))]
            for _ in range(2):
                x, y = _next_place(shapes, bounds, x, y, room)
            is_apart = math.hypot(x - anchors[0, 0], y - anchors[0, 1]) > berth
            has_room = least_distance(shapes, x, y) >= room
            if is_apart and has_room and is_vacant(walks[:person], x, y, room):
                break
        for place in walk:
            place[0], place[1] = x, y
            x, y = _next_place(shapes, bounds, x, y, room)
    return True


@compiled
def _next_place(
    shapes: Array, bounds: Array, x: float, y: float, room: float
) -> tuple[float, float]:
    """Draw places, and return the first that is far enough, or else the furthest."""
    best = 0.0
    best_x = x
    best_y = y
    passage = min(room, 0.9 * least_distance(shapes, x, y))
    for _ in range(TRIES):
        bearing = np.random.uniform(-math.pi, math.pi)
        wanted = np.random.uniform(LEGS[0], LEGS[1])
        cos, sin = math.cos(bearing), math.sin(bearing)
        length = free_length(shapes, x, y, cos, sin, wanted, passage) - 0.3
        u, v = x + length * cos, y + length * sin
        is_inside = bounds[0] < u < bounds[2] and bounds[1] < v < bounds[3]
        if length > best and is_inside and least_distance(shapes, u, v) >= room:
            best = length
            best_x = u
            best_y = v
            if length > LEGS[0]:
                break
    return best_x, best_y
