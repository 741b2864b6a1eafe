"""Each robot's goal and next waypoint. Without a route, the goal is the only waypoint."""

import math

import numpy as np

from navsim import Array, Quantity, State

from ..geometry.compiled import compiled
from ..geometry.planning import legs_of
from ..geometry.shapes import KIND, PEDESTRIAN, distance, to_frame
from ..rules import NavigationRules
from ..world.state import World
from .goal import GoalRule

REACHED = 0.5  # metres from a waypoint
LOOK_AHEAD = 2.5  # this near a waypoint, skip it if the way to the next is clear


class Waypoints(GoalRule):
    """Follow a route, and arrive within a radius of its end."""

    def __init__(self, rules: NavigationRules, world: World) -> None:
        super().__init__(rules, world)
        self._target_speed = float(rules.target_speed)
        count = len(world.pose)
        self._points = np.zeros((count, 1, 2))  # from the goal backwards
        self._beyond = np.zeros((count, 1))  # the route's length from each point on
        self._next = np.zeros(count, np.int64)
        self._vectors = np.zeros((3, count, 2), np.float32)
        self._scalars = np.zeros((5, count), np.float32)
        arrays = [*self._vectors, *self._scalars]
        self._yaws = np.zeros(count) if rules.goal_heading else None
        arrays += [np.zeros((count, 2)), np.zeros(count)] if rules.goal_heading else []
        self.readings = dict(zip(self.quantities(rules), arrays, strict=True))

    @staticmethod
    def quantities(rules: NavigationRules) -> dict[str, Quantity]:
        waypoint = "The next waypoint, or else the goal"
        target = f"task.target_speed, {rules.target_speed:g} m/s, toward the waypoint"
        headings = {
            "goal_heading": Quantity("The goal's heading, as a unit vector", "", (2,), "robot"),
            "goal_heading_error": Quantity(
                "The same, from the nose, anticlockwise", "rad", (), "robot"
            ),
        }
        return {
            "goal": Quantity("The goal: ahead, to the left", "m", (2,), "robot", "direction"),
            "waypoint": Quantity(waypoint, "m", (2,), "robot", "direction"),
            "target_velocity": Quantity(target, "m/s", (2,), "world"),
            "goal_distance": Quantity("Straight to the goal", "m"),
            "waypoint_distance": Quantity("Straight to the waypoint", "m"),
            "route_distance": Quantity("To the waypoint, then along the route", "m"),
            "goal_bearing": Quantity(
                "From the nose, anticlockwise", "rad", (), "robot", optional=True
            ),
            "start_distance": Quantity("goal_distance when the goal was set", "m", optional=True),
            **(headings if rules.goal_heading else {}),
        }

    @staticmethod
    def reached(rules: NavigationRules, state: State) -> Array:
        reached = state["goal_distance"] <= rules.arrival_radius
        if rules.goal_heading and rules.heading_tolerance:
            reached &= abs(state["goal_heading_error"]) <= rules.heading_tolerance
        if rules.arrival_speed:
            # No point of the outline may move faster, so a robot that spins is not at rest.
            rim = abs(state["turn_rate"]) * rules.robot.outer_radius
            reached &= np.maximum(state["speed"], rim) <= rules.arrival_speed
        return reached

    def reset(self, envs: Array) -> None:
        layouts = [self.world.layouts[env] for env in envs.tolist()]
        self._points[envs, 0], self._next[envs] = [layout.goal for layout in layouts], 0
        for env, layout in zip(envs, layouts, strict=True):
            if layout.route is not None:
                self._follow(env, layout.route[::-1])
        if self._yaws is not None:
            self._yaws[envs] = [layout.goal_yaw for layout in layouts]
        self.update(envs)
        self.readings["start_distance"][envs] = self.readings["goal_distance"][envs]

    def update(self, envs: Array) -> None:
        w, route = self.world, (self._points, self._beyond, self._next)
        _measure(envs, w.pose, w.facing, *route, self._target_speed, self._vectors, self._scalars)
        if self._yaws is not None:
            turn = np.exp(1j * (self._yaws - w.pose[:, 2]))
            self.readings["goal_heading"].T[:] = turn.real, turn.imag
            self.readings["goal_heading_error"][:] = np.angle(turn)

    def place(self, envs: Array) -> None:
        """Each makes for the end of the route's nearest leg. All have one layout."""
        layout = self.world.layouts[0]
        if layout.route is not None:
            corners, places = (
                np.vstack([layout.start[:2], layout.route])[::-1],
                self.world.pose[:, :2],
            )
            legs, offsets = np.diff(corners, axis=0), places[:, None] - corners[:-1]
            along = (offsets * legs).sum(-1) / np.maximum((legs**2).sum(-1), 1e-12)
            apart = np.linalg.norm(offsets - along.clip(0, 1)[..., None] * legs, axis=-1)
            self._next[:] = apart.argmin(axis=1)
            self.advance()
        self.update(envs)

    def advance(self) -> bool:
        if self._points.shape[1] == 1:
            return False
        w, was = self.world, self._next.copy()
        _advance(w.shapes, w.counts, w.pose, w.robot.inner_radius, self._points, self._next)
        moved = np.flatnonzero(self._next != was)
        self.update(moved)
        return len(moved) > 0

    def _follow(self, env: int, points: Array) -> None:
        count = len(points)
        if (lacking := count - self._points.shape[1]) > 0:
            self._points = np.pad(self._points, ((0, 0), (0, lacking), (0, 0)))
            self._beyond = np.pad(self._beyond, ((0, 0), (0, lacking)))
        self._points[env, :count], self._next[env] = points, count - 1
        self._beyond[env, 1:count] = legs_of(points).cumsum()


