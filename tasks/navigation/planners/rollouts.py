"""Predicts where sequences of commands would take the robot, and what that would cost.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from navsim import Array, Quantity, Share, Task

from ..geometry.compiled import compiled, inlined
from ..geometry.shapes import Outline
from .cost_to_go import CostToGo, downhill, value_at
from .local_map import columns_of, gap_at
from .planner import Margin, Planner, Situation

COLLISION = 1e3  # its cost, and as much again if it is imminent
# Short of a narrow door, standing still can look cheaper than passing so near its posts. So after
# this many seconds at rest the cost of clearance fades, and after twice as many it is gone.
PATIENCE = 2.0
AT_REST = 0.1  # of the top speed


class Predictions(NamedTuple):
    """A value for each sequence."""

    mean_to_go: Array  # metres, by the local map
    final_to_go: Array
    misalignment: Array  # the mean angle between its heading and the cheapest way
    crowding: Array  # the mean, from 0 outside `inflation` to 1 at contact
    collision: Array  # 0 for none, and up to 1 the sooner it comes


@dataclass(kw_only=True)
class PredictingPlanner(Planner):
    horizon: Annotated[float, Field(ge=0.5, le=20)] = 2.0  # seconds
    margin: Margin = 0.05  # metres. Any nearer counts as a collision

    def prepare(self, task: Task, observed: Mapping[str, Quantity]) -> None:
        super().prepare(task, observed)
        # The start of each predicted step. None is so long that an obstacle could be jumped.
        longest = min(0.2, self.task.robot.inner_radius / self.drive.limits.speed)
        self.times = np.linspace(0, self.horizon, math.ceil(self.horizon / longest) + 1)[:-1]

    def predict(self, robot: Situation, commands: Array) -> Predictions:
        """Roll out sequences of commands under the drive's rate limits.

        `commands` has the shape (sequences, times, parts).
        """
        local = robot.map
        tick = self.horizon / commands.shape[1]
        reached = _rate_limited(commands, robot.motion, tick * np.array(self.drive.rate_limits))
        twists = self.drive.twists(reached.reshape(-1, commands.shape[2]))
        moves = tick * twists.reshape(*commands.shape[:2], 3)
        limits = self.drive.limits
        columns = _follow(
            moves=moves,
            points=columns_of(local.points),
            plan=tuple(local.to_go),  # Numba is slow to recognise a named tuple
            outline=self.task.robot.outline,
            waypoint=robot.waypoint,
            margin=float(self.margin),
            inflation=float(self.inflation),
            arrived=min(self.task.robot.inner_radius, self.task.arrival_radius / 3),
            braking_steps=math.ceil(limits.speed / limits.acceleration / 2 / tick),
        )
        return Predictions(*columns)


@dataclass(kw_only=True)
class SamplingPlanner(PredictingPlanner):
    reverse: Share = 1.0  # of the robot's reverse speed. It is 0 if the lidar does not see behind
    heading: Margin = 0.5  # the cost of a radian off the cheapest way, in metres
    clearance: Margin = 3.0  # the cost of staying at contact, in metres

    def prepare(self, task: Task, observed: Mapping[str, Quantity]) -> None:
        super().prepare(task, observed)
        actions = self.drive.actions
        sees_behind = self.task.robot.lidar.field_of_view > 270
        self._low = np.array(actions.least)
        self._low[0] *= self.reverse * sees_behind
        self._high = np.array(actions.limits)
        self._is_speed = np.array(actions.units) == "m/s"

    def limits(self, robot: Situation) -> tuple[Array, Array]:
        """Return the least and the greatest commands."""
        most = np.where(self._is_speed, robot.top_speed, np.inf)
        return np.maximum(self._low, -most), np.minimum(self._high, most)

    def costs(self, robot: Situation, commands: Array) -> Array:
        """Return the cost of each sequence of commands, in metres."""
        predicted = self.predict(robot, commands)
        progress = (predicted.mean_to_go + predicted.final_to_go) / 2
        clearance = self.clearance * self._patience(robot)
        manner = self.heading * predicted.misalignment + clearance * predicted.crowding
        collides = predicted.collision > 0
        costs: Array = progress + manner + COLLISION * (predicted.collision + collides)
        return costs

    def _patience(self, robot: Situation) -> float:
        """Count this step toward a stall, and return what is left of the cost of clearance."""
        speed = np.linalg.norm(robot.motion[self._is_speed])
        is_at_rest = speed < AT_REST * robot.top_speed
        stalled = robot.stalled + (self.task.dt if is_at_rest else -self.task.dt)
        robot.stalled = min(max(stalled, 0), 3 * PATIENCE)
        return min(max(2 - robot.stalled / PATIENCE, 0), 1)


@compiled
def _rate_limited(commands: Array, initial: Array, most: Array) -> Array:
    """Return the mean of each command over each step."""
    means = np.empty(commands.shape)
    for k in range(len(commands)):
        for part in range(len(most)):
            now = initial[part]
            for t in range(commands.shape[1]):
                change = min(max(commands[k, t, part] - now, -most[part]), most[part])
                means[k, t, part] = now + change / 2
                now = now + change
    return means


@inlined
def _square(vector: complex) -> float:
    return vector.real**2 + vector.imag**2


@compiled
def _follow(
    moves: Array,
    points: Array,
    plan: tuple[Any, ...],
    outline: Outline,
    waypoint: complex,
    margin: float,
    inflation: float,
    arrived: float,
    braking_steps: int,
) -> Array:
    """Return the columns of `Predictions`. A robot that collides stays there.

    One that reaches the waypoint has no further cost, but must still have room to brake.
    """
    to_go = CostToGo(*plan)
    count, steps = moves.shape[:2]
    columns = np.zeros((5, count))
    mean_to_go = columns[0]
    final_to_go = columns[1]
    misalignment = columns[2]
    mean_crowding = columns[3]
    collision = columns[4]
    # One that is within the margin already may still move away.
    margin = min(margin, gap_at(points, 0j, 1 + 0j, outline) - 1e-3)
    for k in range(count):
        centre = 0j
        facing = 1 + 0j
        remaining = 0.0
        askew = 0.0
        crowding = 0.0
        has_arrived = False
        last_step = steps
        for t in range(steps):
            if t <= last_step:
                half = complex(math.cos(moves[k, t, 2] / 2), math.sin(moves[k, t, 2] / 2))
                centre += complex(moves[k, t, 0], moves[k, t, 1]) * facing * half
                facing *= half * half
                gap = gap_at(points, centre, facing, outline)
                if not has_arrived:
                    way = downhill(to_go, centre) * facing.conjugate()
                    remaining = value_at(to_go, centre)
                    askew = abs(math.atan2(way.imag, way.real))
                    crowding = max(1 - gap / inflation, 0.0) ** 2
                if gap < margin:
                    collision[k] = 1 - t / steps
                    last_step = t
                elif t and not has_arrived and _square(centre - waypoint) < arrived**2:
                    remaining = 0.0
                    askew = 0.0
                    crowding = 0.0
                    has_arrived = True
                    last_step = t + braking_steps
            mean_to_go[k] += remaining / steps
            misalignment[k] += askew / steps
            mean_crowding[k] += crowding / steps
        final_to_go[k] = remaining
    return columns
