"""The interface of a sensor, and the registry through which a plugin adds one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from navsim import Array, Quantity, Registry

from ..rules import NavigationRules
from ..world.state import World

S = TypeVar("S", bound=type)


@dataclass(eq=False)
class Sensor(ABC):
    """Reads some quantities from the world, for a batch of robots.

    Attributes:
        rules: The task's settings, with its `scene` and its `robot`.
        world: The true state of every robot, and of what is around it.
        readings: An array for each quantity, with a row for each robot. They start as zeros.
    """

    rules: NavigationRules
    world: World

    def __post_init__(self) -> None:
        count = len(self.world.pose)
        self.readings: dict[str, Array] = {
            name: np.zeros((count, *quantity.shape), np.float32)
            for name, quantity in self.quantities(self.rules).items()
        }

    @staticmethod
    @abstractmethod
    def quantities(rules: NavigationRules) -> dict[str, Quantity]:
        """Describe each of its readings, by name."""

    @abstractmethod
    def update(self, envs: Array) -> None:
        """Write the readings of the robots with these indices, which have moved."""

    def reset(self, envs: Array) -> None:
        """Write the readings of the robots with these indices, which begin an episode."""
        self.update(envs)

    def place(self, envs: Array) -> None:
        """Write the readings of robots that were put elsewhere, as for a map of the reward."""
        self.reset(envs)


SENSORS: Registry[Sensor] = Registry("sensor", Sensor)


def register_sensor(name: str) -> Callable[[S], S]:
    """Return a class decorator that adds a `Sensor` to navigation, under `name`."""
    return SENSORS.register(name)
