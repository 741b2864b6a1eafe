"""Paths for a robot with a least turning radius: hybrid A*, finished by a Dubins curve.

Poses are those of the unsteered axle. A path is rows of (length, curvature), where a negative
length is driven in reverse.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from navsim import Array

from .compiled import compiled, inlined
from .shapes import Outline, nearest, reach_of

MAX_NODES = 20_000
HEADINGS = 24
GUIDE_REACHED = 1.5  # metres
GREED = 1.5  # the weight of the distance still to go
REVERSING = 1.5  # the cost of a metre in reverse, in metres ahead
CUSP = 1.0  # the cost of a change of direction, in metres ahead

Pose = tuple[float, float, float]


class Car(NamedTuple):
    """What the search needs to know of the robot."""

    outline: Outline
    axle: float  # its x, from the outline's centre
    radius: float  # the least at which it turns
    reverses: bool
    margin: float  # metres to keep from everything


class Target(NamedTuple):
    """Where the centre of the robot's outline should end up."""

    x: float
    y: float
    yaw: float
    tolerance: float  # metres within which any heading will do; 0 asks for the pose itself


@compiled
def search(shapes: Array, start: Pose, target: Target, guide: Array, car: Car) -> Array:
    """Return a path from the centre's pose `start`, or no rows if none is found.

    The heuristic follows `guide`, which is points along a route to the target.
    """
    first = _axle_of(start, car)
    margin = min(car.margin, _gap(shapes, first, car) / 2)
    if target.tolerance == 0:
        last = _axle_of((target.x, target.y, target.yaw), car)
        margin = min(margin, _gap(shapes, last, car) / 2)
    car = Car(car.outline, car.axle, car.radius, car.reverses, margin)
    to_go = _lengths_to_end(guide)
    step = max(0.25, 1.1 * car.radius * math.tau / HEADINGS)
    nodes = [(first, 0.0, -1, 0.0, 0.0, 0)]  # pose, cost, parent, length, curvature, guide point
    frontier = [(0.0, 0)]
    seen = {_cell(first, step)}
    while frontier and len(nodes) < MAX_NODES and margin > 0:
        index = heapq.heappop(frontier)[1]
        pose, cost, _, last_length, _, point = nodes[index]

        # Where the rest of the guide is nearly straight, try to finish with a Dubins curve.
        direct = math.hypot(target.x - guide[point, 0], target.y - guide[point, 1])
        if to_go[point] < direct + 1:
            finish = _dubins(shapes, pose, target, car)
            if len(finish):
                path = [(finish[row, 0], finish[row, 1]) for row in (2, 1, 0)]
                while index > 0:
                    _, _, index, length, curvature, _ = nodes[index]
                    path.append((length, curvature))
                return np.array(path[::-1])

        # A step of no length stays in a cell that has been seen, so it is skipped.
        for length in (step, -step if car.reverses else 0.0):
            for curvature in (-1 / car.radius, 0.0, 1 / car.radius):
                there = along(pose, length, curvature)
                cell = _cell(there, step)
                if cell in seen or not _is_free(shapes, pose, length, curvature, car):
                    continue
                seen.add(cell)
                cost_per_metre = 1 if length > 0 else REVERSING
                is_cusp = last_length * length < 0
                so_far = cost + step * cost_per_metre + CUSP * is_cusp
                ahead = point
                apart = math.hypot(guide[point, 0] - there[0], guide[point, 1] - there[1])
                while apart < GUIDE_REACHED and ahead < len(guide) - 1:
                    ahead += 1
                    apart = math.hypot(guide[ahead, 0] - there[0], guide[ahead, 1] - there[1])
                heapq.heappush(frontier, (so_far + GREED * (apart + to_go[ahead]), len(nodes)))
                nodes.append((there, so_far, index, length, curvature, ahead))
    return np.empty((0, 2))


@compiled
def _lengths_to_end(guide: Array) -> Array:
    """Return the length of the guide from each of its points to its end."""
    lengths = np.zeros(len(guide))
    for k in range(len(guide) - 2, -1, -1):
        leg = math.hypot(guide[k + 1, 0] - guide[k, 0], guide[k + 1, 1] - guide[k, 1])
        lengths[k] = lengths[k + 1] + leg
    return lengths


