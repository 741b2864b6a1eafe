"""Whether a run is the user's own. Only then may it supply code, variables or a W&B destination."""

from pathlib import Path

from navsim.env.task import TASKS
from navsim.storage.folder import RunFolder


def is_own(run: RunFolder) -> bool:
    """Return whether this user's key signed the run, and its config and code are unchanged."""
    signed = run.provenance().get("signature")
    return signed is not None and signed == run.signature()


def may_supply_module(module: str) -> bool:
    """Return whether a module lies in the working directory, where it may have come with a run."""
    path = Path(*module.split("."))
    places = [Path(f"{path}.py"), path, *path.parents[:-1]]
    return any(place.exists() for place in places)


def code_named_by(run: RunFolder) -> str:
    """Return a file that building the run's task would execute, such as a xacro file, or ""."""
    config = run.config()
    for task in TASKS.values():
        file = task.code_named_in(config)
        if file:
            return file
    return ""
