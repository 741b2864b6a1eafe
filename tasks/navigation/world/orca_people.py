"""The pedestrian model `orca`: all choose at once, and each takes half of every avoidance.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

import numpy as np

from navsim import Array

from ..geometry.compiled import compiled, inlined
from ..geometry.orca import avoiding, dot, nearest_allowed
from ..geometry.shapes import X, Y
from ..geometry.sight import is_hidden
from .people import (
    Person,
    away_from,
    is_walking,
    meets_person,
    meets_wall,
    take_stride,
)
from .wayfinding import HESITATION, wished_direction

NEIGHBOURHOOD = 10.0  # metres within which someone is avoided
WALL_HORIZON = 0.5  # seconds
# ORCA stops two who meet exactly head-on. So one who hesitates bears so far to the right.
SIDESTEP = complex(np.exp(-0.3j))


@compiled
def avoid_reciprocally(
    envs: Array,
    people: Array,
    itineraries: Array,
    velocity: Array,
    shapes: Array,
    counts: Array,
    pose: Array,
    robot_velocity: Array,
    robot_radius: float,
    dt: float,
) -> None:
    """Move the people of these environments, for one step."""
    size = people.shape[1]
    normals = np.empty(shapes.shape[1] + 1, np.complex128)
    bounds = np.empty(shapes.shape[1] + 1)
    wishes = np.empty(size, np.complex128)
    chosen = np.empty(size, np.complex128)
    for env in envs:
        around = shapes[env, : counts[env]]
        fixed = around[size:]
        robot = pose[env, 0], pose[env, 1]
        for me in range(size):
            wish = wished_direction(people[env], me, itineraries[env, me], around, robot, dt)
            wishes[me] = complex(wish[0], wish[1])

        for me in range(size):
            person = people[env, me]
            chosen[me] = 0j
            if not is_walking(person):
                continue
            position = complex(around[me, X], around[me, Y])
            current = complex(velocity[env, me, 0], velocity[env, me, 1])
            wall_count = _constrain_by_walls(person, position, fixed, dt, normals, bounds)
            count = wall_count
            for other in range(size):
                other_position = complex(around[other, X], around[other, Y])
                if other != me and _heeds(person, position, other_position, fixed):
                    normals[count], bounds[count] = _avoiding_person(
                        person,
                        people[env, other],
                        other_position - position,
                        current,
                        velocity[env, other],
                        dt,
                    )
                    count += 1
            robot_position = complex(robot[0], robot[1])
            if person.yields and _heeds(person, position, robot_position, fixed):
                normals[count], bounds[count] = avoiding(
                    robot_position - position,
                    current,
                    complex(robot_velocity[env, 0], robot_velocity[env, 1]),
                    person.radius + robot_radius + 2 * person.orca_margin,
                    person.orca_horizon,
                    dt,
                    0.5,
                )
                count += 1
            preferred = person.pace * wishes[me]
            if person.stalled > HESITATION:
                preferred *= SIDESTEP
            chosen[me] = nearest_allowed(
                preferred, person.pace, normals[:count], bounds[:count], wall_count
            )

        for me in range(size):
            velocity[env, me] = _move(people[env], me, around, chosen[me], dt)


@inlined
def _constrain_by_walls(
    person: Person, position: complex, fixed: Array, dt: float, normals: Array, bounds: Array
) -> int:
    """Write a constraint for each shape that someone could soon reach, and return their number."""
    horizon = max(WALL_HORIZON, dt)
    count = 0
    for i in range(len(fixed)):
        out_x, out_y, apart = away_from(fixed, i, position.real, position.imag)
        room = max(apart - person.radius, 0.0)
        if room < person.pace * horizon:
            normals[count] = complex(out_x, out_y)
            bounds[count] = -room / horizon
            count += 1
    return count


@inlined
def _heeds(person: Person, position: complex, theirs: complex, fixed: Array) -> bool:
    """Return whether someone at `theirs` is near enough to avoid, and in sight."""
    if dot(theirs - position, theirs - position) > NEIGHBOURHOOD**2:
        return False
    if not len(fixed):
        return True
    here = position.real, position.imag
    there = theirs.real, theirs.imag
    return not is_hidden(fixed, here, there, person.radius / 2, person.radius / 2)


@inlined
def _avoiding_person(
    person: Person,
    other: Person,
    offset: complex,
    current: complex,
    other_velocity: Array,
    dt: float,
) -> tuple[complex, float]:
    """Return the ORCA constraint by which one person avoids another, as a normal and a bound."""
    is_companion = person.group > 0 and person.group == other.group
    margins = 0.0 if is_companion else 2 * person.orca_margin
    responsibility = 0.5 if is_walking(other) else 1.0
    return avoiding(
        offset,
        current,
        complex(other_velocity[0], other_velocity[1]),
        person.radius + other.radius + margins,
        person.orca_horizon,
        dt,
        responsibility,
    )


@inlined
def _move(people: Array, me: int, shapes: Array, chosen: complex, dt: float) -> tuple[float, float]:
    """Move person `me`, unless a crush has left them no safe velocity. Return the one taken."""
    person = people[me]
    if not is_walking(person):
        return 0.0, 0.0
    here = shapes[me, X], shapes[me, Y]
    end = here[0] + chosen.real * dt, here[1] + chosen.imag * dt
    velocity = chosen.real, chosen.imag
    fixed = shapes[len(people) :]
    if meets_wall(fixed, here, end, person.radius) or meets_person(shapes, len(people), me, end):
        velocity = 0.0, 0.0
    take_stride(person, shapes, me, velocity, dt)
    return velocity
