"""A saved run's config, as the starting point of another."""

from collections.abc import Collection

from navsim.errors import ConfigError
from navsim.plugins.loading import Plugin, load_plugins
from navsim.progress import log
from navsim.records.folder import RunFolder, find_runs
from navsim.records.out import content_of
from navsim.text import user_path
from navsim.tree import Tree, differences, flatten, merge, nest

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
    "wandb": {"name": None},
    "audit": {"search": True, "solve": None},
}


def saved_plugins(run: RunFolder) -> list[Plugin]:
    if not (names := run.config().get("plugins")):
        return []
    log.info("Running the code saved with the run, in %s.", run.plugins)
    try:
        return load_plugins(names, run.plugins)
    except ConfigError as error:
        if isinstance(error.__cause__, FileNotFoundError):
            raise ConfigError(f"{error}. A run keeps only code: copy that file there.") from None
        raise


def saved_config(run: RunFolder) -> Tree:
    return merge(run.config(), SPENT, {"rewards": {"aliases": run.provenance()["aliases"]}})


def has_earlier_tuning(source: RunFolder | None, out: object) -> bool:
    """Whether the run to start from, or the work already in `out`, lacks `ppo_tuning.revised`.

    The command that began it must still describe it, to go on with it.
    """
    runs = [source] if source else []
    if out and content_of(folder := user_path(str(out))) in ("a run", "a sweep", "a tune"):
        runs += find_runs(folder)[:1]
    return any(not run.provenance().get("revised_tuning") for run in runs)


def follow(saved: Tree, old: Tree, new: Tree, chosen: Collection[str]) -> Tree:
    """Move a config from its `old` defaults to the `new` ones that the `chosen` groups bring."""
    values, defaults = flatten(saved), flatten(new)
    for key, (before, after) in differences(old, new).items():
        # A group may set keys outside its own, such as a budget. What the user changed stays.
        if values.get(key) == before and key in defaults:
            saved = merge(saved, nest(key, after))
    return saved | {group: new[group] for group in WHOLE_GROUPS if group in chosen}