@compiled
def _advance(
    shapes: Array, counts: Array, pose: Array, radius: float, points: Array, upcoming: Array
) -> None:
    for env in range(len(pose)):
        x, y = pose[env, 0], pose[env, 1]
        for k in range(upcoming[env], 0, -1):
            apart = math.hypot(points[env, k, 0] - x, points[env, k, 1] - y)
            dx, dy = points[env, k - 1, 0] - x, points[env, k - 1, 1] - y
            if apart > REACHED and not (
                apart < LOOK_AHEAD and _is_clear(shapes[env], counts[env], x, y, dx, dy, radius)
            ):
                break
            upcoming[env] -= 1


@compiled
def _is_clear(
    shapes: Array, count: int, x: float, y: float, dx: float, dy: float, radius: float
) -> bool:
    """Whether the robot could set off along (dx, dy), past the corner that it is nearing."""
    length, along = math.hypot(dx, dy), 0.0
    while along < min(length, LOOK_AHEAD + 1):
        room = 1e9
        for i in range(count):
            if shapes[i, KIND] != PEDESTRIAN:
                at = along / length
                room = min(room, distance(shapes, i, x + dx * at, y + dy * at) - radius)
        if room < 0:
            return False
        along += max(room, radius / 2)
    return True


@compiled
def _measure(
    envs: Array,
    pose: Array,
    facing: Array,
    points: Array,
    beyond: Array,
    upcoming: Array,
    speed: float,
    vectors: Array,
    scalars: Array,
) -> None:
    goal, waypoint, target = vectors[0], vectors[1], vectors[2]
    for env in envs:
        x, y, cos, sin = pose[env, 0], pose[env, 1], facing[env, 0], facing[env, 1]
        k = upcoming[env]
        goal_x, goal_y = points[env, 0, 0] - x, points[env, 0, 1] - y
        dx, dy = points[env, k, 0] - x, points[env, k, 1] - y
        apart = math.sqrt(dx * dx + dy * dy)
        pace = speed / max(apart, 1e-9)
        goal[env, 0], goal[env, 1] = to_frame(goal_x, goal_y, cos, sin)
        waypoint[env, 0], waypoint[env, 1] = to_frame(dx, dy, cos, sin)
        target[env, 0], target[env, 1] = pace * dx, pace * dy
        scalars[0, env] = math.sqrt(goal_x * goal_x + goal_y * goal_y)
        scalars[1, env], scalars[2, env] = apart, apart + beyond[env, k]
        scalars[3, env] = math.atan2(goal[env, 1], goal[env, 0])
