"""The PyBullet simulator: a client for each robot, stepped finely only where it matters."""

import math

import numpy as np

from navsim import Array, Setup

from ...bullet import disconnect, photograph
from ..geometry.shapes import distances
from ..world.state import World
from .bullet_client import BulletClient
from .simulator import Simulator

CONTACT_STEP = 0.01  # metres a physics step, at most, when something is within reach


class BulletSimulator(Simulator):
    """A PyBullet client for each robot. Only the shapes that a robot nears become bodies."""

    def __init__(self, world: World, setup: Setup, dt: float, rate: float, iterations: int) -> None:
        self._world = world
        self._dt = dt
        self._view = setup.view
        drive = world.robot.drivetrain
        model = world.robot.model
        self._clients = [
            BulletClient(drive, model, setup, iterations) for _ in range(setup.num_envs)
        ]
        self._substeps = self._clients[0].substeps(dt, rate)

    def reset(self, envs: Array) -> None:
        for env in envs.tolist():
            client = self._clients[env]
            layout = self._world.layouts[env]
            client.reset(layout.start)
            if self._view != "none":
                client.show(np.vstack([self._pedestrians(env), layout.in_bounds()]), layout.goal)

    def step(self, initial: Array, final: Array) -> None:
        w = self._world
        robot = self._world.robot
        if self._view != "none":
            for client in self._clients:
                client.remove_pedestrians()
        drive = robot.drivetrain
        most = np.maximum(abs(drive.twists(initial)), abs(drive.twists(final)))
        lever = robot.outer_radius - robot.outline[2]
        travel = (most[:, 0] + most[:, 1] + most[:, 2] * lever) * self._dt
        reach = travel + 0.03 + robot.model.overhang
        is_near = (w.clearance < reach).tolist()
        first, last = drive.targets(initial).tolist(), drive.targets(final).tolist()
        active = w.active
        results = []
        for env in active.tolist():
            client = self._clients[env]
            substeps = self._substeps
            if is_near[env]:
                shapes = w.shapes[env, : w.counts[env]]
                apart = distances(shapes, *w.pose[env, :2]) - robot.outer_radius
                client.include(shapes[apart < reach[env]])
                substeps = max(substeps, math.ceil(travel[env] / CONTACT_STEP))
            ramp = first[env], last[env], self._dt, substeps
            results.append(client.drive(*ramp, is_near[env], w.contacts_last))
            if w.crowd.size:
                client.remove_pedestrians()
            if self._view != "none":
                client.include(self._pedestrians(env))
                client.follow()
        table = np.array(results).reshape(-1, 7)
        w.pose[active], w.velocity[active], w.hit[active] = table[:, :3], table[:, 3:6], table[:, 6]

    def photograph(self) -> Array:
        return photograph(self._clients[0].id, [*self._world.pose[0, :2], 0], 9, 60)

    def close(self) -> None:
        while self._clients:
            disconnect(self._clients.pop().id)

    def _pedestrians(self, env: int) -> Array:
        return self._world.shapes[env, : self._world.crowd.size]
