"""Controllers that follow a planned way to the goal, for the audit's scripts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from navsim import Array, State

from .drives import Ackermann
from .geometry.manoeuvres import along
from .geometry.planning import points_along
from .rules import NavigationRules
from .world.layout import Layout

SPACING = 0.1  # metres between the points of a path
LOOK_AHEAD = 6  # points
PLANE = np.array([1, 1j])


class Pilot(ABC):
    """Drives a batch of robots along paths.

    A path has a row for each of its points, and complex columns.
    """

    def __init__(
        self, task: NavigationRules, layouts: Sequence[Layout], paths: Sequence[Array], askew: float
    ) -> None:
        """Follow these paths. It ends `askew` radians off the goal's heading, as its paths do."""
        self._askew = askew
        self._task = task
        self._drive = task.robot.drivetrain
        self._layouts = layouts
        self._rows = np.arange(len(paths))
        self._legs = np.zeros(len(paths))
        self._at = np.zeros(len(paths), int)  # the point that each has got to
        self._listed = list(paths)
        self._paths = _stacked(self._listed)

    @staticmethod
    @abstractmethod
    def plan(task: NavigationRules, layout: Layout) -> Array:
        """Return a path from the layout's start to its goal."""

    @abstractmethod
    def forward(self, state: State, speed: Array) -> Array:
        """Return commands that go on along the path, at no more than that speed."""

    def backward(self, state: State, speed: Array, way: int = -1) -> Array:
        """Drive in reverse gear: back along the path, or with a `way` of 1 on along it."""
        return self._drive.toward(-self._aim(state, way), -speed)

    def keep_up(self, state: State) -> None:
        """Plan again for those that have a new goal."""
        legs = state.get("goals_reached", self._legs)
        moved = np.flatnonzero(legs != self._legs)
        if not len(moved):
            return
        position, heading = pose_of(state)
        goals = position + heading * (state["goal"] @ PLANE)
        for row in moved.tolist():
            start = np.append(state["position"][row], state["yaw"][row]).astype(float)
            goal = np.array([goals[row].real, goals[row].imag])
            goal_yaw = None
            if self._task.goal_heading:
                goal_yaw = start[2] + state["goal_heading_error"][row]
            leg = replace(self._layouts[row].toward(goal, goal_yaw, start), route=None)
            self._listed[row] = self.plan(self._task, turned(leg, self._askew))
        self._paths = _stacked(self._listed)
        self._legs = legs.copy()
        self._at[moved] = 0

    def _aim(self, state: State, way: int) -> Array:
        """Return a point a little further along the path, in the robot's frame."""
        position, heading = pose_of(state)
        points = self._paths[..., 0]
        nearest = abs(points - position[:, None]).argmin(axis=1)
        ahead = np.clip(nearest + way * LOOK_AHEAD, 0, points.shape[1] - 1)
        point: Array = (points[self._rows, ahead] - position) / heading
        return point

    def _braking(self, distance: Array) -> Array:
        """Return a speed so gentle that neither the braking limit nor one step's lag overshoots."""
        limits = self._drive.limits
        task = self._task
        cruise = task.cruise_speed
        speed: Array = min(limits.acceleration / cruise, 0.3 / task.dt) * np.maximum(distance, 0)
        return speed

    def short_of(self, state: State, distance: float) -> Array:
        """Return the speed at which to stop so far from the goal."""
        return self._braking(state["goal_distance"] - distance)


class TurningPilot(Pilot):
    """Pilots a drive that turns on the spot. It takes up the goal's heading once it is there."""

    @staticmethod
    def plan(task: NavigationRules, layout: Layout) -> Array:
        robot = task.robot
        radii = (robot.outer_radius + 0.2, robot.outer_radius + 0.05, robot.inner_radius)
        routes = (layout.shortest_route(radius, max(0.05, radius / 4)) for radius in radii)
        straight = np.array([layout.start[:2], layout.goal])
        roomiest = next((route for route in routes if route is not None), straight)
        points = points_along(roomiest, SPACING)
        return np.reshape(points @ PLANE, (-1, 1))

    def forward(self, state: State, speed: Array) -> Array:
        task = self._task
        if not (task.on_success == "continue" or task.goal_heading or task.arrival_speed):
            return self._drive.toward(self._aim(state, 1), speed)
        near = min(task.arrival_radius / 2, 0.15)
        self._at |= state["goal_distance"] < near
        driving = self._drive.toward(
            self._aim(state, 1), np.minimum(speed, self.short_of(state, 0))
        )
        error = state.get("goal_heading_error", 0 * speed) + self._askew
        turning = self._drive.toward(np.exp(1j * error), 0 * speed)
        return np.where(self._at[:, None], turning, driving)


