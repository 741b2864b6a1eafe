"""What a task's simulators provide."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any

from navsim.env.types import Array, State


class Simulation(ABC):
    """The state of a batch of environments, in NumPy. No environment may affect another."""

    @abstractmethod
    def reset(self, envs: Array, seeds: Array) -> None:
        """Start an episode in each of `envs`. Its seed alone must decide it."""

    @abstractmethod
    def step(self, action: Array) -> None:
        """Simulate one control step."""

    @abstractmethod
    def read(self) -> State:
        """Return the task's quantities. They are copied, so views of the state will do."""

    def given_as_nan(self) -> Collection[str]:
        """Return the quantities that may be absent, and whose NaN in the last `read` is a fault."""
        return ()

    def advance(self) -> bool:
        """Move goals on, and say whether any moved.

        It is called once a step's transition is made, so that both ends of a step share one goal.
        """
        return False

    def skip_until_reset(self, envs: Array) -> None:  # noqa: B027
        """Note that these environments have no episode left, so `step` need not move them."""

    def next_goals(self, envs: Array) -> None:
        """Give new goals to these environments, which have reached theirs.

        It is called only where the task's `success_mode` is next_goal.
        """
        raise NotImplementedError(f"{type(self).__name__} must define next_goals.")

    def adopt(self, task: Any) -> None:  # noqa: B027
        """Follow this task in new episodes. A curriculum has moved one of its `curriculum_keys`."""

    def place(self, points: Array, heading: float | None, speed: float) -> Array:
        """Put each robot one step short of its point, in steady motion, for the map of the reward.

        With no `heading` it faces its goal. Returns the action that keeps that motion up.
        """
        raise NotImplementedError(f"A task with map_speeds needs {type(self).__name__}.place.")

    def photograph(self) -> Array | None:
        """Return the simulator's own RGB picture of the first environment, if it has a camera."""
        return None

    def close(self) -> None:  # noqa: B027
        """Free what the simulator holds."""
