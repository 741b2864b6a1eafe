"""A person's record, and what any pedestrian model needs to move them."""

import math
from typing import Any

import numpy as np

from navsim import Array

from ..geometry.compiled import inlined
from ..geometry.shapes import (
    COS,
    HALF_LENGTH,
    HALF_WIDTH,
    RADIUS,
    SIN,
    X,
    Y,
    least_distance,
    to_frame,
)
from ..geometry.sight import Point, is_clear

SQUEEZED = 0.8  # of their radius: the nearest that anyone's centre comes to a wall, or to a person
SCENE_DECIDES = -1.0  # in `yields`

PERSON = np.dtype(
    [
        # What a scene says of them.
        ("radius", float),
        ("pace", float),  # m/s
        ("places", int),  # in their itinerary. With one, they stand
        ("goes_back", bool),  # from the last place, and so walks to and fro
        ("is_routed", bool),  # their places are the corners of a route, which must not be cut
        ("start_within", float),  # they stand until the robot is so near. With 0, they do not
        ("group", int),  # those who walk together share a number. 0 is none
        ("yields", float),  # the chance that they avoid the robot. In an episode it is 0 or 1
        ("orca_horizon", float),  # seconds, or 0 if they follow the steering model
        ("orca_margin", float),
        # Where they have got to.
        ("place", int),  # the one that they make for
        ("direction", int),  # 1 onward, and -1 back
        ("has_arrived", bool),
        ("nearest", float),  # the least distance to that place so far
        ("stalled", float),  # seconds since that last fell
        ("bearing", float, 2),  # the unit vector toward it
        ("has_looked", bool),  # for a way round, since they stalled
        ("is_detouring", bool),
        ("detour", float, 2),  # the point by which they go
        ("attempts", int),  # to get unstuck, so that each differs from the last
        ("patience", float),  # seconds that they will wait
        ("retreat", float),  # seconds for which they still walk back
        ("time_lost", float),  # against walking straight from place to place
    ],
    align=True,
)
Person = Any  # one record of that type


def new_people(count: int, places: int) -> Array:
    """Return the records of people who walk to and fro, and of whom the scene decides the rest."""
    people = np.zeros(count, PERSON)
    people["places"] = places
    people["goes_back"] = True
    people["yields"] = SCENE_DECIDES
    return people


@inlined
def is_walking(person: Person) -> bool:
    return bool(person.pace > 0 and not person.has_arrived and person.start_within == 0)


@inlined
def take_stride(person: Person, shapes: Array, me: int, velocity: Point, dt: float) -> None:
    """Move person `me` at that velocity, and count the time that they lose by it."""
    shapes[me, X] += velocity[0] * dt
    shapes[me, Y] += velocity[1] * dt
    headway = (velocity[0] * person.bearing[0] + velocity[1] * person.bearing[1]) / person.pace
    if person.retreat > 0:  # they wish to go back, so headway is ground lost
        person.time_lost += dt * (1 + headway)
    else:
        person.time_lost += dt * (1 - headway)


@inlined
def meets_wall(fixed: Array, start: Point, end: Point, radius: float) -> bool:
    """Return whether a stride would squeeze someone into what stands still, or take them through.

    Someone who starts too near it may still move away.
    """
    margin = min(SQUEEZED * radius, 0.99 * least_distance(fixed, start[0], start[1]))
    return margin > 0 and not is_clear(fixed, start, end, margin)


@inlined
def meets_person(shapes: Array, people: int, me: int, end: Point) -> bool:
    """Return whether a stride would squeeze person `me` into one of the others, or through them."""
    start = shapes[me, X], shapes[me, Y]
    _, _, stride = unit(end[0] - start[0], end[1] - start[1])
    for other in range(people):
        _, _, apart = unit(shapes[other, X] - start[0], shapes[other, Y] - start[1])
        least = min(SQUEEZED * (shapes[me, RADIUS] + shapes[other, RADIUS]), 0.999 * apart)
        if other == me or apart - stride > least:
            continue
        if not is_clear(shapes[other : other + 1], start, end, least - shapes[other, RADIUS]):
            return True
    return False


@inlined
def unit(x: float, y: float) -> tuple[float, float, float]:
    """Return a vector's direction, and its length."""
    length = math.sqrt(x * x + y * y)
    return x / (length + 1e-9), y / (length + 1e-9), length


@inlined
def away_from(shapes: Array, i: int, x: float, y: float) -> tuple[float, float, float]:
    """Return the direction from shape `i` to a point, and the distance."""
    cos, sin = shapes[i, COS], shapes[i, SIN]
    length = shapes[i, HALF_LENGTH]
    width = shapes[i, HALF_WIDTH]
    u, v = to_frame(x - shapes[i, X], y - shapes[i, Y], cos, sin)
    u, v, apart = unit(u - min(max(u, -length), length), v - min(max(v, -width), width))
    out_x, out_y = to_frame(u, v, cos, -sin)
    return out_x, out_y, apart - shapes[i, RADIUS]
