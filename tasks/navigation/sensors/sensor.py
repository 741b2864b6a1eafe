"""What every sensor provides."""

from abc import ABC, abstractmethod

from navsim import Array, Quantity

from ..rules import NavigationRules
from ..world.state import World


class Sensor(ABC):
    """Reads some quantities, for a batch of robots. Sensors are updated in the task's order."""

    def __init__(self, rules: NavigationRules, world: World) -> None:
        self.world = world
        self.readings: dict[str, Array] = {}  # arrays that `update` keeps current, in place

    @staticmethod
    @abstractmethod
    def quantities(rules: NavigationRules) -> dict[str, Quantity]:
        """Describes the readings."""

    @abstractmethod
    def update(self, envs: Array) -> None:
        """These robots have moved."""

    def reset(self, envs: Array) -> None:
        """These robots have new layouts."""
        self.update(envs)

    def place(self, envs: Array) -> None:
        """These robots have been put elsewhere in their layouts."""
        self.reset(envs)
