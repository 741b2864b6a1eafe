"""A saved run's config, as the starting point of another."""

import re
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from navsim.common.errors import ConfigError
from navsim.common.log import log
from navsim.common.secrets import PLACEHOLDER
from navsim.common.settings import field_values
from navsim.common.tree import Tree, differences, flatten, merge, nest
from navsim.config.run_config import PARTS
from navsim.config.schema import RunSettings, WandbSettings
from navsim.plugins.loading import Plugin, load_plugins
from navsim.storage.folder import RunFolder
from navsim.storage.trust import code_named_by, is_own, may_supply_module

WHOLE_GROUPS = ("rewards", "scene", "robot", "learner")
# What belonged to that run alone. Its `zero` has become weights, and its plugins are copies.
SPENT: Tree = {
    "zero": [],
    "plugins": [],
    "out": None,
    "workers": None,
    "seeds": None,
    "baseline": None,
    "eval": {"video": False, "gui": False, "checkpoint": "last"},
    "wandb": {"name": None},
    "audit": {"search": True, "solve": None},
}


def saved_plugins(run: RunFolder, trust: bool) -> list[Plugin]:
    """Load a run's copies of its plugins. Refuse a stranger's code, unless it is trusted."""
    config = run.config()
    names = config.get("plugins")
    module = str(config["task"].get("id", "")).rpartition(":")[0]
    if not trust and not is_own(run):
        if names:
            raise _untrusted(run, f"the code in {run.plugins}")
        if module and may_supply_module(module):
            raise _untrusted(run, f"the module {module}")
        code = code_named_by(run)
        if code:
            raise _untrusted(run, code)
    if not names:
        return []
    log.info("Running the code saved with the run, in %s.", run.plugins)
    try:
        return load_plugins(names, run.plugins)
    except ConfigError as error:
        if isinstance(error.__cause__, FileNotFoundError):
            raise ConfigError(f"{error}. A run keeps only code: copy that file there.") from None
        raise


def saved_config(run: RunFolder, trust: bool) -> Tree:
    """Return a run's config for Hydra.

    It is data, with no interpolation and nothing that speaks to Hydra itself.
    """
    known = {*PARTS, *(field.name for field in fields(RunSettings))}
    config = {key: value for key, value in run.config().items() if key in known}
    config = merge(config, SPENT, {"rewards": {"aliases": run.provenance()["aliases"]}})
    trust = trust or is_own(run)
    if not trust:
        mode = config["wandb"].get("mode")
        if mode not in ("offline", "disabled"):
            mode = "auto"
        config["wandb"] = field_values(WandbSettings(mode, project=None, entity=None))
    return {
        key: _literal(value, reads_secrets=trust and key != "wandb")
        for key, value in config.items()
    }


def move_to_new_defaults(saved: Tree, old: Tree, new: Tree, chosen: Collection[str]) -> Tree:
    """Move a config from its `old` defaults to the `new` ones that the `chosen` groups bring."""
    values = flatten(saved)
    defaults = flatten(new)
    for key, (before, after) in differences(old, new).items():
        # A group may set keys outside its own, such as a budget. What the user changed stays.
        if values.get(key) == before and key in defaults:
            saved = merge(saved, nest(key, after))
    return saved | {group: new[group] for group in WHOLE_GROUPS if group in chosen}


def _untrusted(run: RunFolder, code: str) -> ConfigError:
    return ConfigError(
        f"{run.path} would run {code}, and it is not your own run, or was edited since. "
        "If you trust that code, add --trust (in Python, trust=True)."
    )


def _literal(value: Any, reads_secrets: bool) -> Any:
    """Return a value with each `${` escaped.

    A secret may be read again from the variable that it came from.
    """
    if isinstance(value, dict):
        return {key: _literal(inner, reads_secrets) for key, inner in value.items()}
    if isinstance(value, list):
        return [_literal(inner, reads_secrets) for inner in value]
    if not isinstance(value, str):
        return value
    text = re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    if reads_secrets:
        return PLACEHOLDER.sub(_read_from_environment, text)
    return text


def _read_from_environment(placeholder: re.Match[str]) -> str:
    """Return an interpolation of a secret's variable, if its placeholder names one."""
    variable = placeholder[1]
    if not variable:
        return placeholder[0]
    return f"${{oc.env:{variable}}}"
