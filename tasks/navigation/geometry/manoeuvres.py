"""Paths for a robot with a least turning radius: hybrid A*, finished by a Dubins curve.

Poses are those of the unsteered axle. A path is rows of (length, curvature), where a negative
length is driven in reverse.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from navsim import Array

from .compiled import compiled
from .shapes import Outline, nearest, reach_of

MAX_NODES = 20_000
HEADINGS = 24
GUIDE_REACHED = 1.5  # metres
GREED = 1.5  # the weight of the distance still to go
REVERSING, CUSP = 1.5, 1.0  # a metre in reverse costs so many, and a change of direction so many

Pose = tuple[float, float, float]


class Car(NamedTuple):
    outline: Outline
    axle: float  # its x, from the outline's centre
    radius: float  # the least at which it turns
    reverses: bool
    margin: float  # metres to keep from everything


class Target(NamedTuple):
    """For the outline's centre."""

    x: float
    y: float
    yaw: float
    tolerance: float  # metres within which any heading will do; 0 asks for the pose itself


@compiled
def search(shapes: Array, start: Pose, target: Target, guide: Array, car: Car) -> Array:
    """Return a path from the centre's pose `start`, or no rows.

    `guide` is points along a way there.
    """
    first = _axle_of(start, car)
    margin = min(car.margin, _gap(shapes, first, car) / 2)
    if target.tolerance == 0:
        margin = min(margin, _gap(shapes, _axle_of((target.x, target.y, target.yaw), car), car) / 2)
    car = Car(car.outline, car.axle, car.radius, car.reverses, margin)
    rest = np.zeros(len(guide))
    for k in range(len(guide) - 2, -1, -1):
        rest[k] = rest[k + 1] + math.hypot(
            guide[k + 1, 0] - guide[k, 0], guide[k + 1, 1] - guide[k, 1]
        )
    step = max(0.25, 1.1 * car.radius * math.tau / HEADINGS)
    nodes = [(first, 0.0, -1, 0.0, 0.0, 0)]  # pose, cost, parent, length, curvature, guide point
    frontier = [(0.0, 0)]
    seen = {_cell(first, step)}
    while frontier and len(nodes) < MAX_NODES and margin > 0:
        index = heapq.heappop(frontier)[1]
        pose, cost, _, last, _, k = nodes[index]
        direct = math.hypot(target.x - guide[k, 0], target.y - guide[k, 1])
        finish = _dubins(shapes, pose, target, car) if rest[k] < direct + 1 else np.empty((0, 2))
        if len(finish):
            path = [(finish[n, 0], finish[n, 1]) for n in (2, 1, 0)]
            while index > 0:
                _, _, index, length, curvature, _ = nodes[index]
                path.append((length, curvature))
            return np.array(path[::-1])
        for length in (step, -step if car.reverses else 0.0):
            for curvature in (-1 / car.radius, 0.0, 1 / car.radius):
                there = along(pose, length, curvature)
                if _cell(there, step) in seen or not _is_free(shapes, pose, length, curvature, car):
                    continue
                seen.add(_cell(there, step))
                so_far = cost + step * (1 if length > 0 else REVERSING) + CUSP * (last * length < 0)
                ahead = k
                apart = math.hypot(guide[k, 0] - there[0], guide[k, 1] - there[1])
                while apart < GUIDE_REACHED and ahead < len(guide) - 1:
                    ahead += 1
                    apart = math.hypot(guide[ahead, 0] - there[0], guide[ahead, 1] - there[1])
                heapq.heappush(frontier, (so_far + GREED * (apart + rest[ahead]), len(nodes)))
                nodes.append((there, so_far, index, length, curvature, ahead))
    return np.empty((0, 2))


@compiled
def along(pose: Pose, length: float, curvature: float) -> Pose:
    x, y, yaw = pose
    half = length * curvature / 2
    chord = length if abs(half) < 1e-9 else length * math.sin(half) / half
    return x + chord * math.cos(yaw + half), y + chord * math.sin(yaw + half), yaw + 2 * half


@compiled
def _dubins(shapes: Array, pose: Pose, target: Target, car: Car) -> Array:
    """The shortest free path of an arc, a straight and an arc, all in one direction; or no rows."""
    best = np.empty((0, 2))
    least = 1e9
    is_pose = target.tolerance == 0
    end = _axle_of((target.x, target.y, target.yaw), car) if is_pose else (target.x, target.y, 0.0)
    for way in (1.0, -1.0 if car.reverses else 0.0):
        flip = math.pi * (way < 0)  # in reverse, it is a car that faces the other way
        for word in range((4 if is_pose else 2) if way else 0):
            one = 1.0 - 2 * (word % 2)
            two = (1.0 - 2 * (word // 2)) * is_pose
            (x, y) = _centre(pose, one * way * car.radius)
            (u, v) = _centre(end, two * way * car.radius)
            offset = (one - two) * car.radius
            square = (u - x) ** 2 + (v - y) ** 2 - offset**2
            if square < 0:
                continue
            straight = math.sqrt(square)
            heading = math.atan2(v - y, u - x) + math.atan2(offset, straight) - flip
            first = (one * (heading - pose[2]) + 1e-9) % math.tau * car.radius
            last = (two * (end[2] - heading) + 1e-9) % math.tau * car.radius * is_pose
            if not is_pose:  # it need only bring its centre within the tolerance
                straight = max(straight + way * car.axle - target.tolerance, 0.0)
            path = way * np.array(
                [[first, one / car.radius], [straight, 0.0], [last, two / car.radius]]
            )
            cost = (first + straight + last) * (1 if way > 0 else REVERSING)
            if cost < least and _arrives(shapes, pose, path, target, car):
                best = path
                least = cost
    return best


@compiled
def _arrives(shapes: Array, pose: Pose, path: Array, target: Target, car: Car) -> bool:
    for length, curvature in path:
        if not _is_free(shapes, pose, length, curvature, car):
            return False
        pose = along(pose, length, curvature)
    x, y, _ = along(pose, -car.axle, 0.0)
    return math.hypot(x - target.x, y - target.y) < target.tolerance + 1e-3


@compiled
def _is_free(shapes: Array, pose: Pose, length: float, curvature: float, car: Car) -> bool:
    sweep = 1 + abs(curvature) * (reach_of(car.outline) + abs(car.axle))  # a corner's pace
    done = 0.0
    while True:
        room = _gap(shapes, along(pose, math.copysign(done, length), curvature), car)
        if room < car.margin:
            return False
        if done >= abs(length):
            return True
        done = min(done + max(room - car.margin / 2, 0.005) / sweep, abs(length))


@compiled
def _gap(shapes: Array, pose: Pose, car: Car) -> float:
    x, y, yaw = along(pose, -car.axle, 0.0)
    return nearest(shapes, len(shapes), x, y, yaw, car.outline)[0]


@compiled
def _axle_of(centre: Pose, car: Car) -> Pose:
    return along(centre, car.axle, 0.0)


@compiled
def _centre(pose: Pose, radius: float) -> tuple[float, float]:
    """Return the centre of the circle that lies so far to the left."""
    return pose[0] - radius * math.sin(pose[2]), pose[1] + radius * math.cos(pose[2])


@compiled
def _cell(pose: Pose, step: float) -> int:
    column = math.floor(pose[0] / (0.7 * step))
    row = math.floor(pose[1] / (0.7 * step))
    return (column * 1_000_003 + row) * HEADINGS + round(pose[2] / math.tau * HEADINGS) % HEADINGS
