"""Where a robot believes its goal to be, when its odometry drifts.

Terms, outcomes and metrics read the truth. A policy is given the estimates.
"""

import math
from dataclasses import replace

import numpy as np

from navsim import Array, Quantity, ends_of

from ..rules import NavigationRules
from ..sensors.odometry import Odometry
from ..world.state import World
from .waypoints import SCALARS, VECTORS, Waypoints

DRIFT_STREAM = 22  # the purpose of its random numbers
ESTIMATED = {name: f"estimated_{name}" for name in (*VECTORS, *SCALARS, "position")}


class DriftingWaypoints(Waypoints):
    """Waypoints that are also read from a position whose error grows with each metre.

    The error keeps one direction through an episode, and starts again from 0 at each new goal.
    """

    def __init__(self, rules: NavigationRules, world: World) -> None:
        super().__init__(rules, world)
        count = len(world.pose)
        self._drifts = np.zeros((count, 2))  # the error that one metre adds
        self._errors = np.zeros((count, 2))
        self._last_positions = np.zeros((count, 2))
        self._estimated_pose = np.zeros((count, 3))
        self._estimated_vectors = np.zeros((len(VECTORS), count, 2), np.float32)
        self._estimated_scalars = np.zeros((len(SCALARS), count), np.float32)
        arrays = [*self._estimated_vectors, *self._estimated_scalars, self._estimated_pose[:, :2]]
        self.readings |= zip(ESTIMATED.values(), arrays, strict=True)

    @staticmethod
    def quantities(rules: NavigationRules) -> dict[str, Quantity]:
        quantities = Waypoints.quantities(rules)
        true = quantities | Odometry.quantities(rules)
        for name, estimated in ESTIMATED.items():
            doc = f"{name}, as a policy is given it under task.odometry_drift"
            quantities[estimated] = replace(true[name], doc=doc, optional=True)
        return quantities

    def reset(self, envs: Array) -> None:
        for env in envs.tolist():
            rng = np.random.default_rng([self.world.seeds[env], DRIFT_STREAM])
            size = rng.uniform(*ends_of(self.rules.odometry_drift))
            angle = rng.uniform(0, math.tau)
            self._drifts[env] = size * math.cos(angle), size * math.sin(angle)
        self._errors[envs] = 0
        self._last_positions[envs] = self.world.pose[envs, :2]
        super().reset(envs)

    def update(self, envs: Array) -> None:
        positions = self.world.pose[envs, :2]
        driven = np.linalg.norm(positions - self._last_positions[envs], axis=1, keepdims=True)
        self._errors[envs] += driven * self._drifts[envs]
        self._last_positions[envs] = positions
        super().update(envs)

    def _read(self, envs: Array) -> None:
        super()._read(envs)
        self._estimated_pose[envs, :2] = self.world.pose[envs, :2] + self._errors[envs]
        self._measure_from(
            self._estimated_pose, envs, self._estimated_vectors, self._estimated_scalars
        )
