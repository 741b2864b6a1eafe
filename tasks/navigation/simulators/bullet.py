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
REACH_MARGIN = 0.03  # metres beyond a robot's travel, within which a shape is within reach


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
        world = self._world
        robot = world.robot
        drive = robot.drivetrain
        if self._view != "none":
            for client in self._clients:
                client.remove_pedestrians()
        travel = self._greatest_travel(initial, final)
        reach = travel + REACH_MARGIN + robot.model.overhang
        is_near = (world.clearance < reach).tolist()
        first_targets = drive.targets(initial).tolist()
        last_targets = drive.targets(final).tolist()
        active = world.active
        results = []
        for env in active.tolist():
            client = self._clients[env]
            substeps = self._substeps
            if is_near[env]:
                shapes = world.shapes[env, : world.counts[env]]
                gaps = distances(shapes, *world.pose[env, :2]) - robot.outer_radius
                client.include(shapes[gaps < reach[env]])
                substeps = max(substeps, math.ceil(travel[env] / CONTACT_STEP))
            result = client.drive(
                first_targets[env],
                last_targets[env],
                self._dt,
                substeps,
                watch=is_near[env],
                stop_short=world.contacts_last,
            )
            results.append(result)
            if world.crowd.size:
                client.remove_pedestrians()
            if self._view != "none":
                client.include(self._pedestrians(env))
                client.follow()
        table = np.array(results).reshape(-1, 7)
        world.pose[active] = table[:, :3]
        world.velocity[active] = table[:, 3:6]
        world.hit[active] = table[:, 6]

    def photograph(self) -> Array:
        x, y = self._world.pose[0, :2]
        return photograph(self._clients[0].id, target=[x, y, 0], distance=9, pitch=60)

    def close(self) -> None:
        while self._clients:
            disconnect(self._clients.pop().id)

    def _greatest_travel(self, initial: Array, final: Array) -> Array:
        """Return how far any point of each robot's outline can move in this control step."""
        robot = self._world.robot
        drive = robot.drivetrain
        fastest = np.maximum(abs(drive.twists(initial)), abs(drive.twists(final)))
        lever = robot.outer_radius - robot.outline[2]  # turning does not move a round outline
        travel: Array = (fastest[:, 0] + fastest[:, 1] + fastest[:, 2] * lever) * self._dt
        return travel

    def _pedestrians(self, env: int) -> Array:
        return self._world.shapes[env, : self._world.crowd.size]
