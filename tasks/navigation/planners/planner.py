"""What the planners share: their inputs, a local map for each robot, and stopping at the goal.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

import cmath
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import accumulate, pairwise
from typing import Annotated, get_args

import numpy as np

from navsim import Array, ConfigError, NonNegative, Policy, Positive, Quantity, Task

from ..rules import NavigationRules
from .local_map import LocalMap

USUAL_RADIUS = 0.3  # metres: that of the robot for which the default lengths were chosen
SMALL_RADIUS = 0.1  # a robot under this would find no gap wide enough for them

# Parameters in metres, whose defaults shrink for a table-top robot.
IN_METRES = object()
Length = Annotated[Positive, IN_METRES]
Margin = Annotated[NonNegative, IN_METRES]


@dataclass
class Situation:
    """One robot in one episode, as its planner knows it."""

    map: LocalMap
    rng: np.random.Generator
    motion: Array  # the commands that would keep it moving as it is
    seen: Mapping[str, Array] = field(default_factory=dict)
    top_speed: float = 0.0
    stalled: float = 0.0  # seconds spent at rest, less those spent moving since
    plan: Array | None = None  # for a planner that refines its last one

    @property
    def waypoint(self) -> complex:
        return complex(*self.seen["waypoint"])


@dataclass(kw_only=True)
class Planner(Policy):
    memory: NonNegative = 1.5  # seconds for which a scan's points are kept
    inflation: Length = 1.0  # metres from an obstacle within which a path costs more
    aversion: NonNegative = 4.0  # how much more, at contact

    @abstractmethod
    def command(self, robot: Situation) -> Array:
        """Return the robot's next command, in SI units."""

    def people(self, seen: Mapping[str, Array]) -> Array:
        """Return the positions of the people who are to be left out of the map."""
        return np.zeros(0, complex)

    def inputs(self, task: Task) -> Sequence[str]:
        if not isinstance(task, NavigationRules):
            raise ConfigError("A planner needs task=navigation. Leave it out.")
        inputs = ["lidar", "waypoint", "route_distance", *task.robot.drivetrain.motion_quantities]
        if task.goal_heading:
            inputs.append("goal_heading_error")
        return inputs

    def prepare(self, task: Task, observed: Mapping[str, Quantity]) -> None:
        assert isinstance(task, NavigationRules)
        self.task = task
        self.drive = task.robot.drivetrain
        if task.goal_heading and task.heading_tolerance and self.drive.turning_radius:
            raise ConfigError(
                "A local planner cannot bring a steered robot to a goal's heading. "
                "Leave it out, or set task.goal_heading=false."
            )
        self._shrink_to(task.robot.outer_radius)
        sizes = [math.prod(quantity.shape) for quantity in observed.values()]
        columns = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
        self._columns = dict(zip(observed, columns, strict=True))
        self._robots: dict[int, Situation] = {}

    def reset(self, envs: Array, seeds: Array) -> None:
        for env, seed in zip(envs.tolist(), seeds.tolist(), strict=True):
            local = LocalMap(self.task.robot, self.memory, self.inflation, self.aversion)
            at_rest = np.zeros(len(self.drive.rate_limits))
            self._robots[env] = Situation(local, np.random.default_rng(seed), at_rest)

    def skip_until_reset(self, envs: Array) -> None:
        for env in envs.tolist():
            del self._robots[env]

    def act(self, observation: Array) -> Array:
        rows = observation.astype(float)
        commands = np.zeros((len(rows), len(self.drive.rate_limits)))
        for env, robot in self._robots.items():
            seen = {name: rows[env, columns] for name, columns in self._columns.items()}
            self._sense(robot, seen)
            commands[env] = self._drive_or_stop(robot)
        return self.drive.actions.action_for(commands).clip(-1, 1)

    def _shrink_to(self, radius: float) -> None:
        """Scale down the lengths that are at their defaults, if the robot is very small."""
        if radius >= SMALL_RADIUS:
            return
        for parameter in fields(self):
            value = getattr(self, parameter.name)
            if IN_METRES in get_args(parameter.type) and value == parameter.default:
                setattr(self, parameter.name, value * radius / USUAL_RADIUS)

    def _sense(self, robot: Situation, seen: Mapping[str, Array]) -> None:
        """Update a robot's local map from its odometry and its scan."""
        task = self.task
        motion = np.concatenate([seen[name] for name in self.drive.motion_quantities])
        earlier, now = self.drive.twists(np.array([robot.motion, motion]))
        ahead, left, turn = (task.dt / 2 * (earlier + now)).tolist()
        robot.map.move(complex(ahead, left) * cmath.exp(0.5j * turn), turn, task.dt)
        robot.seen = seen
        robot.motion = motion
        person_radius = task.scene.largest_pedestrian_radius
        robot.map.add_scan(seen["lidar"], self.people(seen), 1.5 * person_radius)
        robot.map.plan(robot.waypoint)

    def _drive_or_stop(self, robot: Situation) -> Array:
        """Return the planner's command, or stop at the goal.

        Where passing the goal is not enough, it brakes, and turns on the spot as Nav2 does.
        """
        task = self.task
        limits = self.drive.limits
        robot.top_speed = limits.speed
        remaining = robot.seen["route_distance"].item()
        if task.arrival_speed or task.goal_heading or task.on_success == "continue":
            if remaining < task.arrival_radius / 2:
                error = robot.seen.get("goal_heading_error", np.zeros(1))
                command: Array = self.drive.toward(np.exp(1j * error), np.zeros(1))[0]
                return command
            gentle = min(math.sqrt(limits.acceleration * remaining / 2), 0.3 * remaining / task.dt)
            robot.top_speed = min(limits.speed, gentle)
        return self.command(robot)
