"""Where a person wishes to go: along their itinerary, round what blocks it, or back to give way."""

import math

from navsim import Array

from ..geometry.compiled import inlined
from ..geometry.shapes import X, Y, least_distance
from ..geometry.sight import Point, is_clear
from .people import SQUEEZED, Person, is_walking, unit

PASSED = 0.6  # metres from a place at which someone makes for the next
REACHED = 0.2  # metres from a place at which they are on it
HESITATION = 0.5  # seconds without progress, after which they look for a way round
PATIENCE = (1.5, 3.5)  # seconds without progress, after which they give way
# A way round goes by a point on one of these rings around them.
RINGS = (0.6, 1.2, 1.8, 2.6, 3.6)  # metres
DIRECTIONS = 24
# The room that they need, in their own radii.
PASSABLE = 0.75  # under SQUEEZED, so that someone who is squeezed against a wall can still leave
ROOMY = 1.1
STANDING_ROOM = 1.4
GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly over [0, 1)


@inlined
def patience_of(number: int) -> float:
    """Return the patience of the person with that number. Of any two, one gives way first."""
    return PATIENCE[0] + (GOLDEN * number) % 1 * (PATIENCE[1] - PATIENCE[0])


@inlined
def wished_direction(
    people: Array, me: int, itinerary: Array, shapes: Array, robot: Point, dt: float
) -> Point:
    """Return the unit vector along which person `me` would walk, and move their itinerary on."""
    person = people[me]
    x, y = shapes[me, X], shapes[me, Y]
    if person.start_within > 0 and math.hypot(x - robot[0], y - robot[1]) <= person.start_within:
        person.start_within = 0.0
    if not is_walking(person):
        return 0.0, 0.0
    place = _place(itinerary, person.place)
    wish_x, wish_y, to_go = unit(place[0] - x, place[1] - y)
    person.bearing[0], person.bearing[1] = wish_x, wish_y
    if not person.is_routed:
        if to_go < PASSED:
            _pass_place(person)
        return wish_x, wish_y

    if to_go < person.nearest - person.pace / 4:
        person.nearest = to_go
        person.stalled = 0.0
        person.has_looked = False
    person.stalled += dt
    _go_round(people, me, shapes, place, dt)
    if person.is_detouring:
        wish_x, wish_y, _ = unit(person.detour[0] - x, person.detour[1] - y)
    _follow_route(person, itinerary, shapes[len(people) :], (x, y), to_go, dt)
    return wish_x, wish_y


@inlined
def _follow_route(
    person: Person, itinerary: Array, fixed: Array, here: Point, to_go: float, dt: float
) -> None:
    """Pass a corner once the next is in plain view, stop at the end, and give way if stuck."""
    patience = 3 * person.patience if person.is_detouring else person.patience
    is_stuck = person.stalled > patience
    is_the_end = not person.goes_back and person.place == person.places - 1
    if _has_reached(person, itinerary, fixed, here, to_go, is_stuck, dt):
        if is_the_end:
            person.has_arrived = True
        else:
            _pass_place(person)
    elif person.retreat > 0:
        person.retreat -= dt
        if person.retreat <= 0:
            _turn_round(person)
    elif is_stuck:
        # Longer each time, so that even a long narrow corridor is cleared in the end.
        person.retreat = person.patience * (1 + person.attempts % 4)
        person.attempts += 1
        _turn_round(person)


@inlined
def _has_reached(
    person: Person,
    itinerary: Array,
    fixed: Array,
    here: Point,
    to_go: float,
    is_stuck: bool,
    dt: float,
) -> bool:
    """Return whether someone has come as near to their place as they need to, or can."""
    if to_go < max(REACHED, person.pace * dt):
        return True
    if person.stalled > HESITATION:
        x, y = _place(itinerary, person.place)
        if least_distance(fixed, x, y) < SQUEEZED * person.radius:  # an obstacle stands on it
            return True
    is_taken = is_stuck and to_go < 3 * PASSED  # by someone else, or by the robot
    following = person.place + person.direction
    if not 0 <= following < person.places:
        return is_taken and is_clear(fixed, here, _place(itinerary, person.place), 0.0)
    if to_go >= PASSED and not is_taken:
        return False
    return is_clear(fixed, here, _place(itinerary, following), SQUEEZED * person.radius)


@inlined
def _go_round(people: Array, me: int, shapes: Array, place: Point, dt: float) -> None:
    """Begin a detour if something that stands still has stalled person `me`, or end theirs."""
    person = people[me]
    here = shapes[me, X], shapes[me, Y]
    if person.is_detouring:
        _, _, to_go = unit(person.detour[0] - here[0], person.detour[1] - here[1])
        if to_go < max(REACHED, person.pace * dt):
            _start_afresh(person)
    elif person.stalled > HESITATION and not person.has_looked:
        person.has_looked = True
        if not _is_open(people, me, shapes, here, place, PASSABLE * person.radius):
            _choose_detour(people, me, shapes, place)


@inlined
def _choose_detour(people: Array, me: int, shapes: Array, place: Point) -> None:
    """Choose the point by which the way to the place is shortest.

    Someone who was pushed behind a wall may find none. They go to another spot, and look again.
    """
    person = people[me]
    here = shapes[me, X], shapes[me, Y]
    is_lost = not is_clear(shapes[len(people) :], here, place, 0.0)
    person.attempts += 1
    least = 1e9
    for ring in RINGS:
        for direction in range(DIRECTIONS):
            angle = math.tau * (direction + GOLDEN * person.attempts) / DIRECTIONS
            point = here[0] + ring * math.cos(angle), here[1] + ring * math.sin(angle)
            length = ring + math.hypot(place[0] - point[0], place[1] - point[1])
            if length >= least:
                continue
            if not _is_open(people, me, shapes, point, place, ROOMY * person.radius):
                if not is_lost:
                    continue
                # Any way round beats these spots, of which each attempt prefers another.
                length = 1000 + GOLDEN * (direction + 7 * ring) * person.attempts % 1
            has_room = _is_open(people, me, shapes, point, point, STANDING_ROOM * person.radius)
            is_in_reach = _is_open(people, me, shapes, here, point, PASSABLE * person.radius)
            if length < least and has_room and is_in_reach:
                least = length
                person.detour[0], person.detour[1] = point
                person.is_detouring = True


@inlined
def _is_open(people: Array, me: int, shapes: Array, start: Point, end: Point, room: float) -> bool:
    """Return whether a line keeps `room` from the walls, the obstacles and those who stand."""
    for other in range(len(people)):
        stands = other != me and not is_walking(people[other])
        if stands and not is_clear(shapes[other : other + 1], start, end, room):
            return False
    return is_clear(shapes[len(people) :], start, end, room)


@inlined
def _pass_place(person: Person) -> None:
    """Send someone on to their next place, or back from the end of their itinerary."""
    if not 0 <= person.place + person.direction < person.places:
        person.direction = -person.direction
        person.retreat = 0.0
    person.place += person.direction
    _start_afresh(person)


@inlined
def _turn_round(person: Person) -> None:
    """Send someone back toward the place that they came from."""
    person.direction = -person.direction
    person.place += person.direction
    _start_afresh(person)


@inlined
def _start_afresh(person: Person) -> None:
    person.nearest = 1e9
    person.is_detouring = False


@inlined
def _place(itinerary: Array, index: int) -> Point:
    return itinerary[index, 0], itinerary[index, 1]
