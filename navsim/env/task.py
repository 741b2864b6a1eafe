"""What a task provides. It says what happened, and leaves the reward to the terms."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field

from navsim.common.errors import ConfigError
from navsim.common.registry import C, Registry
from navsim.common.settings import Positive, Settings
from navsim.env.drawing import Drawing
from navsim.env.recording import Recording, ScoreSettings
from navsim.env.settings import MetricSettings
from navsim.env.simulation import Simulation
from navsim.env.types import (
    Actions,
    Array,
    Behaviour,
    Episode,
    Film,
    Manner,
    Quantity,
    Reduce,
    Setup,
    State,
    SuccessMode,
)


@dataclass(frozen=True)
class SimulatorSpec:
    """What a simulator costs, from which navsim sizes its batches."""

    bytes_per_env: float
    seconds_per_step: float | None  # of one environment, if that is known
    is_vectorised: bool  # one more environment in a batch costs almost nothing
    has_costly_instances: bool  # so no batch is larger than training's
    has_own_processes: bool  # so navsim does not share its batch among workers


@dataclass(frozen=True)
class MetricSpec:
    """How a metric is reported."""

    is_fraction: bool = False  # it lies between 0 and 1
    has_tail: bool = False  # its 5th percentile is reported too
    presumes_success: bool = False  # it means nothing if the config changes the rule of success
    why_unmeasured: str = ""  # if this config never gives it: the reason, and the fix


@dataclass(frozen=True)
class Imported:
    """An experiment's file, and a line for each thing that was mapped, left out or assumed."""

    text: str
    mapped: list[str]
    not_planar: list[str]
    assumed: list[str]
    to_fill: list[str]  # the keys that need a formula


