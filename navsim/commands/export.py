"""navsim.export"""

from typing import Any

from navsim.commands.options import Folder, existing_folder, only
from navsim.config.overrides import Overrides
from navsim.records.out import beside_or_in
from navsim.runs.export import export_policy
from navsim.storage import read_json


def export(run: Folder, overrides: Overrides = ()) -> dict[str, Any]:
    """Write the policy as policy.pt2, for plain torch. Returns policy.json, with `out`."""
    source, settings = existing_folder(run), only(overrides, "out", "eval.checkpoint")
    out = beside_or_in(source.path, settings.get("out"))
    export_policy(source, settings.get("eval.checkpoint", "last"), out)
    return {**read_json(out / "policy.json"), "out": str(out)}
