"""A batch of robots, and what is around each."""

import math

import numpy as np

from navsim import Array

from ..geometry.compiled import compiled
from ..geometry.shapes import KINDS, NOTHING, PEDESTRIAN, RADIUS, X, Y, shapes_of
from ..geometry.sight import is_hidden
from ..robot import Robot
from .crowd import Crowd
from .layout import Layout, circle_around
from .people import SQUEEZED

SLACK = 2.0  # metres that anyone may move before the shapes near them are gathered again
PERSONS_REACH = 2.0  # metres within which a shape may matter to a person


class World:
    """A batch of robots, each with the shapes that it might sense: pedestrians first."""

    def __init__(self, num_envs: int, robot: Robot, crowd: Crowd, contacts_last: bool) -> None:
        self.robot = robot
        self.crowd = crowd
        self.contacts_last = contacts_last  # a robot that hits something stops short, and goes on
        self.is_active = np.ones(num_envs, bool)  # the others stand still, and sense nothing new
        self.seeds = np.zeros(num_envs, np.int64)  # of the episodes
        self.layouts: dict[int, Layout] = {}
        self.pose = np.zeros((num_envs, 3))  # x, y, yaw
        self.facing = np.zeros((num_envs, 2))  # the yaw's cosine and sine, which are costly
        self.velocity = np.zeros((num_envs, 3))  # their rates, in the world frame
        self.acceleration = np.zeros((num_envs, 3))  # the mean over the last step
        self.forward_speed = np.zeros(num_envs, np.float32)
        self.command = np.zeros((num_envs, len(robot.drivetrain.actions.names)), np.float32)
        self.set_point = np.zeros(self.command.shape)  # the command, under the rate limits
        self.motor_output = np.zeros(self.command.shape)  # what the motors make of that
        self.hit = np.full(num_envs, NOTHING)  # the kind of what the last step touched
        self.clearance = np.zeros(num_envs)  # never more than the true gap to anything
        self.clearances = np.zeros((len(KINDS), num_envs))  # by kind, after a step
        self.shapes = np.zeros((num_envs, crowd.size, 8))
        self.shapes[:] = shapes_of(0, 0, radius=0.25, kind=PEDESTRIAN)
        self.counts = np.zeros(num_envs, np.int64)
        self.near_counts = np.zeros(num_envs, np.int64)  # the first so many may be in lidar range
        self.is_hidden = np.zeros((num_envs, crowd.size), bool)  # flags the people behind a wall
        self._gathered_at = np.zeros((num_envs, 1 + crowd.size, 2))  # the robot, then the people
        self._is_large = False
        # On a map, the rows of the shapes that may hide a waypoint.
        self._surroundings: dict[int, Array] = {}

    @property
    def active(self) -> Array:
        return self.is_active.nonzero()[0]

    @property
    def pedestrian_positions(self) -> Array:
        """Return where everyone is, hidden or not, with shape (robots, people, 2)."""
        return self.shapes[:, : self.crowd.size, [X, Y]]

    @property
    def pedestrian_velocities(self) -> Array:
        """Return how they move, with the same shape."""
        return self.crowd.velocity

    def reset(self, envs: Array, layouts: list[Layout]) -> None:
        self.is_active[envs] = True
        self.pose[envs] = [layout.start for layout in layouts]
        _halt(envs, self.velocity, self.acceleration, self.command, self.set_point, self.hit)
        self.motor_output[envs] = 0
        _face(envs, self.pose, self.facing)
        for env, layout in zip(envs.tolist(), layouts, strict=True):
            self.layouts[env] = layout
            if layout.index:
                self._surroundings[env] = layout.index.near(*circle_around(layout.bounds))
            if self.crowd.size:
                self.crowd.reset(env, layout, self.shapes)
            self._gather(env)
        self._find_hidden(envs)

    def set_goal(self, env: int, layout: Layout) -> None:
        """Take a layout of the same world, with another goal and route."""
        self.layouts[env] = layout
        if layout.index:
            self._surroundings[env] = layout.index.near(*circle_around(layout.bounds))
            self._gather(env)

    def fixed_shapes(self, env: int) -> Array:
        """Return the shapes around one robot, without the people."""
        shapes: Array = self.shapes[env, self.crowd.size : self.counts[env]]
        return shapes

    def move_crowd(self, dt: float) -> None:
        """Move the people for one step, and lower each clearance by the longest stride."""
        if not self.crowd.size:
            return
        self.crowd.step(
            envs=self.active,
            shapes=self.shapes,
            counts=self.counts,
            pose=self.pose,
            robot_velocity=self.velocity,
            robot_radius=self.robot.outer_radius,
            dt=dt,
        )
        self.clearance -= self.crowd.top_speeds() * dt * self.is_active

    def follow_robots(self) -> None:
        """Update the headings, the nearby shapes and who is hidden, once the robots have moved."""
        _face(self.active, self.pose, self.facing)
        if self._is_large:  # only the neighbourhoods of the robot and the people are kept
            everyone = np.concatenate([self.pose[:, None, :2], self.pedestrian_positions], axis=1)
            moved = np.linalg.norm(everyone - self._gathered_at, axis=-1).max(axis=1)
            for env in np.flatnonzero(moved > SLACK).tolist():
                self._gather(env)
        self._find_hidden(self.active)

    def _find_hidden(self, envs: Array) -> None:
        if self.crowd.size:
            _find_hidden(
                envs=envs,
                shapes=self.shapes,
                counts=self.counts,
                pose=self.pose,
                robot_radius=self.robot.inner_radius,
                sight=self.robot.lidar.range + self.robot.outer_radius,
                hidden=self.is_hidden,
            )

    def _gather(self, env: int) -> None:
        """Copy in the shapes that matter to one robot, with those in lidar range first."""
        layout = self.layouts[env]
        first = self.crowd.size
        near = layout.shapes
        far = near[:0]
        if self._is_large or layout.index:
            self._is_large = True
            self._gathered_at[env, 0] = self.pose[env, :2]
            self._gathered_at[env, 1:] = self.shapes[env, :first, :2]
        if layout.index:
            sight = self.robot.lidar.range + self.robot.outer_radius
            sight += math.hypot(*self.robot.lidar.offset)
            rows = layout.index.near(self.pose[env, :2], sight + SLACK)
            people = self.shapes[env, :first, :2]
            is_further = layout.index.is_near_any(people, PERSONS_REACH + SLACK)
            is_further[self._surroundings[env]] = True
            is_further[rows] = False
            near = layout.shapes[rows]
            far = layout.shapes[is_further]
        near_count = self.near_counts[env] = first + len(near)
        count = self.counts[env] = near_count + len(far)
        if count > self.shapes.shape[1]:
            spare = count + count // 4 - self.shapes.shape[1]
            self.shapes = np.pad(self.shapes, ((0, 0), (0, spare), (0, 0)))
        self.shapes[env, first:near_count] = near
        self.shapes[env, near_count:count] = far


