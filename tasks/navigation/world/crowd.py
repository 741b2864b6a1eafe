"""Pedestrians, who walk between places and steer round what is in their way."""

import math

import numpy as np

from navsim import Array

from ..geometry.compiled import compiled, inlined
from ..geometry.shapes import (
    COS,
    HALF_LENGTH,
    HALF_WIDTH,
    RADIUS,
    SIN,
    Outline,
    X,
    Y,
    gap,
    least_distance,
    to_frame,
    upright_halves,
)
from ..geometry.sight import Point, is_clear, is_hidden
from .layout import Layout

WALL_BERTH, PERSON_BERTH = 0.4, 1.0  # metres from which they begin to steer away
AGILITY = 0.4  # seconds to settle on a new heading
TOUCHING = 0.005  # metres between the robot and someone who has walked into it
SQUEEZED = 0.8  # of their radius: the nearest that anyone's centre comes to a wall
ABSENT = 500.0  # metres along each axis: beyond any scene, and any lidar


class Crowd:
    """Moves the first `size` shapes of every environment."""

    def __init__(self, num_envs: int, size: int, radius: float, yields: bool) -> None:
        self.size = size
        self.radius = radius
        self._yields = yields
        self.velocity = np.zeros((num_envs, size, 2))
        self._paces = np.zeros((num_envs, size))
        self._legs = np.zeros((num_envs, size), np.int64)
        self._itineraries = np.zeros((num_envs, size, 2, 2))

    def reset(self, env: int, layout: Layout, shapes: Array) -> None:
        """Put the layout's people at their starts.

        Those whom the layout lacks stand still, far out of sight.
        """
        if layout.itineraries is None or layout.paces is None:  # a curriculum has yet to add any
            shapes[env, : self.size, :2] = ABSENT
            self._paces[env] = 0
            self.velocity[env] = 0
            return
        present, places, _ = layout.itineraries.shape
        if self._itineraries.shape[2] != places:
            self._itineraries = np.zeros((len(self._paces), self.size, places, 2))
        walks = self._itineraries[env]
        paces = self._paces[env]
        walks[:present], walks[present:] = layout.itineraries, ABSENT
        paces[:present], paces[present:] = layout.paces, 0
        self._legs[env] = 1
        shapes[env, : self.size, :2] = walks[:, 0]
        way = walks[:, 1] - walks[:, 0]
        self.velocity[env] = way * (paces / (np.hypot(*way.T) + 1e-9))[:, None]

    def step(
        self, envs: Array, shapes: Array, counts: Array, pose: Array, radius: float, dt: float
    ) -> Array:
        """Move the people, and return the longest stride that anyone took in each environment."""
        state = (self.velocity, self._paces, self._legs, self._itineraries)
        return _walk(envs, shapes, counts, *state, pose, radius if self._yields else 0.0, dt)

    def keep_off(
        self, shapes: Array, counts: Array, pose: Array, outline: Outline, dt: float
    ) -> Array:
        """Move anyone who has walked into a robot back out. Return flags for the robots so hit."""
        return _keep_off(shapes, counts, self.velocity * dt, pose, outline)


@compiled
def _keep_off(shapes: Array, counts: Array, strides: Array, pose: Array, outline: Outline) -> Array:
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
            if _meets_wall(around[size : counts[env]], came_from, pushed_to, around[me, RADIUS]):
                around[me, X], around[me, Y] = came_from
    return hit


@compiled
def _meets_wall(fixed: Array, start: Point, end: Point, radius: float) -> bool:
    """Return whether a stride would squeeze someone into what stands still, or take them through.

    Someone who starts too near it may still move away.
    """
    margin = min(SQUEEZED * radius, 0.99 * least_distance(fixed, start[0], start[1]))
    return margin > 0 and not is_clear(fixed, start, end, margin)


