"""Itineraries for pedestrians in any layout: along its roadmap, or straight between free spots."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from navsim import Array, ConfigError

from ..geometry.compiled import compiled
from ..geometry.planning import free_length, points_along
from ..geometry.shapes import least_distance
from ..world.layout import Layout
from ..world.people import new_people
from ..world.roadmap import NO_WAY, Roadmap, next_node

PLACES = 24  # in an itinerary, which is then walked backwards
LEGS = (2.0, 10.0)  # metres
MARGIN = 0.1  # metres between a walker and what stands still
BERTH = 1.5  # metres between the robot's outline and anyone's centre, at the start
NEARBY = 10.0  # metres from the robot's way within which people start, and first make for
TRIES = 30
# These set the people's random numbers apart from those of the episode's layout.
WANDERING = 12
ROAMING = 0x0A11
START_TRIES = 300  # a crowd leaves few spots for its last members


class Walks(NamedTuple):
    """Some people's itineraries, of shape (people, places, 2), and their records."""

    itineraries: Array
    people: Array

    @staticmethod
    def joined(parts: Sequence["Walks"]) -> "Walks":
        """Return several sets of walks as one, with the itineraries padded to one length."""
        if len(parts) == 1:
            return parts[0]
        count = sum(len(part.people) for part in parts)
        places = max(part.itineraries.shape[1] for part in parts)
        joined = Walks(np.zeros((count, places, 2)), new_people(count, places))
        first = 0
        for itineraries, people in parts:
            rows = slice(first, first + len(people))
            joined.itineraries[rows, : itineraries.shape[1]] = itineraries
            joined.people[rows] = people
            first = rows.stop
        return joined


def draw_walks(
    layout: Layout,
    seed: int,
    count: int,
    speeds: tuple[float, float],
    radius: float,
    robot_radius: float,
    taken: Array,
) -> Walks:
    """Draw the walks of `count` people, who start apart from the points `taken`.

    They set out from near the robot's way, so that they are in its part of the world.
    """
    room = radius + MARGIN
    berth = robot_radius + BERTH
    ends = layout.goal[None] if layout.route is None else layout.route
    anchors = np.concatenate([layout.start[None, :2], ends], dtype=float)
    walks = Walks(np.zeros((count, PLACES, 2)), new_people(count, PLACES))
    if layout.roadmap:
        fits = _roam(
            seed=seed ^ ROAMING,
            walks=walks.itineraries,
            people=walks.people,
            speeds=speeds,
            roadmap=layout.roadmap,
            shapes=layout.shapes,
            anchors=anchors,
            taken=taken,
            room=room,
            berth=berth,
        )
    else:
        rng = np.random.default_rng([seed, WANDERING])
        fits = _wander(
            seed=int(rng.integers(2**32)),
            walks=walks.itineraries,
            shapes=layout.in_bounds(),
            bounds=np.array(layout.bounds, float),
            anchors=anchors if layout.route is None else points_along(anchors, 1),
            taken=taken,
            room=room,
            berth=berth,
        )
        walks.people["pace"] = rng.uniform(*speeds, count)
    if not fits:
        raise no_room_for(count)
    return walks


def no_room_for(count: int) -> ConfigError:
    return ConfigError(
        f"The scene has no room for pedestrians: {count} cannot start apart from each other and "
        "from the robot. Lower scene.pedestrians or scene.pedestrian_radius."
    )


@compiled
def is_vacant(starts: Array, x: float, y: float, room: float) -> bool:
    """Return whether a spot is clear of the points where others start. Each person needs `room`."""
    for k in range(len(starts)):
        if math.hypot(starts[k, 0] - x, starts[k, 1] - y) < 2 * room:
            return False
    return True