@compiled
def along(pose: Pose, length: float, curvature: float) -> Pose:
    """Return the pose after driving `length` metres along an arc of that curvature."""
    x, y, yaw = pose
    half = length * curvature / 2
    chord = length if abs(half) < 1e-9 else length * math.sin(half) / half
    return x + chord * math.cos(yaw + half), y + chord * math.sin(yaw + half), yaw + 2 * half


@compiled
def _dubins(shapes: Array, pose: Pose, target: Target, car: Car) -> Array:
    """Return the shortest free path of an arc, a straight and an arc, or no rows if none is free.

    All three are driven in one direction. If any heading will do, the last arc has no length.
    """
    best = np.empty((0, 2))
    least = 1e9
    is_pose = target.tolerance == 0
    end = _axle_of((target.x, target.y, target.yaw), car) if is_pose else (target.x, target.y, 0.0)
    for direction in (1.0, -1.0):
        if direction < 0 and not car.reverses:
            break
        flip = math.pi if direction < 0 else 0.0  # in reverse, it is a car that faces the other way
        for word in range(4 if is_pose else 2):
            # Each arc turns left, at 1, or right, at -1. The last is 0 if there is none.
            first_turn = 1.0 - 2 * (word % 2)
            last_turn = (1.0 - 2 * (word // 2)) * is_pose
            x, y = _centre(pose, first_turn * direction * car.radius)
            u, v = _centre(end, last_turn * direction * car.radius)
            offset = (first_turn - last_turn) * car.radius
            square = (u - x) ** 2 + (v - y) ** 2 - offset**2
            if square < 0:
                continue
            straight = math.sqrt(square)
            heading = math.atan2(v - y, u - x) + math.atan2(offset, straight) - flip
            first_arc = (first_turn * (heading - pose[2]) + 1e-9) % math.tau * car.radius
            last_arc = (last_turn * (end[2] - heading) + 1e-9) % math.tau * car.radius * is_pose
            if not is_pose:  # it need only bring its centre within the tolerance
                straight = max(straight + direction * car.axle - target.tolerance, 0.0)
            path = direction * np.array(
                [
                    [first_arc, first_turn / car.radius],
                    [straight, 0.0],
                    [last_arc, last_turn / car.radius],
                ]
            )
            cost = (first_arc + straight + last_arc) * (1 if direction > 0 else REVERSING)
            if cost < least and _arrives(shapes, pose, path, target, car):
                best = path
                least = cost
    return best


@compiled
def _arrives(shapes: Array, pose: Pose, path: Array, target: Target, car: Car) -> bool:
    """Return whether a path is free, and brings the robot's centre to the target."""
    for length, curvature in path:
        if not _is_free(shapes, pose, length, curvature, car):
            return False
        pose = along(pose, length, curvature)
    x, y, _ = along(pose, -car.axle, 0.0)
    return math.hypot(x - target.x, y - target.y) < target.tolerance + 1e-3


@inlined
def _is_free(shapes: Array, pose: Pose, length: float, curvature: float, car: Car) -> bool:
    """Return whether the robot keeps its margin from every shape, all along an arc."""
    sweep = 1 + abs(curvature) * (reach_of(car.outline) + abs(car.axle))  # a corner's pace
    done = 0.0
    while True:
        room = _gap(shapes, along(pose, math.copysign(done, length), curvature), car)
        if room < car.margin:
            return False
        if done >= abs(length):
            return True
        done = min(done + max(room - car.margin / 2, 0.005) / sweep, abs(length))


@inlined
def _gap(shapes: Array, pose: Pose, car: Car) -> float:
    """Return the gap from the outline to the nearest shape, with the axle at `pose`."""
    x, y, yaw = along(pose, -car.axle, 0.0)
    return nearest(shapes, len(shapes), x, y, yaw, car.outline)[0]


@inlined
def _axle_of(centre: Pose, car: Car) -> Pose:
    """Return the axle's pose, given the centre's."""
    return along(centre, car.axle, 0.0)


@inlined
def _centre(pose: Pose, radius: float) -> tuple[float, float]:
    """Return the centre of the circle that lies so far to the left."""
    return pose[0] - radius * math.sin(pose[2]), pose[1] + radius * math.cos(pose[2])


@inlined
def _cell(pose: Pose, step: float) -> int:
    """Return the number of the search's cell, in x, y and heading, that holds a pose."""
    column = math.floor(pose[0] / (0.7 * step))
    row = math.floor(pose[1] / (0.7 * step))
    return (column * 1_000_003 + row) * HEADINGS + round(pose[2] / math.tau * HEADINGS) % HEADINGS
