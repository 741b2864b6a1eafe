"""A checked config together with its code: all that decides a run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

from navsim.config.schema import Config
from navsim.env.derived import DERIVED, DerivedQuantity
from navsim.env.task import TASKS, Task
from navsim.errors import ConfigError, suggest
from navsim.plugins.code import UserCode
from navsim.plugins.loading import Plugin
from navsim.reward.table import RewardTable
from navsim.reward.term import TERMS
from navsim.settings import field_values, parse
from navsim.storage import file_hash
from navsim.tree import Tree

TASK_PARTS = ("task", "scene", "robot")
PARTS = (*TASK_PARTS, "rewards")


@dataclass(frozen=True)
class Origin:
    """How the config was written, so that messages and mends can use the user's own words."""

    aliases: Mapping[str, str]
    choices: Mapping[str, str]  # the option chosen for each group
    typed: frozenset[str]  # the keys that overrides set

    @property
    def spellings(self) -> dict[str, str]:
        """The short names that were typed, by their long form."""
        short = {f"rewards.terms.{long}": f"rewards.{name}" for name, long in self.aliases.items()}
        return {long: name for long, name in short.items() if name in self.typed}


@dataclass(frozen=True)
class Recipe:
    config: Config
    task: Task
    reward: RewardTable
    derived: Mapping[str, type[DerivedQuantity]]
    code: UserCode
    origin: Origin
    task_config: Tree  # as it was written, for the record

    @classmethod
    def read(cls, tree: Tree, plugins: Sequence[Plugin], origin: Origin) -> Self:
        """Check a resolved config. Its plugins must be the latest loaded."""
        config = read_config(tree)
        reward = RewardTable.parse(tree.get("rewards", {"terms": {}}), origin.spellings)
        task_config = {part: tree[part] for part in TASK_PARTS if tree.get(part) is not None}
        task = read_task(task_config)
        used: dict[tuple[str, str], type] = {
            (TASKS.what, task_config["task"]["name"]): type(task),
            **{(TERMS.what, e.type): type(reward.terms[n]) for n, e in reward.entries.items()},
            **{(DERIVED.what, name): kind for name, kind in DERIVED.items()},
        }
        code = UserCode.of(plugins, used)
        recipe = cls(config, task, reward, dict(DERIVED), code, origin, task_config)
        sims = {"sim": config.sim, "eval.sim": config.eval.sim, "audit.sim": config.audit.sim}
        for key, sim in sims.items():
            if sim and sim not in task.simulators:
                mend = suggest(sim, task.simulators)
                raise ConfigError(f"task={recipe.task_name} has no {key}={sim}. {mend}")
        return recipe.without(config.zero)

    def to_dict(self) -> Tree:
        """The content of config.yaml."""
        return {**self.task_config, "rewards": self.reward.to_dict(), **field_values(self.config)}

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels as its code and its resolved config, whatever its objects hold by now."""
        return _arrive, (self.code, self.to_dict(), self.origin, self.hashes)

    def replace(self, **settings: Any) -> Self:
        return replace(self, config=replace(self.config, **settings))

    def with_reward(self, reward: RewardTable) -> Self:
        return replace(self, reward=reward)

    def with_weights(self, weights: Mapping[str, float]) -> Self:
        return self.with_reward(self.reward.with_weights(weights))

    def without(self, terms: Sequence[str]) -> Self:
        """A copy with these terms ablated."""
        for name in terms:
            if name not in self.reward.terms:
                raise ConfigError(
                    f"zero names no term '{name}'. {suggest(name, self.reward.terms)}"
                )
        zero = tuple(dict.fromkeys([*self.config.zero, *terms]))
        return self.with_weights(dict.fromkeys(terms, 0)).replace(zero=zero)

    @cached_property
    def hashes(self) -> dict[str, dict[str, str]]:
        """Of the code and the files that it depends on."""
        return {**self.code.hashes(), "files": {p.name: file_hash(p) for p in self.task.files()}}

    @property
    def task_name(self) -> str:
        return str(self.task_config["task"]["name"])

    @property
    def eval_sim(self) -> str:
        return self.config.eval.sim or self.task.simulators[0]

    @property
    def audit_sim(self) -> str:
        return self.config.audit.sim or self.quickest_sim

    @property
    def quickest_sim(self) -> str:
        return "fast" if "fast" in self.task.simulators else self.config.sim

    @property
    def last_step(self) -> float:
        """The training step at which scheduled weights stand for good."""
        return self.config.steps or math.inf


def read_config(tree: Tree) -> Config:
    return parse(Config, {key: v for key, v in tree.items() if key not in PARTS}, beside=PARTS)


def read_task(parts: Tree) -> Task:
    if not isinstance(parts.get("task"), dict):
        raise ConfigError("task should name a task, or be a table of its keys.")
    settings = dict(parts["task"])
    cls = TASKS.find(name := str(settings.pop("name", "")))
    groups = [group for group in TASK_PARTS[1:] if parts.get(group) is not None]
    for group in groups:
        if group not in {field.name for field in fields(cls)}:
            raise ConfigError(f"task={name} has no use for a {group}. Leave it out.")
    settings |= {group: parts[group] for group in groups}
    return parse(cls, settings, "task", spellings={f"task.{group}": group for group in groups})


def _arrive(code: UserCode, tree: Tree, origin: Origin, hashes: Tree) -> Recipe:
    recipe = replace(Recipe.read(tree, code.plugins, origin), code=code)
    if recipe.hashes != hashes:
        raise ConfigError("The task's files were edited while the sweep ran.")
    return recipe
