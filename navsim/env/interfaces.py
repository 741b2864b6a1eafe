"""The optional parts of a task's interface. Each class is what one feature may ask of a task.

`Task` inherits them all, and every member has a default, so a task overrides only what it needs.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from navsim.common.errors import ConfigError
from navsim.common.registry import Registry
from navsim.env.drawing import Drawing
from navsim.env.recording import Recording, ScoreSettings
from navsim.env.settings import MetricSettings
from navsim.env.types import (
    Array,
    Behaviour,
    Episode,
    Film,
    Manner,
    Reduce,
    Setup,
    State,
    SuccessMode,
)


class Configurable:
    """How a task's keys behave in a config.

    Attributes:
        defaults: Its config, for a task with no YAML file.
        curriculum_keys: The keys that may change between episodes.
        sensing_keys: Its fields that change only what a policy observes.
        superseded_keys: For a key, those that setting it clears.
        config_groups: By group, the registry from which a config chooses one part, as a scene.
        part_registries: The registries whose every class it uses, as with sensors.
    """

    defaults: ClassVar[Mapping[str, Any]] = {}
    curriculum_keys: ClassVar[tuple[str, ...]] = ()
    sensing_keys: ClassVar[tuple[str, ...]] = ()
    superseded_keys: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    config_groups: ClassVar[Mapping[str, Registry[Any]]] = {}
    part_registries: ClassVar[tuple[Registry[Any], ...]] = ()

    def learner_defaults(self, learner: str) -> Mapping[str, Any]:
        """Return by dotted key the defaults that only the built task knows, such as a batch size.

        They apply together, and only if the user set none of them.
        """
        return {}

    def implied_settings(self) -> Mapping[str, Any]:
        """Return by dotted key what its other settings call for. A key that the user set stays."""
        return {}

    def stand_ins(self) -> Mapping[str, str]:
        """Return for some quantities another that a policy is given, such as an estimate."""
        return {}

    def preflight_warnings(self, sims: Collection[str]) -> Sequence[str]:
        """Return what a user should know before a run in these simulators."""
        return ()


class Episodic:
    """Which episodes a task has, and what ends them."""

    def success_mode(self) -> SuccessMode:
        """Return whether success ends an episode, must hold at its end, or brings the next goal."""
        return "end"

    def lasting_events(self, before: State, after: State) -> Mapping[str, Array]:
        """Return flags for the outcomes that happened on a step without ending the episode."""
        return {}

    def fixed_episodes(self, setup: Setup) -> int | None:
        """Return the number of worlds, if seeds go round a fixed list of them."""
        return None

    def cause(self, episode: Episode) -> str:
        """Return what ended an episode, if its outcome can have several causes."""
        return ""

    def scene_name(self, episode: Episode) -> str:
        """Return the scene that an episode was in, if results are also to be given by scene."""
        return ""

    def scene_names(self) -> Collection[str]:
        """Return all that `scene_name` may give, so that an ablation can plan enough seeds."""
        return ()

    def varies_within_worlds(self) -> bool:
        """Return whether two seeds of one fixed world still give different episodes."""
        return False


@dataclass(frozen=True)
class Metric:
    """A measure of how well an episode went, whatever its reward.

    Attributes:
        doc: What it measures.
        unit: Its unit, such as "m".
        better: Whether higher or lower values are better, if either is.
        is_fraction: It lies between 0 and 1, and so is shown as a percentage.
        has_tail: Its lowest values matter, so its 5th percentile is reported beside its mean.
        is_headline: A result gives it beside the success rate.
        is_main: A sweep tests it by default. If a task marks none, all of its metrics are tested.
        counts_failures: It says something even of a policy that rarely succeeds, as a score does.
        wording: What a robot does if it is lower, and if higher: "arrives {} sooner", and later.
        presumes_success: It means nothing if the config changes the task's rule of success.
        by_step: An expression for each step that moves with it, which `require` uses as a cost.
    """

    doc: str
    unit: str = ""
    _: KW_ONLY
    better: Literal["higher", "lower"] | None = None
    is_fraction: bool = False
    has_tail: bool = False
    is_headline: bool = False
    is_main: bool = False
    counts_failures: bool = False
    wording: tuple[str, str] | None = None
    presumes_success: bool = False
    by_step: MetricSettings | None = None


def units_of(table: Mapping[str, Metric]) -> dict[str, str]:
    """Return the unit of each metric that has one."""
    units = {name: metric.unit for name, metric in table.items() if metric.unit}
    return {"episode_length": "steps", **units}


class Measured:
    """A task's metrics.

    Attributes:
        tuning_terms: For `tune`, the terms that move some metrics or quantities, with ranges.
            A weight is in multiples of the user's reward for a step.
    """

    tuning_terms: ClassVar[Mapping[tuple[str, ...], Mapping[str, Mapping[str, Any]]]] = {}

    def metric_table(self) -> Mapping[str, Metric]:
        """Describe, by name, each metric that `metrics` may give."""
        return {}

    def metrics(self, episode: Episode) -> Mapping[str, float]:
        """Measure an episode. Each metric is averaged over the episodes in which it is finite."""
        return {}

    def step_metrics(self, before: State, after: State) -> Mapping[str, tuple[Reduce, Array]]:
        """Measure a step, for the metrics that get a training curve. NaN does not count."""
        return {}

    def why_unmeasured(self, metric: str) -> str:
        """Return why no episode has that metric under this config, with the fix, or ""."""
        return ""

    def narrate(self, episode: Episode) -> str:
        """Return a line about one episode, for the result."""
        return ""


class Auditable:
    """What helps the audit to find a loophole, and to describe it.

    Attributes:
        finite: It is deterministic and fully observed, and its actions have `choices`.
        shaping: A term that guides the search, and has no loophole.
        guide: The term that a fix adds, if one is easier to learn from than `shaping`.
    """

    finite: ClassVar[bool] = False
    shaping: ClassVar[Mapping[str, Any]] = {}
    guide: ClassVar[Mapping[str, Any]] = {}

    def behaviours(self, setup: Setup) -> Mapping[str, Behaviour]:
        """Return scripts for the audit. The one called `solve` solves the task promptly."""
        return {}

    def describe(self, episode: Episode) -> str:
        """Complete "The robot would ..." for an episode that timed out, or return ""."""
        return ""

    def manners(self, episode: Episode) -> Mapping[str, Manner]:
        """Return the ways in which a success may be remarkable.

        With none, the audit compares the episode's quantities with the reference policy's.
        """
        return {}


class Viewable:
    """How a task's episodes are shown.

    Attributes:
        traces: The quantities that a replay plots.
    """

    traces: ClassVar[tuple[str, ...]] = ()

    def draw(self, setup: Setup, seed: int, states: State) -> Drawing | None:
        """Return a picture of an episode. Here the first axis of `states` is time."""
        return None

    def film_episode(self, episode: Episode) -> Film | None:
        """Return an episode in photographs, for a task that has a camera and cannot `draw`."""
        return None

    def map_speeds(self) -> Sequence[float]:
        """Return the speeds at which a page maps the reward. That needs `Simulation.place`."""
        return ()


class Traceable:
    """The files and the code that a task depends on, which a run records.

    Attributes:
        file_keys: The keys that name files. Those count by their content, and not by their path.
    """

    file_keys: ClassVar[tuple[str, ...]] = ()

    def files(self) -> Sequence[Path]:
        """Return the files that its worlds are read from, such as maps."""
        return ()

    def worlds_played(self, setup: Setup) -> Sequence[Path]:
        """Return a file for each world that the setup's split plays, by which to recognise it."""
        return self.files()

    def model_files(self) -> Sequence[Path]:
        """Return the robot's model files. Changing them does not change the test episodes."""
        return ()

    def model_notes(self) -> Sequence[str]:
        """Return what it read from the user's files, and what it assumed."""
        return ()

    def package_versions(self) -> Mapping[str, str]:
        """Return the versions of further packages that it runs on."""
        return {}

    def code_hashes(self) -> Mapping[str, str]:
        """Return hashes of the user's code that it runs in other processes, by name."""
        return {}

    @classmethod
    def code_named_in(cls, config: Mapping[str, Any]) -> str:
        """Return a file that it would run if it were built from that config, or ""."""
        return ""


