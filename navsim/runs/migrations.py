"""Settings that older runs imply, where today's default would give them another meaning."""

from pathlib import Path

from navsim.common.files import read_json
from navsim.common.tree import Tree, flatten, merge, nest

REVISION = 2  # of the defaults. A run records it in provenance.json, unless it is the first
GREY, LIMITS, RANGE = "scene.unexplored_is_wall", "robot.urdf_limits", "task.action_range"


def migrated(config: Tree, run: Path) -> Tree:
    """Its config, with the settings that it implies."""
    lacking = {k: v for k, v in implied_settings(config, run).items() if k not in flatten(config)}
    return merge(config, *(nest(key, value) for key, value in lacking.items()))


def migrated_keys(config: Tree) -> set[str]:
    """Those whose default has changed, among the keys that this config has a use for."""
    values = flatten(config)
    uses = {
        GREY: values.get("scene.type") == "map",
        LIMITS: values.get("robot.urdf"),
        RANGE: values.get("task.name") == "gym" and "task.id" in values,
    }
    return {key for key, is_used in uses.items() if is_used}


def implied_settings(config: Tree, run: Path) -> Tree:
    """By dotted key. The command that began the run leaves them out, and must still resume it."""
    keys = migrated_keys(config)
    if not keys or "revision" in read_json(run / "provenance.json"):
        return {}
    implied: Tree = dict.fromkeys(sorted(keys - {RANGE}), False)
    if RANGE in keys and (ends := flatten(config).get(RANGE) or _action_range(run)):
        implied[RANGE] = ends
    return implied


def _action_range(run: Path) -> list[list[float]] | None:
    """What it held unbounded actions to. Only a finished run says whether they were unbounded."""
    if (result := run / "result.json").is_file():
        if not any("are unbounded" in text for text in read_json(result).get("warnings", [])):
            return None
    elif not (run / "checkpoint.pt").is_file():
        return None
    from navsim.runs.checkpoint import Checkpoint  # most runs need not wait for torch

    actions = Checkpoint.load(run / "checkpoint.pt").actions
    return None if actions.levels else [list(actions.least), list(actions.limits)]