@dataclass(frozen=True, kw_only=True)
class Task(Settings, ABC):
    """A task's rules. Its fields are the keys under `task`, and the groups `scene` and `robot`."""

    dt: Positive = 0.1  # seconds a control step
    max_steps: Annotated[int, Field(ge=1, le=10_000)] = 100
    observations: tuple[str, ...] = ()  # what the policy sees; all the quantities if empty

    defaults: ClassVar[Mapping[str, Any]] = {}  # its config, for a task with no YAML file
    curriculum_keys: ClassVar[tuple[str, ...]] = ()  # what may change between episodes
    sensing_keys: ClassVar[tuple[str, ...]] = ()  # its fields that change only what is observed
    file_keys: ClassVar[tuple[str, ...]] = ()  # they name files, which count by their content
    config_groups: ClassVar[Mapping[str, Registry[Any]]] = {}  # kinds of scene, or of robot
    part_registries: ClassVar[tuple[Registry[Any], ...]] = ()  # it uses every class in them
    superseded_keys: ClassVar[Mapping[str, tuple[str, ...]]] = {}  # of those; one clears others

    # Its simulators. navsim reads these through `simulator_spec`.
    simulators: ClassVar[tuple[str, ...]] = ("fast",)  # the first is the default for evaluation
    bytes_per_env: ClassVar[Mapping[str, float]] = {}  # by simulator, beyond its quantities
    is_external: ClassVar[bool] = False  # it wraps someone else's simulator, as task=gym does

    # Its metrics. navsim reads these through `metric_spec`.
    metric_units: ClassVar[Mapping[str, str]] = {}
    shares: ClassVar[tuple[str, ...]] = ()  # prefixes of the metrics that lie between 0 and 1
    tails: ClassVar[tuple[str, ...]] = ()  # the metrics whose lowest values matter
    success_metrics: ClassVar[tuple[str, ...]] = ()  # those that presume its own rule of success
    beside_success: ClassVar[tuple[str, ...]] = ()  # those that a result gives beside success
    # For `require`: by metric, something of each step that moves with it, in about its units.
    metrics_by_step: ClassVar[Mapping[str, MetricSettings]] = {}

    deployment_files: ClassVar[tuple[Path, ...]] = ()  # `export` copies them beside the policy

    # For replays, the audit and `tune`.
    traces: ClassVar[tuple[str, ...]] = ()  # the quantities that a replay plots
    finite: ClassVar[bool] = False  # deterministic, fully observed, and with `choices`
    shaping: ClassVar[Mapping[str, Any]] = {}  # a term that guides without loopholes
    guide: ClassVar[Mapping[str, Any]] = {}  # for fixes, one that is easier to learn from
    # The terms that move some metrics or quantities, with ranges. A weight is in multiples of
    # the user's per-step reward.
    tuning_terms: ClassVar[Mapping[tuple[str, ...], Mapping[str, Mapping[str, Any]]]] = {}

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

    def simulator_spec(self, sim: str) -> SimulatorSpec:
        return SimulatorSpec(
            bytes_per_env=self.bytes_per_env.get(sim, 0),
            seconds_per_step=self.cost_of_step(),
            is_vectorised=sim == "fast" and not self.is_external,
            has_costly_instances=self.is_external,
            has_own_processes=self.is_external,
        )

    def metric_spec(self, name: str) -> MetricSpec:
        return MetricSpec(
            is_fraction=name.startswith(self.shares),
            has_tail=name in self.tails,
            presumes_success=name in self.success_metrics,
        )

    def learner_defaults(self, learner: str) -> Mapping[str, Any]:
        """By dotted key, defaults that only the built task knows, such as a batch size.

        They apply together, and only if the user set none of them.
        """
        return {}

    def ends_episodes(self) -> bool:
        """Whether its simulator ends episodes, by the quantity env_terminated.

        Such an ending is the outcome `failure`, unless it is a success.
        """
        return self.is_external

    def success_mode(self) -> SuccessMode:
        """Whether success ends an episode, must hold at its end, or brings the next goal."""
        return "end"

    def missing_success(self) -> str:
        """For a task with no rule of success, the message that asks for one."""
        return ""

    def unreported_success(self, inputs: Collection[str]) -> str:
        """If one of the quantities that success reads has never been given, a message that says so.

        It is asked when no episode succeeded. In `inputs`, `success` stands for its own rule.
        """
        return ""

    def lasting_events(self, before: State, after: State) -> Mapping[str, Array]:
        """Flags for the outcomes that happened on a step, where these do not end the episode."""
        return {}

    def preflight_warnings(self, sims: Collection[str]) -> Sequence[str]:
        """What a user should know before a run in these simulators."""
        return ()

    def model_notes(self) -> Sequence[str]:
        """What it read from the user's files, and what it assumed. A run prints and saves them."""
        return ()

    def metrics(self, episode: Episode) -> Mapping[str, float]:
        """Measures of an episode. Each is averaged over the episodes where it is finite."""
        return {}

    def step_metrics(self, before: State, after: State) -> Mapping[str, tuple[Reduce, Array]]:
        """Metrics that get a training curve: each one's value for a step, or NaN for none."""
        return {}

    def narrate(self, episode: Episode) -> str:
        """A line about one episode, for the result."""
        return ""

    def describe(self, episode: Episode) -> str:
        """For an episode that timed out, "The robot would ...". The audit has a general form."""
        return ""

    def manners(self, episode: Episode) -> Mapping[str, Manner]:
        """For a success. With none, the audit compares its quantities with the reference's."""
        return {}

    def draw(self, setup: Setup, seed: int, states: State) -> Drawing | None:
        """A picture of an episode. Here the first axis of `states` is time."""
        return None

    def map_speeds(self) -> Sequence[float]:
        """Those at which a page maps the reward over the drawing. It needs `Simulation.place`."""
        return ()

    def film_episode(self, episode: Episode) -> Film | None:
        """For a task that cannot `draw`, but has a camera."""
        return None

    def cost_of_step(self) -> float | None:
        """The seconds that one environment takes for a step, if the audit must mind them."""
        return None

    def package_versions(self) -> Mapping[str, str]:
        """The versions of further packages that it runs on. A run records them."""
        return {}

    def behaviours(self, setup: Setup) -> Mapping[str, Behaviour]:
        """Scripts for the audit. The one called `solve` solves the task promptly."""
        return {}

    def deployment(self) -> Mapping[str, Any]:
        """What `deployment_files` need to know of it, for policy.json. A run records that."""
        return {}

    @classmethod
    def deployment_problem(cls, description: Mapping[str, Any]) -> str:
        """Why those files cannot run the policy with that policy.json, if they cannot."""
        return ""

    def simulator_binding(self) -> str:
        """For an exported reward: the source of a class with a method for each quantity."""
        return ""

    def binding_warnings(self, quantities: Collection[str]) -> Sequence[str]:
        """Where that class gives these quantities otherwise than the task does."""
        return ()

    @classmethod
    def imported_from(cls, environment: Mapping[str, Any]) -> Imported | None:
        """For `import`: an experiment like an Isaac Lab or mjlab environment, if it can be one."""
        return None

    def read_recording(self, path: Path, settings: ScoreSettings) -> Sequence[Recording]:
        """For `score`: the episodes in a log of a real robot."""
        raise ConfigError("Only task=navigation can score a recording. Leave the task out.")

    @classmethod
    def code_named_in(cls, config: Mapping[str, Any]) -> str:
        """A file that it would run if it were built from that config, if there is one."""
        return ""

    def fixed_episodes(self, setup: Setup) -> int | None:
        """If seeds go round a fixed list of episodes, its length. Evaluation plays each once."""
        return None

    def varies_within_worlds(self) -> bool:
        """Return whether two seeds of one fixed world still give different episodes."""
        return False

    def files(self) -> Sequence[Path]:
        """The files that it reads, such as maps. A run records their hashes."""
        return ()

    def worlds_played(self, setup: Setup) -> Sequence[Path]:
        """Return a file for each world that the setup's split plays, by which to recognise it."""
        return self.files()

    def code_hashes(self) -> Mapping[str, str]:
        """Of the user's code that it runs in other processes, by what a message should call it."""
        return {}

    def model_files(self) -> Sequence[Path]:
        """Likewise those of the robot. Unlike another map, they leave a test as it was."""
        return ()


TASKS: Registry[Task] = Registry("task", Task)


def register_task(name: str) -> Callable[[C], C]:
    """Class decorator: the task can then be chosen with `task=name`."""
    return TASKS.register(name)
