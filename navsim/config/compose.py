"""From overrides, config files and perhaps a saved run, to one checked recipe."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Override
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from navsim.config.aliases import declared_aliases, fold, in_short_names
from navsim.config.library import GROUPS, Library
from navsim.config.overrides import LISTS, parse_overrides
from navsim.config.recipe import Recipe
from navsim.config.saved import saved_layers, saved_plugins
from navsim.config.schema import Config
from navsim.config.tree import Tree, flatten, merge, nest
from navsim.errors import ConfigError, suggest
from navsim.plugins.loading import Plugin, load_plugins
from navsim.records.folder import RunFolder
from navsim.reward.table import RewardTable
from navsim.settings import parse


class Composer:
    """Composes any number of recipes from the same folders and the same saved run."""

    def __init__(self, config_dirs: Sequence[Path] = (), run: Path | None = None) -> None:
        self.config_dirs, self.run = tuple(config_dirs), run
        self.library = Library(config_dirs)

    def compose(self, texts: Iterable[str], later: Iterable[str] = ()) -> Recipe:
        """`later` overrides win over `texts`, even where they use a setting's other name."""
        choices, typed, deleted = _sort(parse_overrides(texts))
        later_choices, later_typed, _ = _sort(parse_overrides(later))
        choices |= later_choices
        # First, because a plugin may bring the task whose config is about to be composed.
        plugins = {p.name: p for p in saved_plugins(RunFolder(self.run))} if self.run else {}
        experimental = self.library.brought_by(choices.get("experiment", "null"))[1]
        plugins |= _by_name(_as_list(typed.get("plugins", experimental)))
        layers, chosen = self._layers(choices)
        aliases = declared_aliases([*layers, typed])
        tree = merge(*(fold(layer, aliases) for layer in [*layers, typed, later_typed]))
        for key in deleted:
            _delete(tree, key)
        hydra = tree.pop("hydra", {})
        tree = _resolve(tree)
        for key in LISTS:
            tree = merge(tree, nest(key, _as_list(flatten(tree).get(key))))
        plugins |= _by_name(tree["plugins"])
        try:
            tree["rewards"] = _reward(tree.get("rewards", {"terms": {}}), tree["zero"])
            config = parse(Config, _with_full_paths({**tree, "plugins": list(plugins)}))
        except ConfigError as error:
            raise ConfigError(in_short_names(str(error), typed, aliases)) from None
        return Recipe(config, tuple(plugins.values()), aliases, chosen, typed, hydra)

    def _layers(self, choices: dict[str, str]) -> tuple[list[Tree], dict[str, str]]:
        if self.run:
            return saved_layers(RunFolder(self.run), self.library, choices)
        return self.library.layers(choices)


def _sort(overrides: Sequence[Override]) -> tuple[dict[str, str], Tree, list[str]]:
    """Choices of groups, values, and keys to delete. A leading + is welcome but not needed."""
    typed: Tree = {}
    choices, deleted = {}, []
    for override in overrides:
        key = override.key_or_group
        if override.is_sweep_override():
            raise ConfigError(
                f"'{override.input_line}' has several values. Add -m to train a sweep, or give one."
            )
        if override.is_hydra_override():
            mend = "Use out=DIR" if key.startswith("hydra.run") else "It is for a sweep: add -m"
            raise ConfigError(f"One run has no use for '{override.input_line}'. {mend}.")
        if override.is_delete():
            deleted.append(key)
        elif key in GROUPS and not isinstance(override.value(), dict):
            choices[key] = "null" if override.value() is None else str(override.value())
        else:
            typed = merge(typed, nest(key, override.value()))
    return choices, typed, deleted


def _delete(tree: Tree, key: str) -> None:
    *parents, last = key.split(".")
    for parent in parents:
        tree = tree[parent] if isinstance(tree.get(parent), dict) else {}
    if last not in tree:
        raise ConfigError(f"There is no '{key}' to delete. {suggest(last, tree)}")
    del tree[last]


def _resolve(tree: Tree) -> Tree:
    try:
        resolved: Any = OmegaConf.to_container(OmegaConf.create(tree), resolve=True)
    except OmegaConfBaseException as error:
        raise ConfigError(f"{error.full_key}: {str(error).splitlines()[0]}.") from None
    if missing := [key for key, value in flatten(resolved).items() if value == "???"]:
        raise ConfigError(f"{missing[0]} is missing. Add {missing[0]}=...")
    return dict(resolved)


def _as_list(value: Any) -> list[str]:
    return [] if value is None else list(map(str, value if isinstance(value, list) else [value]))


def _by_name(entries: list[str]) -> dict[str, Plugin]:
    return {plugin.name: plugin for plugin in load_plugins(entries)}


def _reward(rewards: Any, zero: list[str]) -> Tree:
    table = RewardTable.parse(rewards).to_dict()
    for name in zero:
        if name not in table["terms"]:
            raise ConfigError(f"zero names no term '{name}'. {suggest(name, table['terms'])}")
        table["terms"][name].pop("schedule", None)
        table["terms"][name]["weight"] = 0.0
    return table


def _with_full_paths(tree: Tree) -> Tree:
    """So that a saved config works from any directory."""
    for key, value in flatten(tree).items():
        if key.endswith(".path") and isinstance(value, str):
            tree = merge(tree, nest(key, str(Path(value).expanduser().resolve())))
    return tree
