"""navsim.compose and navsim.terms, which describe a config and run nothing."""

from dataclasses import MISSING, asdict, fields, is_dataclass
from typing import Any

from navsim.common.registry import summary_line
from navsim.config.overrides import Overrides, as_texts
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
    values = cfg.reward.to_dict()["terms"]
    aliases = {
        f"rewards.{short}": {"key": f"rewards.terms.{long}", "value": values.get(term, {}).get(key)}
        for short, long in cfg.origin.aliases.items()
        for term, _, key in [long.partition(".")]
    }
    return {"task": cfg.task_name, "types": types, "quantities": quantities, "aliases": aliases}


def _parameters(cls: type) -> list[str]:
    parameters = fields(cls) if is_dataclass(cls) else ()
    return [f.name if f.default is MISSING else f"{f.name}={f.default}" for f in parameters]
