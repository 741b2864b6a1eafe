"""The config as Hydra composed it, before it is checked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from navsim.common.errors import ConfigError
from navsim.common.files import user_path
from navsim.common.secrets import PLACEHOLDER, concealed
from navsim.common.tree import Tree, flatten, merge, nest, without
from navsim.config.overrides import RUNS
from navsim.config.run_config import PARTS, Origin, RunConfig, read_run_settings
from navsim.config.schema import RunSettings
from navsim.config.selection import SelectedFiles, as_list
from navsim.config.sources import Edit
from navsim.config.task import TASK_PARTS
from navsim.env.task import TASKS
from navsim.plugins.loading import Plugin, load_plugins
from navsim.reward.aliases import with_later_parameters

LISTS = (
    "plugins",
    "zero",
    "ablate.terms",
    "wandb.tags",
)  # where one value stands for a list of one
REQUIRE_BUDGETS = 6  # the limit of a training under `require`, in usual budgets


@dataclass(frozen=True)
class Draft:
    written: Tree  # with its interpolations
    resolved: Tree
    hydra: Tree  # what the config says to Hydra itself
    files: SelectedFiles
    layers: list[Tree]  # each file's settings, then those typed, in the long form
    typed: frozenset[str]  # the keys that overrides set, as they were spelt
    plugins: list[Plugin]  # those loaded so far
    overrides: list[str]  # with `edit`, what makes Hydra compose it
    edit: Edit
    set_by_user: frozenset[str]  # the keys, in full, that overrides or the user's files set
    task_defaults: dict[tuple[str, str], Mapping[str, Any]]  # shared by the drafts of one command
    inherited: Mapping[str, Any] = field(default_factory=dict)  # defaults from the work in `out`

    @cached_property
    def referenced(self) -> set[str]:
        """The top-level keys that interpolations read."""
        return set(re.findall(r"\$\{\s*\.*(\w+)", repr(self.written)))

    @cached_property
    def user_variables(self) -> set[str]:
        """Top-level keys that navsim has no use for, but the user has: groups and variables."""
        groups = {package.partition(".")[0] for package in self.files.packages.values()}
        known = {*PARTS, *(field.name for field in fields(RunSettings))}
        return (groups | self.referenced) & self.resolved.keys() - known

    @property
    def is_sweep(self) -> bool:
        is_multirun = str(self.hydra["mode"]).endswith("MULTIRUN")
        return bool(
            self.resolved.get("seeds") or self.hydra["sweeper"].get("params") or is_multirun
        )

    def check_settings(self) -> RunSettings:
        """Checks the part of the config that needs no task and no term."""
        return read_run_settings(self._tree)

    def check(self) -> RunConfig:
        tree = self._tree
        plugins = {p.name: p for p in [*self.plugins, *load_plugins(tree["plugins"])]}
        choices = {g: option for g, option in self.files.choices.items() if "hydra/" not in g}
        rewards = tree["rewards"] if isinstance(tree.get("rewards"), dict) else {}
        aliases = rewards.get("aliases", {})
        unresolved = [name for name in aliases if name in rewards]
        if unresolved:
            name = unresolved[0]
            raise ConfigError(
                f"The alias rewards.{name} is not known on hydra.searchpath. "
                f"Write rewards.terms.{aliases[name]} there, or use --config-dir."
            )
        tree = _without_superseded(with_later_parameters(tree, self.layers), self.layers)
        tree = _with_full_paths(tree) | {"plugins": list(plugins)}
        origin = Origin(aliases, choices, self.typed, self.set_by_user, {}, tree.get("workers"))
        inherited = (nest(key, value) for key, value in self.inherited.items())
        cfg = RunConfig.read(merge(tree, *inherited), list(plugins.values()), origin)
        # The first variant decides, so that all of a sweep's are learnt alike.
        of_task = self.task_defaults.setdefault(
            (cfg.task_name, cfg.learner_name), cfg.task.learner_defaults(cfg.learner_name)
        )
        is_read = any(key.partition(".")[0] in self.referenced for key in of_task)
        of_task = {} if is_read or of_task.keys() & self.set_by_user else of_task
        today = flatten(tree) | dict(of_task)
        kept = {key: value for key, value in self.inherited.items() if today.get(key) != value}
        cfg = replace(cfg, origin=replace(origin, inherited=kept))
        cfg = cfg.with_values({**of_task, **self.inherited}) if of_task else cfg
        return cfg.replace(require_steps=self._require_steps(cfg))

    def _require_steps(self, cfg: RunConfig) -> int | None:
        """Return the steps that `require` may train for, or None if training ends at `steps`."""
        settings = cfg.settings
        if not (settings.require and settings.steps and cfg.learner.counts_steps):
            return None
        if "steps" in self.typed and "require_steps" not in self.typed:
            return None
        if settings.require_steps and settings.require_steps < settings.steps:
            raise ConfigError(f"require_steps is below steps, {settings.steps:,}. Set steps alone.")
        usual = None if "steps" in self.set_by_user else REQUIRE_BUDGETS * settings.steps
        return settings.require_steps or usual

    @cached_property
    def _tree(self) -> Tree:
        tree = {
            key: value for key, value in self.resolved.items() if key not in self.user_variables
        }
        if "task" not in tree:
            raise ConfigError("The config has no task. Begin it with: defaults: [navsim, _self_]")
        values = flatten(tree)
        for key, value in values.items():
            if value == "???":
                raise ConfigError(f"{key} is missing. Add {key}=...")
            if not key.startswith("wandb.") and PLACEHOLDER.search(str(value)):
                raise ConfigError(f"{key} is a secret, so it was not saved. Add {key}=...")
        for table in ("metrics", "curriculum"):  # a null takes one away, or all
            entries = tree.get(table) or {}
            if isinstance(entries, dict):
                tree[table] = {name: entry for name, entry in entries.items() if entry is not None}
        tree = merge(tree, *(nest(key, as_list(values.get(key))) for key in LISTS))
        return tree | {"wandb": concealed(tree["wandb"])}  # these settings are logged themselves


def _with_full_paths(tree: Tree) -> Tree:
    """Return the config with absolute paths, so that a saved config works from anywhere."""
    values = flatten(tree)
    task = TASKS.get(str(values.get("task.name")))
    known = {*RUNS, *(task.file_keys if task else ())}

    def in_full(key: str, value: Any) -> Any:
        if isinstance(value, list) and key in known:
            return [in_full(key, item) for item in value]
        if not isinstance(value, str) or key.startswith("rewards.") or "://" in value:
            return value
        is_path = key in known or (key.endswith(".path") and user_path(value).exists())
        return str(user_path(value).resolve()) if is_path else value

    full = {key: in_full(key, value) for key, value in values.items()}
    return merge(tree, *(nest(key, path) for key, path in full.items() if path != values[key]))


def _without_superseded(tree: Tree, layers: list[Tree]) -> Tree:
    """Such as a preset's footprint, once a later layer names a URDF."""
    if all(sum(group in layer for layer in layers) < 2 for group in TASK_PARTS[1:]):
        return tree  # without loading the tasks, which bad input need not wait for
    task = TASKS.get(str(flatten(tree).get("task.name")))
    flat = [flatten(layer) for layer in layers]
    for key, others in task.superseded_keys.items() if task else ():
        last = max((k for k, layer in enumerate(flat) if layer.get(key)), default=0)
        fresh = {name for layer in flat[last:] for name in layer}
        for name in {name for layer in flat[:last] for name in layer} - fresh:
            if f"{name}.".startswith(tuple(f"{other}." for other in others)):
                tree = without(tree, name)
    return tree