@compiled
def _face(envs: Array, pose: Array, facing: Array) -> None:
    """Write the cosine and the sine of each robot's yaw."""
    for env in envs:
        facing[env, 0], facing[env, 1] = math.cos(pose[env, 2]), math.sin(pose[env, 2])


@compiled
def _find_hidden(
    envs: Array,
    shapes: Array,
    counts: Array,
    pose: Array,
    robot_radius: float,
    sight: float,
    hidden: Array,
) -> None:
    """Flag the people within `sight` metres whom a wall or an obstacle hides from the robot."""
    people = hidden.shape[1]
    for env in envs:
        fixed = shapes[env, people : counts[env]]
        robot = pose[env, 0], pose[env, 1]
        for i in range(people):
            person = shapes[env, i, X], shapes[env, i, Y]
            radius = shapes[env, i, RADIUS]
            apart_squared = (person[0] - robot[0]) ** 2 + (person[1] - robot[1]) ** 2
            is_in_range = apart_squared < (sight + radius) ** 2
            hidden[env, i] = is_in_range and is_hidden(
                fixed, robot, person, min(radius, robot_radius), SQUEEZED * radius
            )


@compiled
def _halt(
    envs: Array, velocity: Array, acceleration: Array, command: Array, set_point: Array, hit: Array
) -> None:
    """Bring these robots to rest, with no command and no contact."""
    for env in envs:
        velocity[env] = 0
        acceleration[env] = 0
        command[env] = 0
        set_point[env] = 0
        hit[env] = NOTHING
