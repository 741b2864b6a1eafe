"""What tasks, simulations and learners say to each other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
State = Mapping[str, Array]  # named quantities; the first axis is the environment
Controller = Callable[[State], Array]  # actions in [-1, 1], shape (n, actions)
Reduce = Literal["min", "max", "mean", "sum", "rms", "last"]  # from steps to an episode
SuccessMode = Literal["end", "continue", "next_goal"]
Split = Literal["train", "validation", "test"]


@dataclass(frozen=True)
class Quantity:
    """Describes a reading that terms may use and policies may observe.

    `encoding` is how a network is fed it: as it is, as 1 / value (ranges, where the near ones
    matter), or as a unit vector and the logarithm of its length. An `optional` one is observed
    only by name, and gives way to a user's quantity of that name.
    """

    doc: str = ""
    unit: str = ""
    shape: tuple[int, ...] = ()
    frame: str = ""
    encoding: Literal["plain", "inverse", "direction"] = "plain"
    optional: bool = False


@dataclass(frozen=True)
class Actions:
    """Describes the action: each part lies in [-1, 1], and 1 commands its limit."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    limits: tuple[float, ...]
    choices: tuple[tuple[float, ...], ...] = ()  # for a task with few distinct actions
    lows: tuple[float, ...] = ()  # what -1 commands, if not minus the limits. 0 always commands 0

    @property
    def least(self) -> tuple[float, ...]:
        return self.lows or tuple(-limit for limit in self.limits)

    def commands(self, action: Array) -> Array:
        """In SI units."""
        return action * np.where(action < 0, np.abs(self.least), self.limits)

    def action_for(self, commands: Array) -> Array:
        """The inverse. A command beyond a limit gives an action beyond 1."""
        return commands / np.where(commands < 0, np.maximum(np.abs(self.least), 1e-9), self.limits)


@dataclass(frozen=True)
class Setup:
    """What a task needs to know to build a simulation."""

    sim: str
    num_envs: int
    split: Split = "train"
    unseen: bool = False  # training never saw the task's files, so none need be held out
    view: Literal["none", "camera", "window"] = "none"


@dataclass(frozen=True)
class Behaviour:
    """A scripted way to act, for the audit. `start` takes the episodes' seeds."""

    description: str  # completes "The robot would ..."
    start: Callable[[Sequence[int]], Controller]