@compiled
def _walk(
    envs: Array,
    shapes: Array,
    counts: Array,
    velocity: Array,
    paces: Array,
    legs: Array,
    itineraries: Array,
    pose: Array,
    robot_radius: float,  # 0 where they are blind to the robot
    dt: float,
) -> Array:
    size = paces.shape[1]
    last = itineraries.shape[2] - 1
    strides = np.zeros(len(shapes))
    listed = np.empty(shapes.shape[1] + 1, np.int64)
    extents = np.empty((4, shapes.shape[1]))
    for env in envs:
        around = shapes[env]
        count = counts[env]
        fixed = around[size:count]
        for other in range(count):
            _enclose(around, other, PERSON_BERTH if other < size else WALL_BERTH, extents)
        for me in range(size):
            x = around[me, X]
            y = around[me, Y]
            my_radius = around[me, RADIUS]
            place = last - abs(legs[env, me] % (2 * last) - last)  # there and back again
            to_x, to_y = itineraries[env, me, place, 0] - x, itineraries[env, me, place, 1] - y
            wish_x, wish_y, to_go = _unit(to_x, to_y)
            legs[env, me] += to_go < 0.6
            steer_x, steer_y = wish_x, wish_y
            tight_x = 0.0
            tight_y = 0.0
            tightest = 1e9
            wall_room = WALL_BERTH
            near = _list_near(extents, count, x, y, my_radius, listed)
            listed[near] = count  # the robot
            for other in listed[: near + (robot_radius > 0)]:
                if other == count:
                    theirs = pose[env, 0], pose[env, 1]
                    out_x, out_y, room = _unit(x - theirs[0], y - theirs[1])
                    room -= robot_radius
                elif other != me:
                    theirs = around[other, X], around[other, Y]
                    out_x, out_y, room = _away_from(around, other, x, y)
                else:
                    continue
                room -= my_radius
                is_fixed = size <= other < count
                berth = WALL_BERTH if is_fixed else PERSON_BERTH
                if is_fixed:
                    wall_room = min(wall_room, room)
                if room < berth and (
                    is_fixed or not is_hidden(fixed, (x, y), theirs, my_radius / 2, my_radius / 2)
                ):
                    push = 1.5 * (1 - max(room, 0.0) / berth) ** 2
                    # What lies ahead is passed on its nearer side, or two would stand off.
                    ahead = max(-(out_x * wish_x + out_y * wish_y), 0.0)
                    side = ahead if out_x * wish_y - out_y * wish_x >= 0 else -ahead
                    steer_x += push * (out_x - side * out_y)
                    steer_y += push * (out_y + side * out_x)
                    if room < tightest:
                        tight_x = out_x
                        tight_y = out_y
                        tightest = room
            blend = min(dt / AGILITY, 1.0)
            pace = paces[env, me]
            steer_x, steer_y, _ = _unit(steer_x, steer_y)
            way_x, way_y, _ = _unit(
                velocity[env, me, 0] * (1 - blend) + steer_x * pace * blend,
                velocity[env, me, 1] * (1 - blend) + steer_y * pace * blend,
            )
            # Slide along the nearest thing rather than step into it.
            excess = max(-(way_x * tight_x + way_y * tight_y) * pace - tightest / dt / 2, 0.0)
            excess = min(excess, pace)
            velocity[env, me, 0] = way_x * pace + tight_x * excess
            velocity[env, me, 1] = way_y * pace + tight_y * excess
            if robot_radius > 0:  # one who yields would rather stop than brush past
                dx, dy = x - pose[env, 0], y - pose[env, 1]
                then = math.hypot(dx + velocity[env, me, 0] * dt, dy + velocity[env, me, 1] * dt)
                if then < min(math.hypot(dx, dy), robot_radius + my_radius + 0.05):
                    velocity[env, me] = 0.0
            stride_end = x + velocity[env, me, 0] * dt, y + velocity[env, me, 1] * dt
            if wall_room < 2 * pace * dt and _meets_wall(fixed, (x, y), stride_end, my_radius):
                velocity[env, me] = 0.0
            around[me, X] += velocity[env, me, 0] * dt
            around[me, Y] += velocity[env, me, 1] * dt
            _enclose(around, me, PERSON_BERTH, extents)
            speed = _unit(velocity[env, me, 0], velocity[env, me, 1])[2]
            strides[env] = max(strides[env], speed * dt)
    return strides


@inlined
def _enclose(shapes: Array, i: int, berth: float, extents: Array) -> None:
    """Set column `i` to the centre and the halves of an upright box around that shape's berth."""
    wide, tall = upright_halves(shapes, i)
    extents[0, i], extents[1, i] = shapes[i, X], shapes[i, Y]
    extents[2, i], extents[3, i] = wide + berth, tall + berth


@inlined
def _list_near(extents: Array, count: int, x: float, y: float, radius: float, listed: Array) -> int:
    """List the boxes that a disc may touch, without a branch. Returns their number."""
    near = 0
    for i in range(count):
        apart = max(abs(x - extents[0, i]) - extents[2, i], abs(y - extents[1, i]) - extents[3, i])
        listed[near] = i
        near += apart < radius
    return near


@inlined
def _unit(x: float, y: float) -> tuple[float, float, float]:
    length = math.sqrt(x * x + y * y)
    return x / (length + 1e-9), y / (length + 1e-9), length


@inlined
def _away_from(shapes: Array, i: int, x: float, y: float) -> tuple[float, float, float]:
    """Return the direction from shape `i` to a point, and the distance."""
    cos, sin = shapes[i, COS], shapes[i, SIN]
    length = shapes[i, HALF_LENGTH]
    width = shapes[i, HALF_WIDTH]
    u, v = to_frame(x - shapes[i, X], y - shapes[i, Y], cos, sin)
    u, v, apart = _unit(u - min(max(u, -length), length), v - min(max(v, -width), width))
    out_x, out_y = to_frame(u, v, cos, -sin)
    return out_x, out_y, apart - shapes[i, RADIUS]
