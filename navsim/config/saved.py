"""A saved run's config, as the starting point of another."""

import logging
from collections.abc import Collection, Mapping

from navsim.config.aliases import declared_aliases, fold
from navsim.config.library import Library
from navsim.config.tree import Tree, differences, flatten, merge, nest
from navsim.errors import ConfigError
from navsim.plugins.loading import Plugin, load_plugins
from navsim.records.folder import RunFolder

WHOLE_GROUPS = ("rewards", "scene", "robot", "learner")
# What belonged to that run alone. Its `zero` has become weights, and its plugins are copies.
SPENT: Tree = {
    "zero": [],
    "plugins": [],
    "out": None,
    "workers": None,
    "seeds": None,
    "baseline": None,
    "eval": {"video": False, "gui": False},
}


def saved_plugins(run: RunFolder) -> list[Plugin]:
    if not (names := run.config().get("plugins")):
        return []
    logging.getLogger("navsim").info("Running the code saved with the run, in %s.", run.plugins)
    try:
        return load_plugins(names, run.plugins)
    except ConfigError as error:
        if isinstance(error.__cause__, FileNotFoundError):
            raise ConfigError(f"{error}. A run keeps only code: copy that file there.") from None
        raise


def saved_layers(
    run: RunFolder, library: Library, choices: Mapping[str, str]
) -> tuple[list[Tree], dict[str, str]]:
    """As `Library.layers`, but from the saved config, with what a new choice of groups changes."""
    saved, provenance = run.config(), run.provenance()
    saved = merge(saved, SPENT, {"rewards": {"aliases": provenance["aliases"]}})
    was, experiment = provenance["choices"], choices.get("experiment", "null")
    groups = {**library.brought_by(experiment)[0], **choices, "experiment": "null"}
    if groups.get("task", was["task"]) != was["task"]:
        raise ConfigError(f"The run's task is {was['task']}, and cannot be changed.")
    if not choices:
        return [saved], was

    # The user's own presets may be gone by now; the saved config holds their values.
    kept = {group: option for group, option in was.items() if library.has(group, option)}
    kept = {"task": saved["task"]["name"], **kept, "experiment": "null"}
    old, new = library.layers(kept)[0], library.layers(kept | groups)[0]
    saved = _follow(saved, _folded(old), _folded(new), groups)
    # An experiment's own layers come last, after those of the groups that it chooses.
    experimental = library.layers(kept | groups | {"experiment": experiment})[0][len(new) :]
    return [saved, *experimental], was | groups | dict(choices)


def _follow(saved: Tree, old: Tree, new: Tree, chosen: Collection[str]) -> Tree:
    """Move a config from its `old` defaults to the `new` ones that the `chosen` groups bring."""
    values, defaults = flatten(saved), flatten(new)
    for key, (before, after) in differences(old, new).items():
        # A group may set keys outside its own, such as a budget. What the user changed stays.
        if values.get(key) == before and key in defaults:
            saved = merge(saved, nest(key, after))
    return saved | {group: new[group] for group in WHOLE_GROUPS if group in chosen}


def _folded(layers: list[Tree]) -> Tree:
    aliases = declared_aliases(layers)
    return merge(*(fold(layer, aliases) for layer in layers), {"rewards": {"aliases": aliases}})
