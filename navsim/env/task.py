"""What a task and its simulators provide. A task says what happened, never what it was worth."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from numpy.typing import NDArray
from pydantic import Field

from navsim.registry import C, Registry
from navsim.settings import Positive, Settings

if TYPE_CHECKING:
    from navsim.env.drawing import Drawing
    from navsim.env.episodes import Episode

Array = NDArray[Any]
State = Mapping[str, Array]  # named quantities; the first axis is the environment
Controller = Callable[[State], Array]  # actions in [-1, 1], shape (n, actions)
Split = Literal["train", "validation", "test"]


@dataclass(frozen=True)
class Quantity:
    """Describes a reading that terms may use and policies may observe.

    `encoding` is how a network is fed it: as it is, as 1 / value (ranges, where the near ones
    matter), or as a unit vector and the logarithm of its length.
    """

    doc: str = ""
    unit: str = ""
    shape: tuple[int, ...] = ()
    frame: str = ""
    encoding: Literal["plain", "inverse", "direction"] = "plain"


@dataclass(frozen=True)
class Actions:
    """Describes the action: each part lies in [-1, 1], and 1 commands its limit."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    limits: tuple[float, ...]
    choices: tuple[tuple[float, ...], ...] = ()  # for a task with few distinct actions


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
        """The task's quantities. They are copied, so views of the state will do."""

    def advance(self) -> bool:
        """Move goals on, and say whether any moved.

        It is called once a step is scored, so that both ends of a step share one goal.
        """
        return False

    def photograph(self) -> Array | None:
        """The simulator's own RGB picture of the first environment, if it has a camera."""
        return None

    def close(self) -> None:  # noqa: B027
        """Free what the simulator holds."""


@dataclass(frozen=True, kw_only=True)
class Task(Settings, ABC):
    """A task's rules. Its fields are the keys under `task`, and the groups `scene` and `robot`."""

    dt: Positive = 0.1  # seconds a control step
    max_steps: Annotated[int, Field(ge=1, le=10_000)] = 100
    observations: tuple[str, ...] = ()  # what the policy sees; all the quantities if empty

    simulators: ClassVar[tuple[str, ...]] = ("fast",)  # the first is the default, and the judge
    defaults: ClassVar[Mapping[str, Any]] = {}  # its config, for a task with no YAML file
    finite: ClassVar[bool] = False  # deterministic, fully observed, and with `choices`
    shares: ClassVar[tuple[str, ...]] = ()  # prefixes of the metrics that lie between 0 and 1
    traces: ClassVar[tuple[str, ...]] = ()  # the quantities that a replay plots
    shaping: ClassVar[Mapping[str, Any]] = {}  # a term that guides without loopholes

    @abstractmethod
    def quantities(self) -> Mapping[str, Quantity]:
        """What its simulations read."""

    @abstractmethod
    def actions(self) -> Actions: ...

    @abstractmethod
    def simulation(self, setup: Setup) -> Simulation: ...

    @abstractmethod
    def outcomes(self, state: State) -> Mapping[str, Array]:
        """A flag for `success`, and one for each kind of failure."""

    def metrics(self, episode: Episode) -> Mapping[str, float]:
        """Measures of an episode. Each is averaged over the episodes where it is finite."""
        return {}

    def narrate(self, episode: Episode) -> str:
        """A line about one episode, for the result."""
        return ""

    def draw(self, setup: Setup, seed: int, states: State) -> Drawing | None:
        """A picture of an episode. Here the first axis of `states` is time."""
        return None

    def behaviours(self, setup: Setup) -> Mapping[str, Behaviour]:
        """Scripts for the audit. The one called `solve` does the job promptly."""
        return {}

    def fixed_episodes(self, setup: Setup) -> int | None:
        """If seeds go round a fixed list of episodes, its length. Evaluation plays each once."""
        return None

    def files(self) -> Sequence[Path]:
        """The files that it reads, such as maps. A run records their hashes."""
        return ()


TASKS: Registry[Task] = Registry("task", Task)


def register_task(name: str) -> Callable[[C], C]:
    """Class decorator: the task can then be chosen with `task=name`."""
    return TASKS.register(name)
