"""The baseline: navigation as a plain Gymnasium environment, the way it is usually written.

The scene, the robot, the reward and the network's inputs are navsim's. The physics is PyBullet's
default, 240 Hz and 50 solver iterations, and the lidar is `rayTestBatch`.
"""

import math
from typing import Any

import gymnasium
import numpy as np

from navsim import Array, Setup
from navsim.env.types import SEEDS
from navsim_tasks.bullet import load_urdf, pb
from navsim_tasks.navigation.drives.drive import WHEEL_RADIUS
from navsim_tasks.navigation.task import Navigation

RATE = 240
SCAN_HEIGHT = 0.6  # above the robot's hull


class PlainEnv(gymnasium.Env[Array, Array]):
    def __init__(self, task: Navigation) -> None:
        self._task = task
        self._setup = Setup("pybullet", 1)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (task.robot.lidar.rays + 7,))
        self.action_space = gymnasium.spaces.Box(-1, 1, (2,))
        self._client = pb.connect(pb.DIRECT)
        self._on = on = {"physicsClientId": self._client}
        pb.setGravity(0, 0, -9.81, **on)
        ground = pb.createMultiBody(0, pb.createCollisionShape(pb.GEOM_PLANE, **on), **on)
        pb.changeDynamics(ground, -1, lateralFriction=1, **on)
        self._drive = task.robot.drivetrain
        self._robot = load_urdf(
            task.robot.model.text, self._client, basePosition=(0, 0, WHEEL_RADIUS)
        )
        self._height = pb.getBasePositionAndOrientation(self._robot, **on)[0][2]
        pb.changeDynamics(
            self._robot, -1, lateralFriction=0, linearDamping=0, angularDamping=0, **on
        )
        for wheel in (0, 1):
            pb.changeDynamics(self._robot, wheel, lateralFriction=2, **on)
        self._obstacles: list[int] = []

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        on = self._on
        span = SEEDS["train"]
        episode = (options or {}).get("episode", self.np_random.integers(span.start, span.stop))
        layout = self._task.layout(self._setup, int(episode))
        for body in self._obstacles:
            pb.removeBody(body, **on)
        self._obstacles = [self._add(*shape) for shape in layout.shapes[:, :7].tolist()]
        x, y, yaw = layout.start
        facing = pb.getQuaternionFromEuler((0, 0, yaw))
        pb.resetBasePositionAndOrientation(self._robot, (x, y, self._height), facing, **on)
        for wheel in (0, 1):
            pb.resetJointState(self._robot, wheel, 0, 0, **on)
        self._goal = layout.goal
        self._steps = 0
        self._command = np.zeros(2)
        self._set_point = np.zeros(2)
        return self._observe(), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        task = self._task
        limits = self._task.robot.limits
        on = self._on
        self._command = np.clip(action, -1, 1) * (limits.speed, limits.turn_rate)
        most = np.array([limits.acceleration, limits.turn_acceleration]) * task.dt
        self._set_point += np.clip(self._command - self._set_point, -most, most)
        speed, aside = self._set_point * (1, self._drive.chassis.wheels[0].y) / WHEEL_RADIUS
        rates = (speed - aside, speed + aside)
        pb.setJointMotorControlArray(
            self._robot, (0, 1), pb.VELOCITY_CONTROL, targetVelocities=rates, forces=(60, 60), **on
        )
        for _ in range(round(task.dt * RATE)):
            pb.stepSimulation(**on)
        self._steps += 1

        observation = self._observe()
        contacts = pb.getContactPoints(self._robot, **on)
        crashed = any(point[2] in self._obstacles and point[8] <= 1e-3 for point in contacts)
        distance = math.hypot(*self._to_goal)
        arrived = distance <= task.arrival_radius and not crashed
        target = task.target_speed * self._to_goal / distance
        terms = {
            "arrival": 2000 * arrived,
            "collision": -200 * crashed,
            "tracking_coarse": 10 * (1 - math.tanh(distance / 5)),
            "tracking_fine": 50 * (1 - math.tanh(distance)),
            "velocity": 10 * (1 - math.dist(self._velocity, target) / task.target_speed),
        }
        ended = arrived or crashed
        late = self._steps >= task.max_steps
        info = {"is_success": arrived, "reward_terms": terms}
        return observation, sum(terms.values()), ended, late and not ended, info

    def close(self) -> None:
        pb.disconnect(self._client)

    def _observe(self) -> Array:
        lidar = self._task.robot.lidar
        on = self._on
        (x, y, _), facing = pb.getBasePositionAndOrientation(self._robot, **on)
        (vx, vy, _), (_, _, turn_rate) = pb.getBaseVelocity(self._robot, **on)
        yaw = pb.getEulerFromQuaternion(facing)[2]
        self._to_goal = self._goal - (x, y)
        self._velocity = (vx, vy)
        origins = np.tile((x, y, SCAN_HEIGHT), (lidar.rays, 1))
        rays = np.column_stack(
            [np.cos(yaw + lidar.angles), np.sin(yaw + lidar.angles), 0 * lidar.angles]
        )
        hits = pb.rayTestBatch(origins.tolist(), (origins + lidar.range * rays).tolist(), **on)
        ranges = np.array([hit[2] for hit in hits]) * lidar.range
        bearing = math.atan2(self._to_goal[1], self._to_goal[0]) - yaw
        goal = (math.cos(bearing), math.sin(bearing), math.log1p(math.hypot(*self._to_goal)))
        motion = (vx * math.cos(yaw) + vy * math.sin(yaw), turn_rate, *self._command)
        return np.array([*(1 / ranges.clip(min=0.05)), *goal, *motion], np.float32)

    def _add(self, *shape: float) -> int:
        x, y, half_length, half_width, cos, sin, radius = shape
        if radius:
            solid = pb.createCollisionShape(pb.GEOM_CYLINDER, radius=radius, height=1, **self._on)
        else:
            halves = (half_length, half_width, 0.5)
            solid = pb.createCollisionShape(pb.GEOM_BOX, halfExtents=halves, **self._on)
        facing = pb.getQuaternionFromEuler((0, 0, math.atan2(sin, cos)))
        return int(pb.createMultiBody(0, solid, -1, (x, y, 0.5), facing, **self._on))
