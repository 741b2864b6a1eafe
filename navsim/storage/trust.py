"""Whether a run is the user's own. Only then may it supply code, variables or a W&B destination."""

import re
from collections.abc import Iterator
from pathlib import Path

from navsim.common.files import file_hash
from navsim.env.task import TASKS
from navsim.storage.folder import RunFolder


def is_own(run: RunFolder) -> bool:
    """Return whether this user's key signed the run, and its config and code are unchanged."""
    signed = run.provenance().get("signature")
    return signed is not None and signed == run.signature()


def code_lies_in_place(run: RunFolder) -> bool:
    """Return whether the run is unsigned, and the user still has each of its files of code."""
    if run.provenance().get("signature"):
        return False
    roots = list(_origins(run))
    return all(
        any(_is_users_copy(root / copy.relative_to(run.plugins), copy, run) for root in roots)
        for copy in run.code_files()
    )


def may_supply_module(run: RunFolder, module: str) -> bool:
    """Return whether it lies in the working directory, and may have come there with the run."""
    path = Path(*module.split("."))
    places = [p for p in (Path(f"{path}.py"), path, *path.parents[:-1]) if p.exists()]
    return any(run.provenance().get("signature") or _came_with(place, run) for place in places)


def _origins(run: RunFolder) -> Iterator[Path]:
    """Yield the folders that its plugins may have come from."""
    yield Path.cwd()
    for word in map(str, run.provenance().get("command", [])):
        if word.lstrip("+").startswith("plugins="):
            yield from (Path(name).parent for name in re.findall(r"[^\[\],='\"]+\.py", word))


def _is_users_copy(file: Path, copy: Path, run: RunFolder) -> bool:
    return file.is_file() and not _came_with(file, run) and file_hash(file) == file_hash(copy)


def _came_with(file: Path, run: RunFolder) -> bool:
    """Return whether the file may have come with the run.

    It then lies in the run, or with it in a folder that is not the working directory or above it.
    """
    file = file.resolve()
    folder = run.path.resolve()
    here = Path.cwd().resolve()
    shared = next((p for p in (folder, *folder.parents) if file.is_relative_to(p)), None)
    return shared is not None and (shared == folder or not here.is_relative_to(shared))


def code_named_by(run: RunFolder) -> str:
    """Return a file that building its task would run, as a robot's xacro file is run."""
    config = run.config()
    named = (task.code_named_in(config) for task in TASKS.values())
    return next(filter(None, named), "")
