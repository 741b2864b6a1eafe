"""`task.history`: the latest observations side by side, newest first."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from navsim.env.types import Array, Quantity


class History:
    """Stacks the latest observations. Early in an episode, its first one fills the rest."""

    def __init__(self, length: int) -> None:
        self._ago = np.arange(length)
        self._ring = np.zeros((0, length, 0), np.float32)

    def stacked(self, observation: Array, steps: Array) -> Array:
        """Record this step's observation, and return the stack. `steps` counts each episode's."""
        count = len(observation)
        length = len(self._ago)
        if len(self._ring) != count:
            self._ring = np.zeros((count, length, observation.shape[1]), np.float32)
        envs = np.arange(count)
        steps = steps.astype(int)
        self._ring[envs, steps % length] = observation
        earlier = np.maximum(steps[:, None] - self._ago, 0) % length
        stacked: Array = self._ring[envs[:, None], earlier]
        return stacked.reshape(count, -1)


def with_history(observed: Mapping[str, Quantity], length: int) -> dict[str, Quantity]:
    """Add the earlier steps' quantities, under names such as `lidar[-1]`."""
    return {
        f"{name}[-{ago}]" if ago else name: replace(quantity, steps_ago=ago)
        for ago in range(length)
        for name, quantity in observed.items()
    }


def newest(observed: Mapping[str, Quantity]) -> dict[str, Quantity]:
    """Return the observed quantities without their copies from earlier steps."""
    return {name: quantity for name, quantity in observed.items() if not quantity.steps_ago}


def history_length(observed: Mapping[str, Quantity]) -> int:
    """Return how many steps an observation spans."""
    return 1 + max(quantity.steps_ago for quantity in observed.values())
