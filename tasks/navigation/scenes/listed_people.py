"""The people whom a layout lists: each has a path and a speed, and perhaps a trigger or company.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import Array, ConfigError, Settings, ends_of, per_episode

from ..geometry.compiled import compiled
from ..geometry.planning import Bounds, Grid
from ..geometry.shapes import least_distance
from ..geometry.sight import is_clear
from ..world.layout import Layout
from ..world.people import SQUEEZED, new_people
from .regions import Coordinate, Range
from .routing import widen
from .scene import MOST_PEOPLE, Chance, Span
from .walks import Walks, is_vacant

SHOULDER_ROOM = 0.15  # metres between two of a group
TRIES = 50  # for a shift of the path that leaves room. The later ones are smaller


@dataclass(frozen=True)
class ListedPerson(Settings):
    """One entry of `scene.people`."""

    path: Annotated[tuple[tuple[Coordinate, Coordinate], ...], Field(min_length=1, max_length=100)]
    speed: Annotated[Range, per_episode(0.01, 10.0)] | None = None  # m/s; None is the scene's
    spread: Annotated[float, Field(ge=0, le=100)] = 0.0  # metres that an episode may shift it
    start_within: Annotated[Range, per_episode(0.01, 1e4)] | None = None  # metres from the robot
    count: Annotated[int, Field(ge=1, le=MOST_PEOPLE)] = 1
    yields: Chance | None = None  # None leaves it to scene.pedestrians_yield
    goes_back: bool = False

    def is_random(self, scenes_speed: Span) -> bool:
        """Return whether they behave differently from one episode to the next."""
        spans = [ends_of(self.start_within or 0), (0, self.spread)]
        if len(self.path) > 1:
            spans.append(ends_of(self.speed or scenes_speed))
        yields_by_chance = 0 < (self.yields or 0) < 1
        return any(low < high for low, high in spans) or yields_by_chance


class Cast:
    """A layout's listed people, from whom each episode's walks are drawn."""

    def __init__(
        self,
        entries: Sequence[ListedPerson],
        shapes: Array,
        bounds: Bounds,
        radius: float,
        speed: Span,
    ) -> None:
        self._radius = radius
        parts = []
        for number, entry in enumerate(entries):
            try:
                parts.append(_walks_of(entry, number + 1, shapes, bounds, radius))
            except ValueError as error:
                raise ConfigError(f"scene.people[{number}]: {error}") from None
        self._walks = Walks.joined(parts)
        self._firsts = np.cumsum([0, *(entry.count for entry in entries)])
        self._spreads = np.array([entry.spread for entry in entries], float)
        self._speeds = np.array([ends_of(entry.speed or speed) for entry in entries], float)
        self._triggers = np.array([ends_of(entry.start_within or 0) for entry in entries], float)

    @property
    def points(self) -> Array:
        """Where each person starts, before any shift."""
        return self._walks.itineraries[:, 0]

    @property
    def corners(self) -> Array:
        """Every point of everyone's walk, before any shift."""
        itineraries, people = self._walks
        return np.vstack(
            [way[:places] for way, places in zip(itineraries, people["places"], strict=True)]
        )

    def draw(self, layout: Layout, seed: int, robot_radius: float) -> Walks:
        """Return the walks of an episode."""
        walks = Walks(self._walks.itineraries.copy(), self._walks.people.copy())
        crowded_out = _vary(
            seed=seed,
            itineraries=walks.itineraries,
            people=walks.people,
            firsts=self._firsts,
            spreads=self._spreads,
            speeds=self._speeds,
            triggers=self._triggers,
            shapes=layout.shapes,
            robot=layout.start,
            robot_radius=robot_radius,
            radius=self._radius,
        )
        if crowded_out >= 0:
            raise ConfigError(
                f"scene.people[{crowded_out}] would start on someone else. Move the first point of "
                "their path."
            )
        return walks


def _walks_of(
    entry: ListedPerson, group: int, shapes: Array, bounds: Bounds, radius: float
) -> Walks:
    """Return the walks of one entry's people, before an episode varies them."""
    left, bottom, right, top = bounds
    for x, y in entry.path:
        if not (left <= x <= right and bottom <= y <= top):
            raise ValueError(f"({x:g}, {y:g}) lies beyond scene.bounds. Move it, or widen those.")
        if least_distance(shapes, float(x), float(y)) < SQUEEZED * radius:
            raise ValueError(f"a person has no room at ({x:g}, {y:g}). Move it off the wall.")
    route = _routed(entry.path, shapes, bounds, radius)
    people = new_people(entry.count, len(route))
    people["goes_back"] = entry.goes_back
    people["is_routed"] = True
    people["group"] = group
    if entry.yields is not None:
        people["yields"] = entry.yields
    return Walks(_in_formation(route, entry.count, shapes, radius), people)


def _routed(
    path: Sequence[tuple[float, float]], shapes: Array, bounds: Bounds, radius: float
) -> Array:
    """Return the path with no point repeated, and with corners added where a wall is in the way."""
    corners = [np.array(path[0], float)]
    for start, end in pairwise(np.array(path, float)):
        if not _is_walkable(shapes, np.array([start, end]), SQUEEZED * radius):
            route = Grid.of(shapes, bounds, radius, grid_cell(bounds, radius)).route(start, end)
            if route is None:
                raise ValueError(
                    f"a person cannot get from ({start[0]:g}, {start[1]:g}) to "
                    f"({end[0]:g}, {end[1]:g}). Move one of them, or widen the gaps."
                )
            widen(shapes, route, SQUEEZED * radius, 2 * radius)
            corners += list(route[1:-1])
        corners.append(end)
    points: Array = np.array(corners)
    is_new = np.append(True, np.diff(points, axis=0).any(axis=1))
    return np.compress(is_new, points, axis=0)


