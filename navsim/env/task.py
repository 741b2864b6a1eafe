"""What a task must provide. It says what happened, and leaves the reward to the terms."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from navsim.common.registry import C, Registry
from navsim.common.settings import Positive, Settings
from navsim.env.interfaces import (
    Auditable,
    Configurable,
    Deployable,
    Episodic,
    Measured,
    Portable,
    Simulated,
    Traceable,
    Viewable,
)
from navsim.env.simulation import Simulation
from navsim.env.types import Actions, Array, Quantity, Setup, State


@dataclass(frozen=True, kw_only=True)
class Task(
    Settings,
    Configurable,
    Episodic,
    Measured,
    Auditable,
    Viewable,
    Traceable,
    Deployable,
    Portable,
    Simulated,
    ABC,
):
    """A task's rules. Its fields are the keys under `task`, and the groups `scene` and `robot`.

    A subclass writes the four methods below. All that it inherits is optional.

    Attributes:
        dt: The seconds of a control step.
        max_steps: The steps after which an episode times out.
        observations: The quantities that the policy observes. If empty, it observes them all.
    """

    dt: Positive = 0.1
    max_steps: Annotated[int, Field(ge=1, le=10_000)] = 100
    observations: tuple[str, ...] = ()

    @abstractmethod
    def quantities(self) -> Mapping[str, Quantity]:
        """Describe, by name, each quantity that its simulations read."""

    @abstractmethod
    def actions(self) -> Actions:
        """Describe the parts of an action, and what each commands."""

    @abstractmethod
    def simulation(self, setup: Setup) -> Simulation:
        """Return a new simulation of `setup.num_envs` environments."""

    @abstractmethod
    def outcomes(self, state: State) -> Mapping[str, Array]:
        """Return a flag for `success`, and one for each kind of failure, for each environment."""


TASKS: Registry[Task] = Registry("task", Task)


def register_task(name: str) -> Callable[[C], C]:
    """Return a class decorator after which the task can be chosen with `task=name`."""
    return TASKS.register(name)
