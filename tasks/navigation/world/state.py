"""A batch of robots, and what is around each."""

import math

import numpy as np

from navsim import Array

from ..geometry.compiled import compiled
from ..geometry.shapes import NOTHING, PEDESTRIAN, shapes_of
from ..robot import Robot
from .crowd import PEDESTRIAN_RADIUS, Crowd
from .layout import Layout

SLACK = 2.0  # metres that a robot may move before the shapes near it are gathered again


class World:
    """A batch of robots, each with the shapes that it might sense: pedestrians first."""

    def __init__(self, num_envs: int, robot: Robot, crowd: Crowd) -> None:
        self.robot, self.crowd = robot, crowd
        self.layouts: dict[int, Layout] = {}
        self.pose = np.zeros((num_envs, 3))  # x, y, yaw
        self.facing = np.zeros((num_envs, 2))  # the yaw's cosine and sine, which are costly
        self.velocity = np.zeros((num_envs, 3))  # their rates, in the world frame
        self.acceleration = np.zeros((num_envs, 3))  # the mean over the last step
        self.forward_speed = np.zeros(num_envs, np.float32)
        self.command = np.zeros((num_envs, len(robot.drivetrain.actions.names)), np.float32)
        self.hit = np.full(num_envs, NOTHING)  # the kind of what the last step touched
        self.clearance = np.zeros(num_envs)  # never more than the true gap to anything
        self.shapes = np.zeros((num_envs, crowd.size, 8))
        self.shapes[:] = shapes_of(0, 0, radius=PEDESTRIAN_RADIUS, kind=PEDESTRIAN)
        self.counts = np.zeros(num_envs, np.int64)
        self._gathered_at = np.zeros((num_envs, 2))
        self._is_large = False

    def reset(self, envs: Array, layouts: list[Layout]) -> None:
        self.pose[envs] = [layout.start for layout in layouts]
        self.velocity[envs] = self.acceleration[envs] = self.command[envs] = 0
        self.hit[envs] = NOTHING
        _face(envs, self.pose, self.facing)
        for env, layout in zip(envs.tolist(), layouts, strict=True):
            self.layouts[env] = layout
            self._gather(env)
            if self.crowd.size:
                self.crowd.reset(env, layout, self.shapes)

    def move_crowd(self, dt: float) -> None:
        if self.crowd.size:
            self.crowd.step(self.shapes, self.counts, self.pose, self.robot.outer_radius, dt)
            self.clearance -= self.crowd.top_speeds() * dt

    def follow_robots(self) -> None:
        """Call it once they have moved."""
        _face(np.arange(len(self.pose)), self.pose, self.facing)
        if self._is_large:  # only the neighbourhood of each robot is kept in view
            moved = np.hypot(*(self.pose[:, :2] - self._gathered_at).T)
            for env in np.flatnonzero(moved > SLACK).tolist():
                self._gather(env)

    def _gather(self, env: int) -> None:
        layout, first = self.layouts[env], self.crowd.size
        near = layout.shapes
        if layout.index:
            self._is_large, self._gathered_at[env] = True, self.pose[env, :2]
            sight = self.robot.lidar.range + self.robot.outer_radius
            near = layout.near(self.pose[env, :2], sight + SLACK)
        count = self.counts[env] = first + len(near)
        if count > self.shapes.shape[1]:
            spare = count + count // 4 - self.shapes.shape[1]
            self.shapes = np.pad(self.shapes, ((0, 0), (0, spare), (0, 0)))
        self.shapes[env, first:count] = near


@compiled
def _face(envs: Array, pose: Array, facing: Array) -> None:
    for env in envs:
        facing[env, 0], facing[env, 1] = math.cos(pose[env, 2]), math.sin(pose[env, 2])
