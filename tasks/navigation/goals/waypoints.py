"""Each robot's goal and next waypoint. Without a route, the goal is the only waypoint.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

import math

import numpy as np

from navsim import Array, Quantity, State

from ..geometry.compiled import compiled
from ..geometry.shapes import to_frame
from ..rules import NavigationRules
from ..world.state import World
from .goal import GoalRule
from .routes import Routes

# The readings that depend on the robot's position, in the order of their rows.
VECTORS = ("goal", "waypoint", "target_velocity")
SCALARS = ("goal_distance", "waypoint_distance", "route_distance", "goal_bearing")
GOAL_DISTANCE, WAYPOINT_DISTANCE, ROUTE_DISTANCE, GOAL_BEARING = range(len(SCALARS))


class Waypoints(GoalRule):
    """Follow a route, and arrive within a radius of its end."""

    def __init__(self, rules: NavigationRules, world: World) -> None:
        super().__init__(rules, world)
        self._target_speed = float(rules.target_speed)
        count = len(world.pose)
        self._routes = Routes(world)
        self._moved = np.zeros(0, np.int64)  # the robots whose waypoints move after this step
        self._vectors = np.zeros((len(VECTORS), count, 2), np.float32)
        self._scalars = np.zeros((len(SCALARS), count), np.float32)
        start_distances = np.zeros(count, np.float32)
        arrays = [*self._vectors, *self._scalars, start_distances]
        self._yaws: Array | None = None
        if rules.goal_heading:
            self._yaws = np.zeros(count)
            arrays += [np.zeros((count, 2)), np.zeros(count)]
        self.readings = dict(zip(Waypoints.quantities(rules), arrays, strict=True))

    @staticmethod
    def quantities(rules: NavigationRules) -> dict[str, Quantity]:
        waypoint = "The next waypoint, or else the goal"
        target = f"task.target_speed, {rules.target_speed:g} m/s, toward the waypoint"
        quantities = {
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
        }
        if rules.goal_heading:
            quantities["goal_heading"] = Quantity(
                "The goal's heading, as a unit vector", "", (2,), "robot"
            )
            quantities["goal_heading_error"] = Quantity(
                "The goal's heading, anticlockwise from the nose", "rad", (), "robot"
            )
        return quantities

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
        self._routes.reset(envs)
        if self._yaws is not None:
            self._yaws[envs] = [self.world.layouts[env].goal_yaw for env in envs.tolist()]
        self._read(envs)
        self.readings["start_distance"][envs] = self.readings["goal_distance"][envs]

    def update(self, envs: Array) -> None:
        self._read(envs)
        self._moved, lost = self._routes.advance()
        if len(lost):  # the detour counts on this step, or a loop would earn progress for ever
            self.readings["route_distance"][lost] = self._routes.distances(lost)

    def place(self, envs: Array) -> None:
        self._routes.place()
        self._read(envs)

    def advance(self) -> bool:
        if len(self._moved) == 0:
            return False
        self._read(self._moved)
        return True

    def _read(self, envs: Array) -> None:
        """Write these robots' readings of their goals and waypoints."""
        self._measure_from(self.world.pose, envs, self._vectors, self._scalars)
        if self._yaws is not None:
            turn = np.exp(1j * (self._yaws - self.world.pose[:, 2]))
            self.readings["goal_heading"].T[:] = turn.real, turn.imag
            self.readings["goal_heading_error"][:] = np.angle(turn)

    def _measure_from(self, pose: Array, envs: Array, vectors: Array, scalars: Array) -> None:
        """Write the rows of VECTORS and SCALARS, for robots that stand at `pose`."""
        routes = self._routes
        _measure(
            envs=envs,
            pose=pose,
            facing=self.world.facing,
            points=routes.points,
            beyond=routes.remaining,
            upcoming=routes.current,
            speed=self._target_speed,
            vectors=vectors,
            scalars=scalars,
        )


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
    """Write where each robot's goal and waypoint lie, and its target velocity."""
    goal = vectors[0]
    waypoint = vectors[1]
    target = vectors[2]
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
        scalars[GOAL_DISTANCE, env] = math.sqrt(goal_x * goal_x + goal_y * goal_y)
        scalars[WAYPOINT_DISTANCE, env] = apart
        scalars[ROUTE_DISTANCE, env] = apart + beyond[env, k]
        scalars[GOAL_BEARING, env] = math.atan2(goal[env, 1], goal[env, 0])
