"""navsim.compose and navsim.terms, which describe a config and run nothing."""

from dataclasses import MISSING, asdict, fields, is_dataclass
from typing import Any

from navsim.common.registry import summary_line
from navsim.config.overrides import Overrides, as_texts
from navsim.config.run_config import RunConfig
from navsim.reward.term import TERMS
from navsim.runs.build import task_env
from navsim.runs.checks import check_reward
from navsim.storage.composing import Folder, Folders, composer_for


def compose(
    overrides: Overrides = (),
    *,
    config_dir: Folders = None,
    config_name: str | None = None,
    from_run: Folder | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Compose a config and check it, without running anything.

    Args:
        overrides: Command-line strings, or a flat or nested dict.
        config_dir: One or more folders with your own config files.
        config_name: The primary config file, in place of navsim's.
        from_run: A saved run whose config to start from.
        trust: Whether to run the code that someone else's run or file holds.

    Returns:
        The resolved config, as a run would save it in config.yaml.
    """
    composer = composer_for(config_dir, config_name, from_run, trust)
    return composer.compose(as_texts(overrides)).to_dict()


def terms(
    overrides: Overrides = (),
    *,
    config_dir: Folders = None,
    config_name: str | None = None,
    from_run: Folder | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """List what a reward can be written with.

    Args:
        overrides: Command-line strings, or a flat or nested dict.
        config_dir: One or more folders with your own config files.
        config_name: The primary config file, in place of navsim's.
        from_run: A saved run whose config to start from.
        trust: Whether to run the code that someone else's run or file holds.

    Returns:
        The term `types`, the task's `quantities`, and the reward's `aliases`.
    """
    cfg = composer_for(config_dir, config_name, from_run, trust).compose(as_texts(overrides))
    check_reward(cfg)
    with task_env(cfg) as env:
        quantities = {name: asdict(quantity) for name, quantity in env.quantities.items()}
    types = {
        name: {"kind": cls.kind, "parameters": _parameters(cls), "doc": summary_line(cls)}
        for name, cls in sorted(TERMS.items())
    }
    aliases = _aliases(cfg)
    return {"task": cfg.task_name, "types": types, "quantities": quantities, "aliases": aliases}


def _aliases(cfg: RunConfig) -> dict[str, dict[str, Any]]:
    """Return each of the reward's aliases, with the key that it stands for and its value."""
    term_settings = cfg.reward.to_dict()["terms"]
    aliases = {}
    for alias, target in cfg.origin.aliases.items():
        term, _, key = target.partition(".")
        value = term_settings.get(term, {}).get(key)
        aliases[f"rewards.{alias}"] = {"key": f"rewards.terms.{target}", "value": value}
    return aliases


def _parameters(cls: type) -> list[str]:
    """Return a term type's parameters, each as `name` or `name=default`."""
    if not is_dataclass(cls):
        return []
    return [
        field.name if field.default is MISSING else f"{field.name}={field.default}"
        for field in fields(cls)
    ]
