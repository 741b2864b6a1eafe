"""The config as Hydra composed it, before it is checked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from navsim.common.errors import ConfigError
from navsim.common.files import user_path
from navsim.common.log import warn
from navsim.common.secrets import PLACEHOLDER, concealed
from navsim.common.tree import Tree, flatten, merge, nest, without
from navsim.config.mixes import outside_mix
from navsim.config.overrides import RUNS, key_of
from navsim.config.run_config import PARTS, Origin, RunConfig, read_run_settings
from navsim.config.schema import RunSettings
from navsim.config.selection import SelectedFiles, as_list
from navsim.config.sources import Edit
from navsim.config.task import TASK_PARTS
from navsim.env.task import TASKS
from navsim.plugins.loading import Plugin, load_plugins
from navsim.reward.aliases import with_later_parameters

# The keys at which one value stands for a list of one.
LISTS = ("plugins", "zero", "ablate.terms", "wandb.tags")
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
        return (groups | self.referenced) & (self.resolved.keys() - known)

    @property
    def is_sweep(self) -> bool:
        is_multirun = str(self.hydra["mode"]).endswith("MULTIRUN")
        return bool(
            self.resolved.get("seeds") or self.hydra["sweeper"].get("params") or is_multirun
        )

    def check_settings(self) -> RunSettings:
        """Check the part of the config that needs no task and no term."""
        return read_run_settings(self._tree)

    def check(self) -> RunConfig:
        """Check the whole config, and build its task, its reward and its learner."""
        tree = self._tree
        loaded = [*self.plugins, *load_plugins(tree["plugins"])]
        plugins = {plugin.name: plugin for plugin in loaded}
        choices = {
            group: option for group, option in self.files.choices.items() if "hydra/" not in group
        }
        aliases = _checked_aliases(tree)
        tree = with_later_parameters(tree, self.layers)
        tree = _without_superseded(tree, self.layers)
        tree = _with_full_paths(tree) | {"plugins": list(plugins)}
        origin = Origin(
            aliases=aliases,
            choices=choices,
            typed=self.typed,
            set_by_user=self.set_by_user,
            inherited={},
            workers=tree.get("workers"),
        )
        inherited = (nest(key, value) for key, value in self.inherited.items())
        cfg = RunConfig.read(merge(tree, *inherited), list(plugins.values()), origin)

        implied = cfg.task.implied_settings()
        defaults = {key: value for key, value in implied.items() if key not in self.set_by_user}
        defaults |= self._without_pybullet(cfg)
        defaults |= self._batch_for_budget(cfg)
        defaults |= self._learner_defaults(cfg)
        today = flatten(tree) | defaults
        kept = {key: value for key, value in self.inherited.items() if today.get(key) != value}
        cfg = replace(cfg, origin=replace(origin, inherited=kept))
        if defaults:
            cfg = cfg.with_values({**defaults, **self.inherited})
        return cfg.replace(require_steps=self._require_steps(cfg))

    def _without_pybullet(self, cfg: RunConfig) -> Mapping[str, str]:
        """Return `fast` for each simulator that defaults to PyBullet, if that is not installed."""
        if "fast" not in cfg.task.simulators or find_spec("pybullet"):
            return {}
        defaults = {}
        chosen = {*self.set_by_user, *map(key_of, self.overrides)}
        if cfg.settings.sim == "pybullet" and "sim" not in chosen:
            defaults["sim"] = "fast"
        if cfg.eval_sim == "pybullet" and not cfg.settings.eval.sim:
            defaults["eval.sim"] = "fast"
        if defaults:
            used = " and ".join(f"{key}=fast" for key in defaults)
            warn(f"PyBullet is not installed, so this uses {used}.")
        return defaults

    def _batch_for_budget(self, cfg: RunConfig) -> Mapping[str, int]:
        """Return a smaller `num_envs` if the budget is short, unless the user sets or reads it."""
        settings = cfg.settings
        if not settings.steps or "num_envs" in self.set_by_user | self.referenced:
            return {}
        num_envs = cfg.learner.num_envs_for(settings.steps, settings.num_envs)
        return {} if num_envs == settings.num_envs else {"num_envs": num_envs}

    def _learner_defaults(self, cfg: RunConfig) -> Mapping[str, Any]:
        """Return the task's defaults for the learner, unless the user sets or reads any of them."""
        # The first variant decides, so that all of a sweep's are learnt alike.
        defaults = self.task_defaults.setdefault(
            (cfg.task_name, cfg.learner_name), cfg.task.learner_defaults(cfg.learner_name)
        )
        if any(key.partition(".")[0] in self.referenced for key in defaults):
            return {}
        if defaults.keys() & self.set_by_user:
            return {}
        return defaults

    def _require_steps(self, cfg: RunConfig) -> int | None:
        """Return the steps that `require` may train for, or None if training ends at `steps`."""
        settings = cfg.settings
        if not (settings.require and settings.steps and cfg.learner.counts_steps):
            return None
        if "steps" in self.typed and "require_steps" not in self.typed:
            return None
        if settings.require_steps and settings.require_steps < settings.steps:
            raise ConfigError(f"require_steps is below steps, {settings.steps:,}. Set steps alone.")
        if settings.require_steps:
            return settings.require_steps
        if "steps" in self.set_by_user:
            return None
        return REQUIRE_BUDGETS * settings.steps

    @cached_property
    def _tree(self) -> Tree:
        """The resolved config without the user's variables, and with no value missing."""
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


