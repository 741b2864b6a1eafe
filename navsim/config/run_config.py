"""A checked config together with its code: all that decides a run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, is_dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict

from navsim.agents.learner import LEARNERS, Learner, TrainingSetup
from navsim.common.errors import ConfigError, suggest
from navsim.common.files import file_hash
from navsim.common.secrets import KNOWN, Secrets, concealed
from navsim.common.settings import field_values, parse
from navsim.common.tree import Tree, flatten, merge, nest
from navsim.config.schema import RunSettings
from navsim.config.task import TASK_PARTS, read_task
from navsim.env.derived import DERIVED, DerivedQuantity
from navsim.env.interfaces import Metric, units_of
from navsim.env.settings import NoiseSettings, Rules
from navsim.env.task import TASKS, Task
from navsim.plugins.loading import Plugin
from navsim.plugins.user_code import UserCode
from navsim.reward.config import RewardConfig
from navsim.reward.term import TERMS

PARTS = (*TASK_PARTS, "rewards", "learner")
CHECKPOINT = "checkpoint.pt"
MODEL = "robot/"  # what the names of the robot's files begin with, among the hashes


class Hashes(TypedDict):
    """The SHA-256 of all that a run depends on beside its config, by name."""

    plugins: dict[str, str]
    classes: dict[str, str]  # those registered outside any plugin, as in a notebook
    modules: dict[str, str]
    files: dict[str, str]  # the scene's, and under MODEL the robot's
    file_keys: list[str]  # the config's keys that name those files
    init: NotRequired[dict[str, str]]  # the run that training starts from, and its checkpoint


@dataclass(frozen=True)
class Origin:
    """How the config was written, so that messages and fixes can use the user's own words."""

    aliases: Mapping[str, str]
    choices: Mapping[str, str]  # the option chosen for each group
    typed: frozenset[str]  # the keys that overrides set
    set_by_user: frozenset[str]  # those, in full, and the keys that the user's files set
    inherited: Mapping[str, Any]  # where the work in `out` has other defaults than today's
    workers: int | None = None  # as it was written. A sweep's job has its own set to 1

    @property
    def spellings(self) -> dict[str, str]:
        """The aliases that were typed, by their long form."""
        short = {f"rewards.terms.{long}": f"rewards.{name}" for name, long in self.aliases.items()}
        return {long: name for long, name in short.items() if name in self.typed}

    def key_for(self, setting: str) -> str:
        """Return the key to type for a term's setting, such as arrival.weight.

        A command line may not have both spellings.
        """
        key = f"rewards.terms.{setting}"
        if key in self.typed:
            return key
        for alias, long in self.aliases.items():
            if long == setting:
                return f"rewards.{alias}"
        return key


