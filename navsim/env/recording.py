"""An episode of a real robot, as a task hands it to `score`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from navsim.common.settings import NonNegative, Settings
from navsim.env.drawing import Drawing
from navsim.env.types import Array, Episode, State


@dataclass(frozen=True)
class ScoreSettings(Settings):
    """The keys under `score`, which say how to read a recording."""

    goal: tuple[float, float] | tuple[float, float, float] | None = None
    odom: str | None = None
    scan: str | Literal[False] | None = None
    command: str | Literal[False] | None = None
    people: str | Literal[False] | None = None
    contact: NonNegative = 0.01
    centre: tuple[float, float] | None = None
    no_return: tuple[Annotated[float, Field(allow_inf_nan=True)], ...] = ()


@dataclass(frozen=True)
class Fit:
    """The settings under which a task's robot responds to commands as a recorded one did.

    Attributes:
        values: By name, in SI units. One that the recording does not show is None.
        overrides: Those that train for that robot.
        notes: Sentences on what was found, and on how well it fits.
    """

    values: dict[str, float | None]
    overrides: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Recording:
    """One episode of a log, as T steps of the task's own length.

    It leaves out whatever the log cannot tell.
    """

    states: State  # T + 1 of each quantity
    actions: Array | None  # (T, actions)
    outcomes: Mapping[str, Array | None]  # T + 1 flags for each of the task's
    events: Mapping[str, Array]  # the same, for those that do not end an episode
    metrics: Callable[[Episode], Mapping[str, float]]
    draw: Callable[[State], Drawing]
    # T + 1 of each quantity that changes between two steps, as when a waypoint moves on.
    resumed: State = field(default_factory=dict)
    previous_action: Array | None = None  # of the step before the first
    seconds_skipped: float = 0.0  # of the log just before it, which belong to no episode
    fit: Fit | None = None  # of the whole log
    label: str = ""  # the user's name for the drive that it is part of

    @property
    def steps(self) -> int:
        return len(next(iter(self.states.values()))) - 1