def _checked_aliases(tree: Tree) -> dict[str, str]:
    """Return the reward's aliases. Refuse one that was set where it could not be resolved."""
    rewards = tree["rewards"] if isinstance(tree.get("rewards"), dict) else {}
    aliases: dict[str, str] = rewards.get("aliases", {})
    for name in aliases:
        if name in rewards:
            raise ConfigError(
                f"The alias rewards.{name} is not known on hydra.searchpath. "
                f"Write rewards.terms.{aliases[name]} there, or use --config-dir."
            )
    return aliases


def _with_full_paths(tree: Tree) -> Tree:
    """Return the config with absolute paths, so that a saved config works from anywhere."""
    values = flatten(tree)
    task = TASKS.get(str(values.get("task.name")))
    path_keys = set(RUNS)
    if task:
        path_keys.update(task.file_keys)

    def in_full(key: str, value: Any) -> Any:
        key = outside_mix(key)
        if isinstance(value, list) and key in path_keys:
            return [in_full(key, item) for item in value]
        if not isinstance(value, str) or key.startswith("rewards.") or "://" in value:
            return value
        is_path = key in path_keys or (key.endswith(".path") and user_path(value).exists())
        return str(user_path(value).resolve()) if is_path else value

    full = {key: in_full(key, value) for key, value in values.items()}
    return merge(tree, *(nest(key, path) for key, path in full.items() if path != values[key]))


def _without_superseded(tree: Tree, layers: list[Tree]) -> Tree:
    """Drop the keys that a later layer supersedes, as a URDF does a preset's footprint."""
    if all(sum(group in layer for layer in layers) < 2 for group in TASK_PARTS[1:]):
        return tree  # without loading the tasks, which bad input need not wait for
    task = TASKS.get(str(flatten(tree).get("task.name")))
    if not task:
        return tree
    flat_layers = [flatten(layer) for layer in layers]
    for key, superseded in task.superseded_keys.items():
        setters = [index for index, layer in enumerate(flat_layers) if layer.get(key)]
        last = max(setters, default=0)
        set_before = {name for layer in flat_layers[:last] for name in layer}
        set_since = {name for layer in flat_layers[last:] for name in layer}
        prefixes = tuple(f"{name}." for name in superseded)
        for name in set_before - set_since:
            if f"{name}.".startswith(prefixes):
                tree = without(tree, name)
    return tree
