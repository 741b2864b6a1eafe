"""What tasks, simulations and learners say to each other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
State = Mapping[str, Array]  # named quantities; the first axis is the environment
Script = Callable[[State], Array]  # it gives actions in [-1, 1], shape (n, actions)
Reduce = Literal["min", "max", "mean", "sum", "rms", "last"]  # from steps to an episode
SuccessMode = Literal["end", "continue", "next_goal"]
Split = Literal["train", "validation", "test"]


@dataclass(frozen=True)
class Quantity:
    """Describes a value that terms may use and policies may observe.

    `encoding` is how a network is fed it: as it is, as 1 / value (ranges, where the near ones
    matter), or as a unit vector and the logarithm of its length. An `optional` one is observed
    only by name, and gives way to a user's quantity of that name. One that `may_be_absent` is NaN
    on a step that does not give it.
    """

    doc: str = ""
    unit: str = ""
    shape: tuple[int, ...] = ()
    frame: str = ""
    encoding: Literal["plain", "inverse", "direction"] = "plain"
    optional: bool = False
    may_be_absent: bool = False
    steps_ago: int = 0  # in an observation with a history


@dataclass(frozen=True)
class Actions:
    """Describes the action: each part lies in [-1, 1], and 1 commands its limit."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    limits: tuple[float, ...]
    choices: tuple[tuple[float, ...], ...] = ()  # for a task with few distinct actions
    lows: tuple[float, ...] = ()  # what -1 commands, if not minus the limits
    centres: tuple[float, ...] = ()  # what 0 commands, if not 0
    levels: tuple[int, ...] = ()  # if each part takes one of so many values, evenly spaced
    shape: tuple[int, ...] | None = None  # of a command, if it is no row

    @property
    def least(self) -> tuple[float, ...]:
        """What an action of -1 commands, for each part."""
        return self.lows or tuple(-limit for limit in self.limits)

    @property
    def tables(self) -> list[Array]:
        """Return tables of the discrete actions. An action is one row from each, side by side."""
        if self.choices:
            return [np.array(self.choices, np.float32)]
        return [np.linspace(-1, 1, count, dtype=np.float32)[:, None] for count in self.levels]

    @property
    def scales(self) -> tuple[Array, Array, Array]:
        """The centres, and the commands' slopes below them and above them."""
        centres = np.array(self.centres or [0.0] * len(self.limits))
        return centres, centres - self.least, self.limits - centres

    @property
    def single_precision_range(self) -> tuple[Array, Array]:
        """The least and the greatest float32 commands. Rounding a limit may take it outside."""
        ends = np.array([self.least, self.limits])
        rounded = ends.astype(np.float32)
        is_outside = (rounded < ends[0]) | (rounded > ends[1])
        low, high = np.where(is_outside, np.nextafter(rounded, rounded[::-1]), rounded)
        return low, high

    def spread(self, values: Array) -> Array:
        """Return actions for values in [-1, 1]. Discrete choices are spread over that range."""
        tables = self.tables
        if not tables:
            return values
        parts = []
        for column, table in zip(values.T[: len(tables)], tables, strict=True):
            rows = np.minimum((column + 1) / 2 * len(table), len(table) - 1)
            parts.append(table[rows.astype(int)])
        return np.hstack(parts)

    def commands(self, action: Array) -> Array:
        """Return what an action commands, in SI units or in those of an outside environment."""
        centres, below, above = self.scales
        commands: Array = centres + action * np.where(action < 0, below, above)
        return commands.round() if self.levels else commands

    def action_for(self, commands: Array) -> Array:
        """Return the action for these commands. One beyond a limit gives an action beyond 1."""
        centres, below, above = self.scales
        action: Array = commands - centres
        return action / np.maximum(np.where(action < 0, below, above), 1e-9)


@dataclass(frozen=True)
class Film:
    """An episode, in pictures that its own simulator took."""

    steps: tuple[int, ...]
    frames: tuple[bytes, ...]  # a JPEG for each


@dataclass(frozen=True)
class Setup:
    """What a task needs to know to build a simulation."""

    sim: str
    num_envs: int
    split: Split = "train"
    unseen: bool = False  # training never saw the task's files, so none need be held out
    view: Literal["none", "camera", "window"] = "none"
    workers: int = 1  # the processes that an external task may use


@dataclass(frozen=True)
class Behaviour:
    """A scripted way to act, for the audit. `start` takes the episodes' seeds."""

    description: str  # what it is meant to do. The audit says what it did
    start: Callable[[Sequence[int]], Script]


@dataclass(frozen=True)
class Manner:
    """A way of doing a task that a person would remark on, in one episode."""

    text: str  # completes "The robot would ..."
    is_shown: bool
    steps: Array  # flags, of the steps that make it up
    reads: tuple[str, ...] = ()  # the quantities in which a term could notice it; none is any
    is_never_plain: bool = False  # it counts even if the task's own `solve` script shows it
    cure: Mapping[str, Any] | None = None  # a term, weighted in multiples of a step's reward


# 32 bits in all, which every random generator takes whole.
SEEDS: dict[Split, range] = {
    "test": range(2**24),
    "validation": range(2**24, 2**25),
    "train": range(2**25, 2**32),
}


# Quantities that the environment counts.
STREAK = "success_streak"
GOALS = "goals_reached"


@dataclass(frozen=True)
class Episode:
    """One episode of T steps. The first axis of each array is time."""

    setup: Setup
    seed: int
    outcome: str
    states: dict[str, Array]  # T + 1 of each quantity: the start, then after each step
    actions: Array  # (T, actions)
    terms: tuple[str, ...]
    raw: Array  # (T, terms)
    weighted: Array  # (T, terms)
    measures: dict[str, float] = field(default_factory=dict)  # by the config's `metrics`
    truncated: bool = False  # the time limit ended it, though perhaps in success

    @property
    def success(self) -> bool:
        return self.outcome == "success"

    @property
    def steps(self) -> int:
        return len(self.actions)

    @property
    def steps_to_success(self) -> float:
        """Return the steps that success took.

        If the episode went on afterwards, that is until it arrived for good, or the mean for each
        of its goals.
        """
        if self.survived or not (self.success and self.truncated):
            return self.steps
        if GOALS in self.states:
            return self.steps / float(self.states[GOALS][-1])
        return self.steps + 1 - float(self.states[STREAK][-1])

    @property
    def survived(self) -> bool:
        """Whether its success was simply to last until the time limit."""
        return self.success and self.truncated and STREAK not in self.states

    @property
    def rewards(self) -> Array:
        total: Array = self.weighted.sum(axis=1)
        return total