@compiled
def _may_start(
    x: float,
    y: float,
    earlier: Array,
    taken: Array,
    shapes: Array,
    robot: Array,
    room: float,
    berth: float,
) -> bool:
    """Return whether someone has room at a spot, after the people with the `earlier` walks."""
    return (
        math.hypot(x - robot[0], y - robot[1]) > berth
        and is_vacant(earlier[:, 0], x, y, room)
        and is_vacant(taken, x, y, room)
        and least_distance(shapes, x, y) >= room
    )


@compiled
def _roam(
    seed: int,
    walks: Array,
    people: Array,
    speeds: tuple[float, float],
    roadmap: Roadmap,
    shapes: Array,
    anchors: Array,
    taken: Array,
    room: float,
    berth: float,
) -> bool:
    """Fill in walks along a roadmap: first to a place by the robot's way, and then anywhere."""
    np.random.seed(seed)
    points, destinations, lengths, distances = roadmap
    for me, walk in enumerate(walks):
        for attempt in range(START_TRIES + 1):
            if attempt == START_TRIES:
                return False
            anchor = anchors[np.random.randint(len(anchors))]
            destination = _node_near(points[:destinations], anchor, NEARBY)
            node = _node_near(points, anchor, NEARBY)
            onward = next_node(lengths, distances, node, destination)
            if onward == NO_WAY:
                continue
            along = np.random.random()
            x = points[node, 0] + along * (points[onward, 0] - points[node, 0])
            y = points[node, 1] + along * (points[onward, 1] - points[node, 1])
            walk[0, 0], walk[0, 1] = x, y
            if _may_start(x, y, walks[:me], taken, shapes, anchors[0], room, berth):
                break
        places = 1
        for _ in range(2 * len(walk)):
            onward = next_node(lengths, distances, node, destination)
            if onward == NO_WAY:
                destination = np.random.randint(destinations)
                continue
            node = onward
            walk[places, 0], walk[places, 1] = points[node, 0], points[node, 1]
            places += 1
            if places == len(walk):
                break
        people[me].pace = np.random.uniform(speeds[0], speeds[1])
        people[me].places = places
        people[me].is_routed = True
    return True


@compiled
def _node_near(points: Array, anchor: Array, radius: float) -> int:
    """Draw one of the points within `radius` of the anchor, or else the nearest of many."""
    nearest = 0
    least = 1e18
    for _ in range(5 * len(points)):
        k = np.random.randint(len(points))
        squared = (points[k, 0] - anchor[0]) ** 2 + (points[k, 1] - anchor[1]) ** 2
        if squared <= radius**2:
            return k
        if squared < least:
            nearest = k
            least = squared
    return nearest


@compiled
def _wander(
    seed: int,
    walks: Array,
    shapes: Array,
    bounds: Array,
    anchors: Array,
    taken: Array,
    room: float,
    berth: float,
) -> bool:
    """Fill in straight walks from one free spot to another."""
    np.random.seed(seed)
    for me, walk in enumerate(walks):
        for attempt in range(START_TRIES + 1):
            if attempt == START_TRIES:
                return False
            x, y = anchors[np.random.randint(len(anchors))]
            for _ in range(2):
                x, y = _next_place(shapes, bounds, x, y, room)
            if _may_start(x, y, walks[:me], taken, shapes, anchors[0], room, berth):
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
    best_length = 0.0
    best_x = x
    best_y = y
    passage = min(room, 0.9 * least_distance(shapes, x, y))
    for _ in range(TRIES):
        bearing = np.random.uniform(-math.pi, math.pi)
        wanted = np.random.uniform(LEGS[0], LEGS[1])
        cos, sin = math.cos(bearing), math.sin(bearing)
        length = free_length(shapes, x, y, cos, sin, wanted, passage) - 0.3
        end_x, end_y = x + length * cos, y + length * sin
        is_inside = bounds[0] < end_x < bounds[2] and bounds[1] < end_y < bounds[3]
        if length > best_length and is_inside and least_distance(shapes, end_x, end_y) >= room:
            best_length = length
            best_x = end_x
            best_y = end_y
            if length > LEGS[0]:
                break
    return best_x, best_y
