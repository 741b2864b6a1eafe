"""What the robot touches."""

import numpy as np

from navsim import Array, Quantity, State

from ..geometry.shapes import KINDS
from ..rules import NavigationRules
from ..world.state import World
from .sensor import Sensor

RELEASE = 0.03  # metres. A contact lasts until the robot is so far off, or it would flicker


class ContactSensor(Sensor):
    def __init__(self, rules: NavigationRules, world: World) -> None:
        super().__init__(rules, world)
        self._kinds = np.arange(len(KINDS))[:, None]
        self._hits = np.zeros((len(KINDS), len(world.pose)), bool)
        self._any = np.zeros(len(world.pose), bool)
        self.readings = {f"hit_{kind}": self._hits[k] for k, kind in enumerate(KINDS)}
        self.readings["contact"] = self._any

    @staticmethod
    def quantities(rules: NavigationRules) -> dict[str, Quantity]:
        hits = {f"hit_{kind}": Quantity(f"1 if the last step touched any {kind}") for kind in KINDS}
        return hits | {"contact": Quantity("1 while it touches anything", optional=True)}

    def reset(self, envs: Array) -> None:
        if self.world.contacts_last:
            self._hits[:, envs] = self._any[envs] = False
        else:
            self.update(envs)

    def update(self, envs: Array) -> None:
        world = self.world
        if world.contacts_last:
            self._hits[:] = (world.hit == self._kinds) | (self._hits & (world.clearances < RELEASE))
            self._hits.any(axis=0, out=self._any)
        else:
            np.equal(world.hit, self._kinds, out=self._hits)
            np.greater_equal(world.hit, 0, out=self._any)


def new_contacts(before: State, after: State) -> Array:
    """Return a flag for each robot that has begun to touch a kind of thing."""
    begun: Array = np.any([after[f"hit_{kind}"] > before[f"hit_{kind}"] for kind in KINDS], axis=0)
    return begun


def contacts_over(states: State) -> Array:
    """Flag each step of an episode on which a contact began."""
    before = {name: values[:-1] for name, values in states.items()}
    after = {name: values[1:] for name, values in states.items()}
    return new_contacts(before, after)
