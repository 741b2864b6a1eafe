"""Keeps each robot's waypoint on its route, and in its sight."""

import math

import numpy as np

from navsim import Array

from ..geometry.compiled import compiled
from ..geometry.planning import legs_of
from ..geometry.sight import is_clear
from ..world.state import World

REACHED = 0.5  # metres from a waypoint. It is passed there, if the next is in sight
LOOK_AHEAD = 2.5  # this near a waypoint, skip it if the robot fits along the way to the next


class Routes:
    """The routes of a batch of robots. Each is listed from its goal backwards.

    Attributes:
        points: The corners of each route, padded to one length.
        remaining: The route's length from each corner to the goal.
        current: The index of each robot's waypoint.
    """

    def __init__(self, world: World) -> None:
        count = len(world.pose)
        self.points = np.zeros((count, 1, 2))
        self.remaining = np.zeros((count, 1))
        self.current = np.zeros(count, np.int64)
        self._world = world
        self._sizes = np.ones(count, np.int64)  # 1 for a robot that has a goal and no route
        self._last_positions = np.zeros((count, 2))
        self._vantages = np.zeros((count, 2))  # where each last had a good view of its waypoint

    def reset(self, envs: Array) -> None:
        """Start these robots on the routes of their layouts."""
        layouts = [self._world.layouts[env] for env in envs.tolist()]
        self.points[envs, 0] = [layout.goal for layout in layouts]
        self.current[envs] = 0
        self._sizes[envs] = 1
        self._last_positions[envs] = self._vantages[envs] = self._world.pose[envs, :2]
        for env, layout in zip(envs.tolist(), layouts, strict=True):
            if layout.route is not None:
                corners = np.concatenate([layout.route[::-1], layout.start[None, :2]])
                self._follow(env, corners, current=len(corners) - 2)

    def advance(self) -> tuple[Array, Array]:
        """Move waypoints on, or back if they were lost from sight.

        Returns:
            The robots whose waypoints moved, and those of them that had lost theirs.
        """
        if self.points.shape[1] == 1:
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        has_passed, has_lost = self._pass_waypoints()
        lost = np.flatnonzero(has_lost)
        for env in lost.tolist():
            if not self._rejoin(env):
                self._retrace(env)
        self._vantages[lost] = self._world.pose[lost, :2]
        self._last_positions[:] = self._world.pose[:, :2]
        return np.flatnonzero(has_passed | has_lost), lost

    def distances(self, envs: Array) -> Array:
        """Return how far these robots have to go: to their waypoints, and then along the route."""
        current = self.current[envs]
        to_waypoints = np.hypot(*(self.points[envs, current] - self._world.pose[envs, :2]).T)
        distances: Array = to_waypoints + self.remaining[envs, current]
        return distances

    def place(self) -> None:
        """Give waypoints to robots that were put down anywhere. All of them have one layout."""
        self.reset(self._world.active)
        corners = self.points[0, : self._sizes[0]]
        if len(corners) == 1:
            return
        legs = np.diff(corners, axis=0)
        offsets = self._world.pose[:, None, :2] - corners[:-1]
        along = (offsets * legs).sum(-1) / np.maximum((legs**2).sum(-1), 1e-12)
        apart = np.linalg.norm(offsets - along.clip(0, 1)[..., None] * legs, axis=-1)
        self.current[:] = apart.argmin(axis=1)
        _, lost = self._pass_waypoints()
        for env in np.flatnonzero(lost).tolist():
            self._rejoin(env)

    def _pass_waypoints(self) -> tuple[Array, Array]:
        """Return flags for the robots that passed a waypoint, and for those that lost theirs."""
        world = self._world
        return _pass_waypoints(
            envs=np.flatnonzero(world.is_active & (self._sizes > 1)),
            shapes=world.shapes[:, world.crowd.size :],
            counts=world.counts - world.crowd.size,
            pose=world.pose,
            inner_radius=world.robot.inner_radius,
            outer_radius=world.robot.outer_radius,
            points=self.points,
            current=self.current,
            vantages=self._vantages,
        )

    def _rejoin(self, env: int) -> bool:
        """Aim at the furthest point of the route that the robot can drive straight to, if any."""
        world = self._world
        corners = self.points[env, : self._sizes[env]]
        leg, point = _first_reachable(
            world.fixed_shapes(env), world.pose[env], world.robot.inner_radius, corners
        )
        if leg < 0:
            return False
        corners = np.concatenate([corners[: leg + 1], [point], corners[leg + 1 :]])
        self._follow(env, corners, current=leg + 1)
        return True

    def _retrace(self, env: int) -> None:
        """Lead the robot back to where it had a good view of its waypoint, or else by one step."""
        world = self._world
        is_in_sight = _can_see(world.fixed_shapes(env), world.pose[env], self._vantages[env])
        point = self._vantages[env] if is_in_sight else self._last_positions[env]
        ahead = self.points[env, : self.current[env] + 1]
        self._follow(env, np.concatenate([ahead, [point]]), current=len(ahead))

    def _follow(self, env: int, corners: Array, current: int) -> None:
        """Give one robot a route through these corners, with `current` as its waypoint."""
        size = len(corners)
        lacking = size - self.points.shape[1]
        if lacking > 0:
            self.points = np.pad(self.points, ((0, 0), (0, lacking), (0, 0)))
            self.remaining = np.pad(self.remaining, ((0, 0), (0, lacking)))
        self.points[env, :size] = corners
        self.remaining[env, 1:size] = legs_of(corners).cumsum()
        self.current[env] = current
        self._sizes[env] = size


