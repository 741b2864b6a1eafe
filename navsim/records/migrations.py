"""Settings that older runs imply, where today's default would give them another meaning."""

from pathlib import Path

from navsim.storage import read_json
from navsim.tree import Tree, flatten, merge, nest

REVISION = 2  # of the defaults. A run records it in provenance.json, unless it is the first
IMPLIED = GREY, LIMITS, RANGE = "scene.unexplored_is_wall", "robot.urdf_limits", "task.action_range"


def migrated(config: Tree, run: Path) -> Tree:
    """Its config, with the settings that it implies."""
    lacking = {k: v for k, v in implied_settings(config, run).items() if k not in flatten(config)}
    return merge(config, *(nest(key, value) for key, value in lacking.items()))


def implied_settings(config: Tree, run: Path) -> Tree:
    """By dotted key. The command that began the run leaves them out, and must still resume it."""
    values, implied = flatten(config), dict[str, object]()
    if values.get("scene.type") == "map":
        implied[GREY] = False
    if values.get("robot.urdf"):
        implied[LIMITS] = False
    is_gym = values.get("task.name") == "gym" and "task.id" in values
    if not (implied or is_gym) or "revision" in read_json(run / "provenance.json"):
        return {}
    if is_gym and (ends := values.get(RANGE) or _action_range(run)):
        implied[RANGE] = ends
    return implied


def _action_range(run: Path) -> list[list[float]] | None:
    """What it held unbounded actions to. Only a finished run says whether they were unbounded."""
    if (result := run / "result.json").is_file():
        if not any("are unbounded" in text for text in read_json(result).get("warnings", [])):
            return None
    elif not (run / "checkpoint.pt").is_file():
        return None
    from navsim.records.checkpoint import Checkpoint  # most runs need not wait for torch

    actions = Checkpoint.load(run / "checkpoint.pt").actions
    return None if actions.levels else [list(actions.least), list(actions.limits)]