class SteeringPilot(Pilot):
    """Pilots a car.

    A path's columns are the axle's place, its heading, the curvature, and the signed distance to
    the next stop.
    """

    @staticmethod
    def plan(task: NavigationRules, layout: Layout) -> Array:
        drive = task.robot.drivetrain
        # One that is to stay there goes well in.
        tolerance = task.arrival_radius / (4 if task.on_success == "continue" else 1)
        attempts = (layout.manoeuvre(drive, tolerance, margin) for margin in (0.3, 0.1, 0.02))
        segments = next((path for path in attempts if path is not None), np.zeros((0, 2)))
        pose = along(tuple(layout.start.astype(float)), drive.chassis.axle, 0.0)
        rows = [(*pose, 0.0, 0.0)]
        for length, curvature in segments[abs(segments[:, 0]) > 1e-3]:
            pieces = math.ceil(2 * abs(length) / SPACING)
            for _ in range(pieces):
                pose = along(pose, length / pieces, curvature)
                rows.append((*pose, curvature, length / pieces))
        x, y, yaw, curvatures, steps = np.array(rows[1:] or rows).T
        stretches = np.split(steps, np.flatnonzero(steps[1:] * steps[:-1] < 0) + 1)
        to_stop = np.concatenate(
            [stretch[::-1].cumsum()[::-1] - stretch * (1 - 1e-6) for stretch in stretches]
        )
        return np.column_stack([x + 1j * y, np.exp(1j * yaw), curvatures, to_stop])

    def forward(self, state: State, speed: Array) -> Array:
        drive = self._drive
        centre, heading = pose_of(state)
        assert isinstance(drive, Ackermann)
        position = centre + drive.chassis.axle * heading
        last = self._paths.shape[1] - 1
        for _ in range(math.ceil(2 * drive.limits.speed * self._task.dt / SPACING) + 2):
            point, facing, curvature, to_stop = self._paths[self._rows, self._at].T
            way = np.sign(to_stop.real)
            offset = (position - point) / facing
            self._at = np.minimum(self._at + (way * offset.real > -0.01), last)
        remaining = abs(to_stop.real) - way * offset.real
        # It steers for what is coming, since the wheels take time to turn.
        lag = self._task.dt + drive.limits.steering / drive.limits.steering_rate
        lead = abs(state["forward_speed"]) * lag / 2
        points_ahead = (2 * np.minimum(lead, remaining) / SPACING).astype(int).clip(0)
        coming = np.minimum(self._at + points_ahead, last)
        settling = max(0.6 * drive.turning_radius, 2.5 * self._task.dt * self._task.target_speed)
        curvature = self._paths[self._rows, coming, 2].real
        curvature -= offset.imag / settling**2 + 2 * way * np.angle(heading / facing) / settling
        most = 1 / drive.turning_radius
        signed_speed = way * np.minimum(speed, self._braking(remaining + 0.02))
        commands = drive.along(curvature.clip(-most, most), signed_speed)
        steering_error = abs(commands[:, 1] - state["steering"])
        commands[:, 0] *= np.clip(1.5 - 3 * steering_error, 0, 1)
        return commands


def pilot_for(task: NavigationRules) -> type[Pilot]:
    return SteeringPilot if task.robot.drivetrain.turning_radius else TurningPilot


def turned(layout: Layout, askew: float) -> Layout:
    """Return the layout with its goal heading, if it has one, turned by `askew` radians."""
    return layout if layout.goal_yaw is None else replace(layout, goal_yaw=layout.goal_yaw + askew)


def pose_of(state: State) -> tuple[Array, Array]:
    """Return the position and the heading, as complex numbers."""
    return state["position"] @ PLANE, np.exp(1j * state["yaw"])


def _stacked(paths: Sequence[Array]) -> Array:
    """Stack paths into one array, padding each with its last point."""
    longest = max(map(len, paths))
    return np.array([np.pad(path, ((0, longest - len(path)), (0, 0)), "edge") for path in paths])
