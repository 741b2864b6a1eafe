"""navsim.export"""

from typing import Any

from navsim.api.options import existing_folder, read_overrides
from navsim.common.files import read_json
from navsim.config.overrides import Overrides
from navsim.config.selection import as_list
from navsim.exports.policy import export_policy
from navsim.plugins.loading import load_plugins
from navsim.storage.composing import Folder
from navsim.storage.out import destination_for


def export(run: Folder, overrides: Overrides = ()) -> dict[str, Any]:
    """Write a run's policy as files that run without navsim.

    Args:
        run: The run's folder.
        overrides: Any of `out`, `eval.checkpoint` and `plugins`, as strings or a dict. With no
            `out`, the files go into the run's folder.

    Returns:
        The content of policy.json, and its folder as the key "out".
    """
    source = existing_folder(run)
    settings = read_overrides(overrides, "out", "eval.checkpoint", "plugins")
    plugins = settings.get("plugins")
    if plugins:  # for a learner of the user's own
        load_plugins(as_list(plugins))
    out = destination_for(source.path, settings.get("out"))
    export_policy(source, settings.get("eval.checkpoint", "last"), out)
    return {**read_json(out / "policy.json"), "out": str(out)}
