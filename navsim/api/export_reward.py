"""navsim.export_reward"""

import json
from typing import Any

from navsim.common.errors import ConfigError, suggest
from navsim.common.files import FORMAT, write_text
from navsim.common.log import collected_warnings
from navsim.config.overrides import Overrides, as_texts
from navsim.exports.reward.file import TARGETS, RewardExporter
from navsim.runs.checks import check_config
from navsim.storage.composing import Folder, Folders, composer_for
from navsim.storage.out import check_free, choose_out, guarding_user_files

SOURCE_FILE = "reward.py"
TRANSITIONS_FILE = "transitions.json"


def export_reward(
    target: str,
    overrides: Overrides = (),
    *,
    config_dir: Folders = None,
    config_name: str | None = None,
    from_run: Folder | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Write the reward as reward.py, for another simulator.

    Args:
        target: "torch", "isaaclab" or "mjlab".
        overrides: Command-line strings, or a flat or nested dict.
        config_dir: One or more folders with your own config files.
        config_name: The primary config file, in place of navsim's.
        from_run: A saved run whose config to start from.
        trust: Whether to run the code that someone else's run or file holds.

    Returns:
        `out`, `warnings`, and `to_write`: the methods of its binding that you must fill in.
    """
    if target not in TARGETS:
        raise ConfigError(f"A reward cannot be exported to '{target}'. {suggest(target, TARGETS)}")
    composer = composer_for(config_dir, config_name, from_run, trust)
    cfg = composer.compose(["init=null", *as_texts(overrides)])
    check_config(cfg)
    out = choose_out(cfg.settings.out, "reward")
    check_free(out, "loose files")
    with collected_warnings() as warnings:
        file = RewardExporter(cfg, target).file()
    with guarding_user_files(out, (SOURCE_FILE, TRANSITIONS_FILE)):
        write_text(out / SOURCE_FILE, file.source)
        write_text(
            out / TRANSITIONS_FILE, json.dumps({"format": FORMAT, **file.transitions}) + "\n"
        )
    return {
        "target": target,
        "to_write": file.to_write,
        "warnings": list(warnings),
        "out": str(out),
    }