@dataclass(frozen=True)
class RunConfig:
    settings: RunSettings
    task: Task
    rules: Rules
    noise: NoiseSettings
    reward: RewardConfig
    learner: Learner
    learner_name: str
    derived: Mapping[str, type[DerivedQuantity]]
    code: UserCode
    origin: Origin
    task_config: Tree  # as it was written, for the record

    @classmethod
    def read(cls, tree: Tree, plugins: Sequence[Plugin], origin: Origin) -> Self:
        """Check a resolved config. Its plugins must be the latest loaded."""
        settings = read_run_settings(tree)
        reward = RewardConfig.parse(tree.get("rewards", {"terms": {}}), origin.spellings)
        task_config = {part: tree[part] for part in TASK_PARTS if tree.get(part) is not None}
        task, rules, noise = read_task(task_config)
        name, learner = read_learner(tree)
        if learner.counts_steps and settings.steps is None:
            raise ConfigError(f"learner={name} needs a budget. Set steps.")
        used = _classes_used(task, task_config, reward, name, learner)
        code = UserCode.of(plugins, used)
        cfg = cls(
            settings=settings,
            task=task,
            rules=rules,
            noise=noise,
            reward=reward,
            learner=learner,
            learner_name=name,
            derived=dict(DERIVED),
            code=code,
            origin=origin,
            task_config=task_config,
        )
        sims = {"sim": settings.sim, "eval.sim": settings.eval.sim, "audit.sim": settings.audit.sim}
        for key, sim in sims.items():
            if sim and sim not in task.simulators:
                fix = suggest(sim, task.simulators)
                raise ConfigError(f"task={cfg.task_name} has no {key}={sim}. {fix}")
        return cfg.without(settings.zero)

    def to_dict(self) -> Tree:
        """Return the content of config.yaml, which has no secrets."""
        return dict(concealed(self._with_secrets()))

    def _with_secrets(self) -> Tree:
        learner = {"name": self.learner_name, **field_values(self.learner)}
        parts = {"rewards": self.reward.to_dict(), "learner": learner}
        return {**self.task_config, **parts, **field_values(self.settings)}

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it as its code and its resolved config, whatever its objects hold by now."""
        return _arrive, (self.code, self._with_secrets(), self.origin, self.hashes, KNOWN)

    def replace(self, **settings: Any) -> Self:
        """Return a copy with other values for these top-level settings, which are not checked."""
        return replace(self, settings=replace(self.settings, **settings))

    def reread(self, values: Mapping[str, Any]) -> Self:
        """Return a copy with other values for these full keys, and any code that they name."""
        tree = merge(self._with_secrets(), *(nest(key, value) for key, value in values.items()))
        return self.read(tree, self.code.plugins, self.origin)

    def with_parts(self, parts: Tree, plugins: Sequence[Plugin]) -> Self:
        """Return a copy with these top-level keys replaced whole.

        The plugins must be the latest loaded.
        """
        return self.read(self._with_secrets() | parts, plugins, self.origin)

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """Return a copy with other numbers for some keys, and with the code that it has now."""
        return replace(self.reread(values), code=self.code)

    def without_noise(self) -> Self:
        """Return a copy with no noise and no delay."""
        off = {key: None for key, on in field_values(self.noise).items() if on}
        written = merge(self.task_config, {"task": off})
        return replace(self, noise=NoiseSettings(), task_config=written)

    def for_inspection(self) -> Self:
        """Return a copy for looking at the reward alone: one process, no noise and no metrics."""
        return self.without_noise().replace(workers=1, metrics={})

    def with_reward(self, reward: RewardConfig) -> Self:
        return replace(self, reward=reward)

    def with_weights(self, weights: Mapping[str, float]) -> Self:
        return self.with_reward(self.reward.with_weights(weights))

    def without(self, terms: Sequence[str]) -> Self:
        """Return a copy with these terms ablated."""
        for name in terms:
            if name not in self.reward.terms:
                raise ConfigError(
                    f"zero names no term '{name}'. {suggest(name, self.reward.terms)}"
                )
        zero = tuple(dict.fromkeys([*self.settings.zero, *terms]))
        return self.with_weights(dict.fromkeys(terms, 0)).replace(zero=zero)

    @cached_property
    def hashes(self) -> Hashes:
        """The hashes of the code and the files that it depends on."""
        code = self.code.hashes()
        hashes = Hashes(
            plugins=code["plugins"],
            classes=code["classes"],
            modules=code["modules"] | dict(self.task.code_hashes()),
            files=self._file_hashes(),
            file_keys=list(self.task.file_keys),
        )
        if self.init:
            checkpoint = file_hash(self.init / CHECKPOINT)
            hashes["init"] = {"run": str(self.init), "checkpoint": checkpoint}
        return hashes

    def _file_hashes(self) -> dict[str, str]:
        values = flatten(self.task_config)
        # In a list the order counts, and two may share a name.
        is_listed = any(isinstance(values.get(key), list) for key in self.task.file_keys)
        files = self.task.files()
        is_listed |= len({path.name for path in files}) < len(set(files))
        hashes = {}
        for index, path in enumerate(files):
            name = f"{index}/{path.name}" if is_listed else path.name
            hashes[name] = file_hash(path)
        # By number too, since meshes in two folders may share a name.
        for index, path in enumerate(self.task.model_files()):
            hashes[f"{MODEL}{index}/{path.name}"] = file_hash(path)
        return hashes

    @property
    def init(self) -> Path | None:
        """The run whose policy training starts from."""
        if self.settings.init is None:
            return None
        run = Path(self.settings.init)
        if not (run / CHECKPOINT).is_file():
            raise ConfigError(f"init: {run} holds no checkpoint. Name a trained run's folder.")
        return run

    @property
    def training_setup(self) -> TrainingSetup:
        settings = self.settings
        return TrainingSetup(settings.steps, settings.num_envs, settings.seed, settings.device)

    @property
    def task_name(self) -> str:
        return str(self.task_config["task"]["name"])

    @property
    def metric_table(self) -> dict[str, Metric]:
        """The task's metrics and the user's, by name."""
        from navsim.env.metrics import metric_table  # only now, since it imports torch

        return metric_table(self.task, self.settings.metrics)

    @property
    def units(self) -> dict[str, str]:
        """The unit of each metric that has one."""
        return units_of(self.metric_table)

    @property
    def eval_sim(self) -> str:
        return self.settings.eval.sim or self.task.simulators[0]

    @property
    def audit_sim(self) -> str:
        return self.settings.audit.sim or self.quickest_sim

    @property
    def quickest_sim(self) -> str:
        return "fast" if "fast" in self.task.simulators else self.settings.sim

    def evaluation_batch(self, sim: str) -> int:
        """Return how many episodes are evaluated at once.

        It is fixed, since a network's last digits depend on it.
        """
        simulator = self.task.simulator_spec(sim)
        if simulator.has_costly_instances:
            usual = self.settings.num_envs
        elif simulator.is_vectorised:
            usual = 200
        else:
            usual = 16
        return min(self.settings.eval.episodes, self.settings.eval.num_envs or usual)

    @property
    def last_step(self) -> float:
        """The training step at which scheduled weights stand for good."""
        return self.settings.steps or math.inf


def _classes_used(
    task: Task, task_config: Tree, reward: RewardConfig, learner_name: str, learner: Learner
) -> dict[tuple[str, str], type]:
    """Return the registered classes that a run may depend on, by registry and name."""
    used: dict[tuple[str, str], type] = {
        (TASKS.what, task_config["task"]["name"]): type(task),
        (LEARNERS.what, learner_name): type(learner),
    }
    for name, entry in reward.entries.items():
        used[TERMS.what, entry.type] = type(reward.terms[name])
    for registry in (DERIVED, *task.part_registries):
        for name, cls in registry.items():
            used[registry.what, name] = cls
    for group, registry in task.config_groups.items():
        if group in task_config:
            used[registry.what, task_config[group]["type"]] = type(getattr(task, group))
    return used


def read_run_settings(tree: Tree) -> RunSettings:
    values = {key: value for key, value in tree.items() if key not in PARTS}
    return parse(RunSettings, values, beside=PARTS)


def read_learner(tree: Tree) -> tuple[str, Learner]:
    """Return the learner's name, and the learner with its settings."""
    if not isinstance(tree.get("learner"), dict):
        raise ConfigError("learner should name a learner, or be a table of its keys.")
    settings = dict(tree["learner"])
    name = str(settings.pop("name", ""))
    cls = LEARNERS.find(name)
    if settings and not is_dataclass(cls):
        raise ConfigError(f"learner={name} has no settings. Only a dataclass can have them.")
    learner = parse(cls, settings, "learner") if is_dataclass(cls) else cls()
    return name, learner


def _arrive(
    code: UserCode, tree: Tree, origin: Origin, hashes: Hashes, known: Secrets
) -> RunConfig:
    """Rebuild a pickled config in a worker. Refuse it if its files have changed since."""
    KNOWN.update(known)
    cfg = replace(RunConfig.read(tree, code.plugins, origin), code=code)
    if cfg.hashes != hashes:
        raise ConfigError(
            "The task's files or code, or the run in init, were edited while the sweep ran."
        )
    return cfg