def grid_cell(bounds: Bounds, radius: float) -> float:
    """Return the size of a cell on which to find a person's way."""
    left, bottom, right, top = bounds
    return min(max(radius / 3, max(right - left, top - bottom) / 1000), radius)


def _in_formation(route: Array, count: int, shapes: Array, radius: float) -> Array:
    """Return an itinerary for each of a group: in a ring if they stand, or abreast if they walk.

    Where they do not fit abreast, they form as many rows as it takes.
    """
    if count == 1:
        return route[None]
    apart = 2 * radius + SHOULDER_ROOM
    for offsets in _formations(route, count, apart):
        itineraries = route + offsets
        if all(_has_room_beside(shapes, route[0], start, radius) for start in itineraries[:, 0]):
            for itinerary in itineraries:
                _fall_in_at_doors(itinerary, route, shapes, radius)
            return itineraries
    raise ValueError(f"{count} people have no room at the start of their path. Lower count.")


def _fall_in_at_doors(itinerary: Array, route: Array, shapes: Array, radius: float) -> None:
    """Move each leg that a wall blocks onto the group's route. The start stays where it is."""
    for k in range(1, len(route)):
        if not _is_walkable(shapes, itinerary[k - 1 : k + 1], SQUEEZED * radius):
            leg = slice(max(k - 1, 1), k + 1)
            itinerary[leg] = route[leg]


def _formations(route: Array, count: int, apart: float) -> Iterator[Array]:
    """Yield offsets from the route, of shape (people, places, 2), the most natural first."""
    members = np.arange(count)
    if len(route) == 1:
        ring = apart / 2 / math.sin(math.pi / count) * np.exp(2j * np.pi * members / count)
        for turn in (1j, 1):
            yield _as_points(turn * ring[:, None])
        return
    legs = np.diff(route @ [1, 1j])
    legs /= abs(legs)
    summed = np.append(legs[0], legs) + np.append(legs, legs[-1])  # at a corner, of two legs
    headings = np.exp(1j * np.angle(summed))
    for width in range(count, 0, -1):
        row, column = divmod(members, width)
        for column_on_path in ((width - 1) / 2, 0, width - 1):
            for along in (-row, row):
                slots = along + 1j * (column - column_on_path)
                yield _as_points(apart * slots[:, None] * headings)


def _as_points(vectors: Array) -> Array:
    return np.stack([vectors.real, vectors.imag], axis=-1)


@compiled
def _is_walkable(shapes: Array, corners: Array, margin: float) -> bool:
    """Return whether every leg between these corners keeps `margin` from the shapes."""
    for k in range(len(corners) - 1):
        start = corners[k, 0], corners[k, 1]
        if not is_clear(shapes, start, (corners[k + 1, 0], corners[k + 1, 1]), margin):
            return False
    return True


@compiled
def _has_room_beside(shapes: Array, point: Array, spot: Array, radius: float) -> bool:
    """Return whether someone has room at a spot, and no wall parts it from that point."""
    has_room = least_distance(shapes, spot[0], spot[1]) >= radius
    return has_room and is_clear(shapes, (point[0], point[1]), (spot[0], spot[1]), 0.0)


@compiled
def _vary(
    seed: int,
    itineraries: Array,
    people: Array,
    firsts: Array,
    spreads: Array,
    speeds: Array,
    triggers: Array,
    shapes: Array,
    robot: Array,
    robot_radius: float,
    radius: float,
) -> int:
    """Draw each entry's speed, trigger and shift. Return an entry that has no room, or else -1."""
    np.random.seed(seed)
    for entry in range(len(spreads)):
        first, last = firsts[entry], firsts[entry + 1]
        pace = np.random.uniform(speeds[entry, 0], speeds[entry, 1])
        start_within = np.random.uniform(triggers[entry, 0], triggers[entry, 1])
        for person in people[first:last]:
            person.pace = pace
            person.start_within = start_within
        shift = np.zeros(2)
        for attempt in range(TRIES):
            shrinkage = min(2 - 2 * attempt / TRIES, 1)  # 1 for half the tries, then falling to 0
            size = spreads[entry] * math.sqrt(np.random.random()) * shrinkage
            bearing = np.random.uniform(-math.pi, math.pi)
            drawn = size * np.array([math.cos(bearing), math.sin(bearing)])
            if _fits(itineraries, people, first, last, drawn, shapes, robot, robot_radius, radius):
                shift = drawn
                break
        itineraries[first:last] += shift
        for me in range(first, last):
            x, y = itineraries[me, 0, 0], itineraries[me, 0, 1]
            if not is_vacant(itineraries[:first, 0], x, y, SQUEEZED * radius):
                return entry
    return -1


@compiled
def _fits(
    itineraries: Array,
    people: Array,
    first: int,
    last: int,
    shift: Array,
    shapes: Array,
    robot: Array,
    robot_radius: float,
    radius: float,
) -> bool:
    """Return whether the people from `first` to `last` have room for their walks, if so shifted."""
    for me in range(first, last):
        corners = itineraries[me, : people[me].places] + shift
        x, y = corners[0]
        has_room = (
            math.hypot(x - robot[0], y - robot[1]) > robot_radius + radius
            and is_vacant(itineraries[:first, 0], x, y, radius)
            and is_vacant(itineraries[last:, 0], x, y, radius)
            and _has_room_beside(shapes, itineraries[me, 0], corners[0], radius)
            and _is_walkable(shapes, corners, SQUEEZED * radius)
        )
        if not has_room:
            return False
    return True
