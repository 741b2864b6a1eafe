"""Whether the robot keeps off the road."""

import numpy as np

from navsim import Array, Quantity

from ..geometry.compiled import compiled
from ..geometry.shapes import distance
from ..rules import NavigationRules
from ..world.state import World
from .sensor import Sensor


class SidewalkSensor(Sensor):
    def __init__(self, rules: NavigationRules, world: World) -> None:
        super().__init__(rules, world)
        self._sidewalks = np.zeros((len(world.pose), 0, 8))
        self._counts = np.zeros(len(world.pose), np.int64)
        self._on_sidewalk = np.ones(len(world.pose), np.float32)
        self.readings = {"on_sidewalk": self._on_sidewalk}

    @staticmethod
    def quantities(rules: NavigationRules) -> dict[str, Quantity]:
        return {"on_sidewalk": Quantity("0 while its centre is on a road, else 1")}

    def reset(self, envs: Array) -> None:
        for env in envs.tolist():
            sidewalks = self.world.layouts[env].sidewalks
            lacking = len(sidewalks) - self._sidewalks.shape[1]
            if lacking > 0:
                self._sidewalks = np.pad(self._sidewalks, ((0, 0), (0, lacking), (0, 0)))
            if self._sidewalks.size:
                self._sidewalks[env, : len(sidewalks)] = sidewalks
                self._counts[env] = len(sidewalks)
        self.update(envs)

    def update(self, envs: Array) -> None:
        if self._sidewalks.size:
            _check_paving(envs, self._sidewalks, self._counts, self.world.pose, self._on_sidewalk)


@compiled
def _check_paving(
    envs: Array, sidewalks: Array, counts: Array, pose: Array, on_sidewalk: Array
) -> None:
    """Write 1 for each robot whose centre is on a sidewalk, and 0 for one on a road."""
    for env in envs:
        on_sidewalk[env] = counts[env] == 0  # a scene with no sidewalks has no roads
        for i in range(counts[env]):
            if distance(sidewalks[env], i, pose[env, 0], pose[env, 1]) <= 0:
                on_sidewalk[env] = 1
