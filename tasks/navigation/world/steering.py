"""The pedestrian model `steering`: each keeps their pace, and veers from what is near.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

import math

import numpy as np

from navsim import Array

from ..geometry.compiled import compiled, inlined
from ..geometry.shapes import X, Y, upright_halves
from ..geometry.sight import Point, is_hidden
from .people import (
    Person,
    away_from,
    is_walking,
    meets_person,
    meets_wall,
    take_stride,
    unit,
)
from .wayfinding import wished_direction

# Metres from which someone begins to veer away.
WALL_BERTH = 0.4
PERSON_BERTH = 1.0
COMPANION_BERTH = 0.1
AGILITY = 0.4  # seconds to settle on a new heading
SIDESTEPS = np.exp(1j * np.radians([0, -45, 45, -90, 90, -135, 135, 180]))
BRUSH = 0.05  # metres from the robot within which one who yields would rather stop


@compiled
def steer(
    envs: Array,
    people: Array,
    itineraries: Array,
    velocity: Array,
    shapes: Array,
    counts: Array,
    pose: Array,
    robot_radius: float,
    dt: float,
) -> None:
    """Move the people of these environments one after another, for one step."""
    size = people.shape[1]
    listed = np.empty(shapes.shape[1], np.int64)
    extents = np.empty((4, shapes.shape[1]))
    for env in envs:
        around = shapes[env, : counts[env]]
        robot = pose[env, 0], pose[env, 1]
        for other in range(len(around)):
            _enclose(around, other, PERSON_BERTH if other < size else WALL_BERTH, extents)
        for me in range(size):
            person = people[env, me]
            here = around[me, X], around[me, Y]
            wish = wished_direction(people[env], me, itineraries[env, me], around, robot, dt)
            if not is_walking(person):
                velocity[env, me] = 0.0
                continue
            count_near = _list_near(extents, len(around), here, person.radius, listed)
            near = listed[:count_near]
            current = velocity[env, me, 0], velocity[env, me, 1]
            chosen = _choose_velocity(
                people[env], me, around, near, wish, current, robot, robot_radius, dt
            )
            velocity[env, me] = chosen
            take_stride(person, around, me, chosen, dt)
            _enclose(around, me, PERSON_BERTH, extents)


@inlined
def _choose_velocity(
    people: Array,
    me: int,
    shapes: Array,
    near: Array,
    wish: Point,
    current: Point,
    robot: Point,
    robot_radius: float,
    dt: float,
) -> Point:
    """Return the velocity of person `me`, who has the shapes `near` around them."""
    person = people[me]
    fixed = shapes[len(people) :]
    x, y = shapes[me, X], shapes[me, Y]
    here = x, y
    heading = wish
    tightest = 0.0, 0.0, 1e9  # the way out from the nearest thing, and the room to it
    wall_room = WALL_BERTH
    person_room = PERSON_BERTH
    for other in near:
        if other == me:
            continue
        out_x, out_y, room = away_from(shapes, other, x, y)
        room -= person.radius
        if other >= len(people):
            berth = WALL_BERTH
            wall_room = min(wall_room, room)
        else:
            is_companion = person.group > 0 and person.group == people[other].group
            berth = COMPANION_BERTH if is_companion else PERSON_BERTH
            person_room = min(person_room, room)
            there = shapes[other, X], shapes[other, Y]
            if room < berth and not _sees(person, here, there, fixed):
                continue
        if room < berth:
            heading = _veered(heading, wish, (out_x, out_y), room, berth)
            if room < tightest[2]:
                tightest = out_x, out_y, room
    if person.yields:
        out_x, out_y, apart = unit(x - robot[0], y - robot[1])
        room = apart - robot_radius - person.radius
        if room < PERSON_BERTH and _sees(person, here, robot, fixed):
            heading = _veered(heading, wish, (out_x, out_y), room, PERSON_BERTH)
            if room < tightest[2]:
                tightest = out_x, out_y, room

    velocity = _settled(person, heading, current, tightest, dt)
    reach = 2 * person.pace * dt
    # One with a route tries a step to either side, and then back, before they stop.
    for turn in SIDESTEPS:
        turned = complex(velocity[0], velocity[1]) * turn
        end = x + turned.real * dt, y + turned.imag * dt
        is_blocked = (
            (person.yields and _brushes(here, end, robot, robot_radius + person.radius))
            or (wall_room < reach and meets_wall(fixed, here, end, person.radius))
            or (person_room < reach and meets_person(shapes, len(people), me, end))
        )
        if not is_blocked:
            return turned.real, turned.imag
        if not person.is_routed:
            break
    return 0.0, 0.0


@inlined
def _sees(person: Person, here: Point, there: Point, fixed: Array) -> bool:
    """Return whether no wall or obstacle hides a point from a person."""
    return not is_hidden(fixed, here, there, person.radius / 2, person.radius / 2)


@inlined
def _veered(heading: Point, wish: Point, out: Point, room: float, berth: float) -> Point:
    """Return the heading, pushed away from something that is `room` metres off."""
    push = 1.5 * (1 - max(room, 0.0) / berth) ** 2
    # What lies ahead is passed on its nearer side, or two would stand off.
    ahead = max(-(out[0] * wish[0] + out[1] * wish[1]), 0.0)
    side = ahead if out[0] * wish[1] - out[1] * wish[0] >= 0 else -ahead
    x = heading[0] + push * (out[0] - side * out[1])
    y = heading[1] + push * (out[1] + side * out[0])
    return x, y


@inlined
def _settled(
    person: Person, heading: Point, current: Point, tightest: tuple[float, float, float], dt: float
) -> Point:
    """Return a velocity that turns toward the heading, and slides along the nearest thing."""
    pace = person.pace
    blend = min(dt / AGILITY, 1.0)
    heading_x, heading_y, _ = unit(heading[0], heading[1])
    way_x, way_y, blended_speed = unit(
        current[0] * (1 - blend) + heading_x * pace * blend,
        current[1] * (1 - blend) + heading_y * pace * blend,
    )
    if person.is_routed:  # they slow down for a sharp turn, or they would overshoot a door
        pace = min(pace, blended_speed)
    out_x, out_y, room = tightest
    closing = -(way_x * out_x + way_y * out_y) * pace
    excess = min(max(closing - room / dt / 2, 0.0), pace)
    return way_x * pace + out_x * excess, way_y * pace + out_y * excess


@inlined
def _brushes(start: Point, end: Point, robot: Point, touching: float) -> bool:
    """Return whether a stride ends nearer to the robot, and all but touching it."""
    before = math.hypot(start[0] - robot[0], start[1] - robot[1])
    after = math.hypot(end[0] - robot[0], end[1] - robot[1])
    return after < min(before, touching + BRUSH)


@inlined
def _enclose(shapes: Array, i: int, berth: float, extents: Array) -> None:
    """Set column `i` to the centre and the halves of an upright box around that shape's berth."""
    wide, tall = upright_halves(shapes, i)
    extents[0, i], extents[1, i] = shapes[i, X], shapes[i, Y]
    extents[2, i], extents[3, i] = wide + berth, tall + berth


@inlined
def _list_near(extents: Array, count: int, centre: Point, radius: float, listed: Array) -> int:
    """List the boxes that a disc may touch, without a branch, and return their number."""
    x, y = centre
    near = 0
    for i in range(count):
        apart = max(abs(x - extents[0, i]) - extents[2, i], abs(y - extents[1, i]) - extents[3, i])
        listed[near] = i
        near += apart < radius
    return near
