"""The PyBullet simulator: a stage for each robot, stepped finely only where it matters."""

import math

import numpy as np

from navsim import Array, Setup

from ..bullet import disconnect, photograph
from .geometry import distances
from .robot import WHEEL_RADIUS, Robot
from .stage import Stage
from .world import Drive, World

FREE_STEP = 0.05  # metres a physics step, at most
CONTACT_STEP = 0.01  # the same, when something is within reach


class BulletDrive(Drive):
    """A PyBullet client for each robot. Only the shapes that a robot nears become bodies."""

    def __init__(self, world: World, setup: Setup, dt: float, rate: float, iterations: int) -> None:
        self._world, self._dt, self._view = world, dt, setup.view
        self._substeps = max(
            round(rate * dt), math.ceil(world.robot.limits.speed * dt / FREE_STEP - 1e-9)
        )
        self._stages = [Stage(world.robot, setup, iterations) for _ in range(setup.num_envs)]

    def reset(self, envs: Array) -> None:
        for env in envs.tolist():
            stage, layout = self._stages[env], self._world.layouts[env]
            stage.reset(layout.start)
            if self._view != "none":
                stage.show(np.vstack([self._pedestrians(env), layout.in_bounds()]), layout.goal)

    def step(self, initial: Array, final: Array) -> None:
        w, robot = self._world, self._world.robot
        if self._view != "none":
            for stage in self._stages:
                stage.remove_pedestrians()
        most = np.maximum(abs(initial), abs(final))
        travel = (most[:, 0] + most[:, 1] * (robot.outer_radius - robot.outline[2])) * self._dt
        reach = travel + 0.03
        is_near = (w.clearance < reach).tolist()
        first, last = _wheel_rates(initial, robot), _wheel_rates(final, robot)
        results = []
        for env, stage in enumerate(self._stages):
            substeps = self._substeps
            if is_near[env]:
                shapes = w.shapes[env, : w.counts[env]]
                apart = distances(shapes, *w.pose[env, :2]) - robot.outer_radius
                stage.include(shapes[apart < reach[env]])
                substeps = max(substeps, math.ceil(travel[env] / CONTACT_STEP))
            results.append(stage.drive(first[env], last[env], self._dt, substeps, is_near[env]))
            stage.remove_pedestrians()
            if self._view != "none":
                stage.include(self._pedestrians(env))
                stage.follow()
        table = np.array(results)
        w.pose[:], w.velocity[:], w.hit[:] = table[:, :3], table[:, 3:6], table[:, 6]

    def photograph(self) -> Array:
        return photograph(self._stages[0].client, [*self._world.pose[0, :2], 0], 9, 60)

    def close(self) -> None:
        while self._stages:
            disconnect(self._stages.pop().client)

    def _pedestrians(self, env: int) -> Array:
        return self._world.shapes[env, : self._world.crowd.size]


def _wheel_rates(twist: Array, robot: Robot) -> list[list[float]]:
    rims = twist[:, :1] + twist[:, 1:] * (-robot.half_track, robot.half_track)
    rates: list[list[float]] = (rims / WHEEL_RADIUS).tolist()
    return rates