@compiled
def _pass_waypoints(
    envs: Array,
    shapes: Array,
    counts: Array,
    pose: Array,
    inner_radius: float,
    outer_radius: float,
    points: Array,
    current: Array,
    vantages: Array,
) -> tuple[Array, Array]:
    """Move each robot past the waypoints that it may skip. Flag who passed one, and who lost it."""
    passed = np.zeros(len(pose), np.bool_)
    lost = np.zeros(len(pose), np.bool_)
    for env in envs:
        around = shapes[env, : counts[env]]
        here = pose[env, 0], pose[env, 1]
        for k in range(current[env], 0, -1):
            apart = math.hypot(points[env, k, 0] - here[0], points[env, k, 1] - here[1])
            following = points[env, k - 1, 0], points[env, k - 1, 1]
            if apart <= inner_radius:  # it can do no better: the way back may graze a wall
                margin = 0.0
            elif apart <= REACHED:  # with no margin, the next would be lost again at once
                margin = inner_radius / 2
            else:
                margin = outer_radius
            if apart >= LOOK_AHEAD or not is_clear(around, here, following, margin):
                break
            current[env] = k - 1
            passed[env] = True
        waypoint = points[env, current[env], 0], points[env, current[env], 1]
        if passed[env] or is_clear(around, here, waypoint, inner_radius / 2):
            vantages[env] = here
        else:
            lost[env] = not is_clear(around, here, waypoint, 0.0)
    return passed, lost


@compiled
def _can_see(shapes: Array, pose: Array, point: Array) -> bool:
    return is_clear(shapes, (pose[0], pose[1]), (point[0], point[1]), 0.0)


@compiled
def _first_reachable(
    shapes: Array, pose: Array, radius: float, corners: Array
) -> tuple[int, tuple[float, float]]:
    """Return the first leg with a point that a disc can reach in a straight line, and that point.

    The leg is -1 if there is none.
    """
    here = pose[0], pose[1]
    for leg in range(len(corners) - 1):
        dx, dy = corners[leg + 1, 0] - corners[leg, 0], corners[leg + 1, 1] - corners[leg, 1]
        pieces = int(math.hypot(dx, dy) / radius) + 1
        for k in range(pieces + 1):
            point = corners[leg, 0] + dx * k / pieces, corners[leg, 1] + dy * k / pieces
            if is_clear(shapes, here, point, radius):
                return leg, point
    return -1, here
