"""A saved run's config, as the starting point of another."""

import logging
from collections.abc import Mapping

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
    "seeds": None,
    "baseline": None,
    "eval": {"video": False, "gui": False},
}


def saved_plugins(run: RunFolder) -> list[Plugin]:
    if not (names := run.config().get("plugins")):
        return []
    logging.getLogger("navsim").info("Running the code saved with the run, in %s.", run.plugins)
    return load_plugins(names, run.plugins)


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
    plain = library.layers(kept | groups)[0]
    old, new, flat = _folded(library.layers(kept)[0]), _folded(plain), flatten(saved)
    for key, (before, after) in differences(old, new).items():
        # A group may set keys outside its own, such as a budget. What the user changed stays.
        if flat.get(key) == before and key in flatten(new):
            saved = merge(saved, nest(key, after))
    saved |= {group: new[group] for group in WHOLE_GROUPS if group in groups}
    experimental = library.layers(kept | groups | {"experiment": experiment})[0][len(plain) :]
    return [saved, *experimental], was | groups | dict(choices)


def _folded(layers: list[Tree]) -> Tree:
    aliases = declared_aliases(layers)
    return merge(*(fold(layer, aliases) for layer in layers), {"rewards": {"aliases": aliases}})
