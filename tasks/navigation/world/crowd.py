"""The people of a batch of environments."""

import math

import numpy as np

from navsim import Array

from ..geometry.compiled import compiled, inlined
from ..geometry.shapes import RADIUS, Outline, X, Y, gap
from ..geometry.sight import Point
from .layout import Layout
from .orca_people import avoid_reciprocally
from .people import PERSON, Person, is_walking, meets_person, meets_wall, unit
from .steering import steer
from .wayfinding import patience_of

TOUCHING = 0.005  # metres between the robot and someone who has walked into it
ABSENT = 500.0  # metres along each axis: beyond any scene, and any lidar
NOBODY = np.zeros(0, PERSON)


class Crowd:
    """Moves the first `size` shapes of every environment.

    Attributes:
        people: A record for each, of the type `PERSON`.
        velocity: How each moved in the last step.
    """

    def __init__(self, num_envs: int, size: int) -> None:
        self.size = size
        self.people = np.zeros((num_envs, size), PERSON)
        self.velocity = np.zeros((num_envs, size, 2))
        self._itineraries = np.zeros((num_envs, size, 2, 2))
        self._follows_orca = np.zeros(num_envs, bool)

    def reset(self, env: int, layout: Layout, shapes: Array) -> None:
        """Put the layout's people at their starts.

        Those whom the layout lacks stand still, far out of sight.
        """
        people = NOBODY
        if layout.people is not None and layout.itineraries is not None:
            people = layout.people
            count, places, _ = layout.itineraries.shape
            lacking = places - self._itineraries.shape[2]
            if lacking > 0:
                self._itineraries = np.pad(
                    self._itineraries, ((0, 0), (0, 0), (0, lacking), (0, 0))
                )
            self._itineraries[env, :count, :places] = layout.itineraries
        self._follows_orca[env] = _set_out(
            people, self.people[env], self._itineraries[env], self.velocity[env], shapes[env]
        )

    def step(
        self,
        envs: Array,
        shapes: Array,
        counts: Array,
        pose: Array,
        robot_velocity: Array,
        robot_radius: float,
        dt: float,
    ) -> None:
        """Move the people of these environments, whose robots have that pose and velocity."""
        follows_orca = self._follows_orca[envs]
        if not follows_orca.all():
            steer(
                envs=envs[~follows_orca],
                people=self.people,
                itineraries=self._itineraries,
                velocity=self.velocity,
                shapes=shapes,
                counts=counts,
                pose=pose,
                robot_radius=robot_radius,
                dt=dt,
            )
        if follows_orca.any():
            avoid_reciprocally(
                envs=envs[follows_orca],
                people=self.people,
                itineraries=self._itineraries,
                velocity=self.velocity,
                shapes=shapes,
                counts=counts,
                pose=pose,
                robot_velocity=robot_velocity,
                robot_radius=robot_radius,
                dt=dt,
            )

    def top_speeds(self) -> Array:
        """Return the speed of the quickest person in each environment."""
        return _top_speeds(self.velocity)

    def keep_off(
        self, shapes: Array, counts: Array, pose: Array, outline: Outline, dt: float
    ) -> Array:
        """Move anyone who has walked into a robot back out. Return flags for the robots so hit."""
        return _keep_off(self.people, shapes, counts, self.velocity * dt, pose, outline)


@compiled
def _keep_off(
    people: Array, shapes: Array, counts: Array, strides: Array, pose: Array, outline: Outline
) -> Array:
    """Push people out of each robot's outline, and flag the robots that they had walked into."""
    size = strides.shape[1]
    hit = np.zeros(len(pose), np.bool_)
    for env in range(len(pose)):
        around = shapes[env]
        x, y, cos, sin = pose[env, 0], pose[env, 1], math.cos(pose[env, 2]), math.sin(pose[env, 2])
        for me in range(size):
            room = gap(around, me, x, y, cos, sin, outline)
            if room > 0:
                continue
            hit[env] = True
            came_from = around[me, X] - strides[env, me, 0], around[me, Y] - strides[env, me, 1]
            out = math.atan2(around[me, Y] - y, around[me, X] - x)
            while room < TOUCHING / 2:
                around[me, X] += (TOUCHING - room) * math.cos(out)
                around[me, Y] += (TOUCHING - room) * math.sin(out)
                room = gap(around, me, x, y, cos, sin, outline)
            pushed_to = around[me, X], around[me, Y]
            around[me, X], around[me, Y] = came_from
            fixed = around[size : counts[env]]
            is_walled_in = meets_wall(fixed, came_from, pushed_to, around[me, RADIUS])
            if not (is_walled_in or meets_person(around, size, me, pushed_to)):
                around[me, X], around[me, Y] = pushed_to
            stride = strides[env, me, 0], strides[env, me, 1]
            setback = (
                came_from[0] + stride[0] - around[me, X],
                came_from[1] + stride[1] - around[me, Y],
            )
            _count_setback(people[env, me], stride, setback)
    return hit


@inlined
def _count_setback(person: Person, stride: Point, setback: Point) -> None:
    """Count the time that someone loses by being pushed back against their stride."""
    if is_walking(person):
        way_x, way_y, _ = unit(stride[0], stride[1])
        person.time_lost += (setback[0] * way_x + setback[1] * way_y) / person.pace


@compiled
def _set_out(
    initial: Array, people: Array, itineraries: Array, velocity: Array, shapes: Array
) -> bool:
    """Start one environment's people from `initial`, and return whether they follow ORCA."""
    velocity[:] = 0
    for me in range(len(people)):
        if me >= len(initial):
            people[me].pace = 0
            people[me].time_lost = 0
            shapes[me, X] = shapes[me, Y] = ABSENT
            continue
        people[me] = initial[me]
        person = people[me]
        person.place = person.direction = 1
        person.nearest = 1e9
        person.patience = patience_of(me)
        person.has_arrived = person.places < 2
        x, y = itineraries[me, 0]
        shapes[me, X], shapes[me, Y], shapes[me, RADIUS] = x, y, person.radius
        if is_walking(person):
            way_x, way_y, _ = unit(itineraries[me, 1, 0] - x, itineraries[me, 1, 1] - y)
            velocity[me] = way_x * person.pace, way_y * person.pace
    return bool(len(initial) > 0 and initial[0].orca_horizon > 0)


@compiled
def _top_speeds(velocity: Array) -> Array:
    squares = np.zeros(len(velocity))
    for env in range(len(velocity)):
        for me in range(velocity.shape[1]):
            squares[env] = max(squares[env], velocity[env, me, 0] ** 2 + velocity[env, me, 1] ** 2)
    speeds: Array = np.sqrt(squares)
    return speeds
