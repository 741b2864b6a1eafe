"""navsim.export"""

from typing import Any

from navsim.api.options import existing_folder, read_overrides
from navsim.common.files import read_json
from navsim.config.overrides import Overrides
from navsim.config.selection import as_list
from navsim.exports.policy import export_policy
from navsim.plugins.loading import load_plugins
from navsim.storage.composing import Folder
from navsim.storage.out import beside_or_in


def export(run: Folder, overrides: Overrides = ()) -> dict[str, Any]:
    """Write a run's policy as files that run without navsim.

    Args:
        run: The run's folder.
        overrides: Command-line strings, or a flat or nested dict.

    Returns:
        The content of policy.json, with its folder under `out`.
    """
    source = existing_folder(run)
    settings = read_overrides(overrides, "out", "eval.checkpoint", "plugins")
    plugins = settings.get("plugins")
    if plugins:  # for a learner of the user's own
        load_plugins(as_list(plugins))
    out = beside_or_in(source.path, settings.get("out"))
    export_policy(source, settings.get("eval.checkpoint", "last"), out)
    return {**read_json(out / "policy.json"), "out": str(out)}