@dataclass(frozen=True)
class Disturbance:
    """Something that a real robot has more of than the simulator, such as delay.

    Attributes:
        key: The config's key that sets it.
        words: An amount of it in words, with a field for the number.
        levels: The values of that key to try, from the least.
        scale: What turns a value into SI units, as `dt` does a count of steps.
    """

    key: str
    words: str
    levels: tuple[float, ...]
    scale: float = 1.0


class Deployable:
    """How a task meets a real robot: `export` sends a policy there, and `score` reads its logs.

    Attributes:
        deployment_files: What `export` copies beside the policy.
        command_quantity: The quantity that holds the last command. Whatever the delays, a policy
            observes there the one that it gave last, as it would on a robot.
    """

    deployment_files: ClassVar[tuple[Path, ...]] = ()
    command_quantity: ClassVar[str] = ""

    def deployment(self) -> Mapping[str, Any]:
        """Return what `deployment_files` need to know of the task. It goes into policy.json."""
        return {}

    def disturbances(self) -> Mapping[str, Disturbance]:
        """Return by name those for which `export` measures how much the policy tolerates."""
        return {}

    @classmethod
    def deployment_problem(cls, description: Mapping[str, Any]) -> str:
        """Return why those files cannot run the policy with that policy.json, or ""."""
        return ""

    def read_recording(self, path: Path, settings: ScoreSettings) -> Sequence[Recording]:
        """Return the episodes in a log of a real robot."""
        raise ConfigError("Only task=navigation can score a recording. Leave the task out.")


