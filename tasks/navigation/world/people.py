"""A person, and how they follow their itinerary. A pedestrian model avoids what is in the way."""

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
PASSED = 0.6  # metres from a place at which someone makes for the next
REACHED = 0.2  # metres from a place at which they are on it
PATIENCE = (1.5, 3.5)  # seconds without progress, after which someone gives way
HESITATION = 0.5  # seconds without progress, after which they try something else
SCENE_DECIDES = -1.0  # in `yields`
GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly over [0, 1)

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
        ("vantage", float, 2),  # where they last had that place in view
        ("is_lost", bool),  # they were pushed behind a wall, and go back to the vantage
        ("stalls", int),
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
def wished_direction(
    person: Person, itinerary: Array, fixed: Array, here: Point, robot: Point, dt: float
) -> Point:
    """Return the unit vector toward a person's next place, and move that place on if it is time."""
    x, y = here
    if person.start_within > 0 and math.hypot(x - robot[0], y - robot[1]) <= person.start_within:
        person.start_within = 0.0
    if not is_walking(person):
        return 0.0, 0.0
    place = itinerary[person.place, 0], itinerary[person.place, 1]
    wish_x, wish_y, to_go = unit(place[0] - x, place[1] - y)
    if not person.is_routed:
        if to_go < PASSED:
            _pass_place(person, place)
        return wish_x, wish_y
    _note_progress(person, fixed, here, place, to_go, dt)
    if person.is_lost:
        wish_x, wish_y, _ = unit(person.vantage[0] - x, person.vantage[1] - y)
    _follow_route(person, itinerary, fixed, here, to_go, dt)
    return wish_x, wish_y


@inlined
def _note_progress(
    person: Person, fixed: Array, here: Point, place: Point, to_go: float, dt: float
) -> None:
    """Count how long someone has got no nearer to their place, and notice if a wall hides it."""
    if to_go < person.nearest - person.pace / 4:
        person.nearest = to_go
        person.stalled = 0.0
        if is_clear(fixed, here, place, 0.0):
            person.vantage[0], person.vantage[1] = here
    person.stalled += dt
    if person.is_lost or person.stalled > HESITATION:
        is_back = math.hypot(person.vantage[0] - here[0], person.vantage[1] - here[1]) < REACHED
        was_lost = person.is_lost
        person.is_lost = not (is_back or is_clear(fixed, here, place, 0.0))
        if was_lost and not person.is_lost:
            person.nearest = 1e9


@inlined
def _follow_route(
    person: Person, itinerary: Array, fixed: Array, here: Point, to_go: float, dt: float
) -> None:
    """Pass a corner once the next is in plain view, stop at the end, and give way if stuck."""
    place = itinerary[person.place, 0], itinerary[person.place, 1]
    is_the_end = not person.goes_back and person.place == person.places - 1
    is_on_it = to_go < max(REACHED, person.pace * dt)
    patience = 3 * person.patience if person.is_lost else person.patience
    is_stuck = person.stalled > patience
    # Someone else, or the robot, may be standing on it.
    is_near_enough = to_go < PASSED or (is_stuck and to_go < 3 * PASSED and not person.is_lost)

    if is_the_end and (is_on_it or (is_stuck and is_near_enough)):
        person.has_arrived = True
    elif not is_the_end and (
        is_on_it or (is_near_enough and _sees_next_place(person, itinerary, fixed, here))
    ):
        _pass_place(person, place)
    elif person.retreat > 0:
        person.retreat -= dt
        if person.retreat <= 0:
            _turn_round(person)
    elif is_stuck:
        # Longer each time, so that even a long narrow corridor is cleared in the end.
        person.retreat = person.patience * (1 + person.stalls % 4)
        person.stalls += 1
        _turn_round(person)


@inlined
def _sees_next_place(person: Person, itinerary: Array, fixed: Array, here: Point) -> bool:
    """Return whether someone could walk straight to the place after their current one."""
    following = person.place + person.direction
    if not 0 <= following < person.places:
        following = person.place - person.direction
    there = itinerary[following, 0], itinerary[following, 1]
    return is_clear(fixed, here, there, SQUEEZED * person.radius)


@inlined
def patience_of(number: int) -> float:
    """Return the patience of the person with that number. Of any two, one gives way first."""
    return PATIENCE[0] + (GOLDEN * number) % 1 * (PATIENCE[1] - PATIENCE[0])


@inlined
def _pass_place(person: Person, place: Point) -> None:
    """Send someone on to their next place, or back from the end of their itinerary."""
    if not 0 <= person.place + person.direction < person.places:
        person.direction = -person.direction
        person.retreat = 0.0
    person.place += person.direction
    person.nearest = 1e9
    person.vantage[0], person.vantage[1] = place


@inlined
def _turn_round(person: Person) -> None:
    """Send someone back toward the place that they came from."""
    person.direction = -person.direction
    person.place += person.direction
    person.nearest = 1e9


@inlined
def take_stride(
    person: Person, shapes: Array, me: int, velocity: Point, wish: Point, dt: float
) -> None:
    """Move person `me` at that velocity, and count the time that they lose by it."""
    shapes[me, X] += velocity[0] * dt
    shapes[me, Y] += velocity[1] * dt
    headway = (velocity[0] * wish[0] + velocity[1] * wish[1]) / person.pace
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
