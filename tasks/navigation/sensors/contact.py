"""What the robot touched."""

import numpy as np

from navsim import Array, Quantity

from ..geometry.shapes import KINDS
from ..rules import NavigationRules
from ..world.state import World
from .sensor import Sensor


class ContactSensor(Sensor):
    def __init__(self, rules: NavigationRules, world: World) -> None:
        super().__init__(rules, world)
        self._kinds = np.arange(len(KINDS))[:, None]
        self._hits = np.zeros((len(KINDS), len(world.pose)), bool)
        self.readings = {f"hit_{kind}": self._hits[k] for k, kind in enumerate(KINDS)}

    @staticmethod
    def quantities(rules: NavigationRules) -> dict[str, Quantity]:
        return {f"hit_{kind}": Quantity(f"1 if the last step touched any {kind}") for kind in KINDS}

    def update(self, envs: Array) -> None:
        np.equal(self.world.hit, self._kinds, out=self._hits)