@dataclass(frozen=True)
class Imported:
    """An experiment's file, and a line for each thing that was mapped, left out or assumed."""

    text: str
    mapped: list[str]
    not_planar: list[str]
    assumed: list[str]
    to_fill: list[str]  # the keys that need a formula


class Portable:
    """How a task's reward goes to Isaac Lab or mjlab, and how an experiment comes from there."""

    def simulator_binding(self) -> str:
        """Return the source of a class with a method for each quantity, for an exported reward."""
        return ""

    def binding_warnings(self, quantities: Collection[str]) -> Sequence[str]:
        """Return where that class gives these quantities otherwise than the task does."""
        return ()

    @classmethod
    def imported_from(cls, environment: Mapping[str, Any]) -> Imported | None:
        """Return an experiment like an Isaac Lab or mjlab environment, if it can be one."""
        return None


@dataclass(frozen=True)
class SimulatorSpec:
    """What a simulator costs, from which navsim sizes its batches."""

    bytes_per_env: float
    seconds_per_step: float | None  # of one environment, if that is known
    is_vectorised: bool  # one more environment in a batch costs almost nothing
    has_costly_instances: bool  # so no batch is larger than training's
    has_own_processes: bool  # so navsim does not share its batch among workers


class Simulated:
    """A task's simulators, which may be someone else's.

    Attributes:
        simulators: Their names. The first is the default for evaluation.
        bytes_per_env: By simulator, what an environment holds beyond its quantities.
        is_external: It wraps someone else's simulator, as task=gym does.
    """

    simulators: ClassVar[tuple[str, ...]] = ("fast",)
    bytes_per_env: ClassVar[Mapping[str, float]] = {}
    is_external: ClassVar[bool] = False

    def simulator_spec(self, sim: str) -> SimulatorSpec:
        """Return what the simulator of that name costs."""
        return SimulatorSpec(
            bytes_per_env=self.bytes_per_env.get(sim, 0),
            seconds_per_step=self.cost_of_step(),
            is_vectorised=sim == "fast" and not self.is_external,
            has_costly_instances=self.is_external,
            has_own_processes=self.is_external,
        )

    def cost_of_step(self) -> float | None:
        """Return the seconds that one environment takes for a step, if the audit must mind them."""
        return None

    def ends_episodes(self) -> bool:
        """Return whether its simulator ends episodes, by the quantity env_terminated.

        Such an ending is the outcome `failure`, unless it is a success.
        """
        return self.is_external

    def missing_success(self) -> str:
        """Return the message that asks for a rule of success, if the task has none."""
        return ""

    def unreported_success(self, inputs: Collection[str]) -> str:
        """Return a message if one of the quantities that success reads has never been given.

        It is asked when no episode succeeded. In `inputs`, `success` stands for the task's rule.
        """
        return ""
