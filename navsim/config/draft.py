"""The config as Hydra composed it, before it is checked."""

import re
from dataclasses import dataclass, fields
from functools import cached_property

from navsim.common.errors import ConfigError
from navsim.common.files import user_path
from navsim.common.secrets import PLACEHOLDER, concealed
from navsim.common.tree import Tree, flatten, merge, nest, without
from navsim.config.aliases import with_later_parameters
from navsim.config.overrides import RUNS
from navsim.config.run_config import PARTS, Origin, Recipe, read_config
from navsim.config.schema import Config
from navsim.config.selection import Selection, as_list
from navsim.config.sources import Edit
from navsim.config.task import TASK_PARTS
from navsim.env.task import TASKS
from navsim.workers.plugins import Plugin, load_plugins

LISTS = (
    "plugins",
    "zero",
    "ablate.terms",
    "wandb.tags",
)  # where one value stands for a list of one


@dataclass(frozen=True)
class Draft:
    written: Tree  # with its interpolations
    resolved: Tree
    hydra: Tree  # what the config says to Hydra itself
    files: Selection
    layers: list[Tree]  # each file's settings, then those typed, in the long form
    typed: frozenset[str]  # the keys that overrides set, as they were spelt
    plugins: list[Plugin]  # those loaded so far
    overrides: list[str]  # with `edit`, what makes Hydra compose it
    edit: Edit
    revised_tuning: bool

    @cached_property
    def referenced(self) -> set[str]:
        """The top-level keys that interpolations read."""
        return set(re.findall(r"\$\{\s*\.*(\w+)", repr(self.written)))

    @cached_property
    def own_keys(self) -> set[str]:
        """Top-level keys that navsim has no use for, but the user has: groups and variables."""
        groups = {package.partition(".")[0] for package in self.files.packages.values()}
        known = {*PARTS, *(field.name for field in fields(Config))}
        return (groups | self.referenced) & self.resolved.keys() - known

    @property
    def is_sweep(self) -> bool:
        is_multirun = str(self.hydra["mode"]).endswith("MULTIRUN")
        return bool(
            self.resolved.get("seeds") or self.hydra["sweeper"].get("params") or is_multirun
        )

    def settings(self) -> Config:
        """Checks the part of the config that needs no task and no term."""
        return read_config(self._tree)

    def recipe(self) -> Recipe:
        tree = self._tree
        plugins = {p.name: p for p in [*self.plugins, *load_plugins(tree["plugins"])]}
        choices = {g: option for g, option in self.files.choices.items() if "hydra/" not in g}
        rewards = tree["rewards"] if isinstance(tree.get("rewards"), dict) else {}
        aliases = rewards.get("aliases", {})
        for name in aliases.keys() & rewards.keys():
            raise ConfigError(
                f"The short name rewards.{name} is not known on hydra.searchpath. "
                f"Write rewards.terms.{aliases[name]} there, or use --config-dir."
            )
        tree = _without_superseded(with_later_parameters(tree, self.layers), self.layers)
        origin = Origin(aliases, choices, self.typed, self.revised_tuning)
        return Recipe.read(tree | {"plugins": list(plugins)}, list(plugins.values()), origin)

    @cached_property
    def _tree(self) -> Tree:
        tree = {key: value for key, value in self.resolved.items() if key not in self.own_keys}
        if "task" not in tree:
            raise ConfigError("The config has no task. Begin it with: defaults: [navsim, _self_]")
        values = flatten(tree)
        for key, value in values.items():
            if value == "???":
                raise ConfigError(f"{key} is missing. Add {key}=...")
            if not key.startswith("wandb.") and PLACEHOLDER.search(str(value)):
                raise ConfigError(f"{key} is a secret, so it was not saved. Add {key}=...")
            if _is_input_file(key, value):  # in full, so that a saved config works from anywhere
                tree = merge(tree, nest(key, str(user_path(value).resolve())))
        for table in ("metrics", "curriculum"):  # a null takes one away, or all
            if isinstance(entries := tree.get(table) or {}, dict):
                tree[table] = {name: entry for name, entry in entries.items() if entry is not None}
        tree = merge(tree, *(nest(key, as_list(values.get(key))) for key in LISTS))
        return tree | {"wandb": concealed(tree["wandb"])}  # these settings are logged themselves


def _is_input_file(key: str, value: object) -> bool:
    if not isinstance(value, str) or key.startswith("rewards.") or "://" in value:
        return False
    is_known = key in ("scene.path", "robot.urdf", *RUNS)
    return is_known or (key.endswith(".path") and user_path(value).exists())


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
