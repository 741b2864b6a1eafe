"""What a reader of a run must know: that it is partial, resumed or edited."""

from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path

from navsim.common.files import file_hash
from navsim.common.log import warn
from navsim.common.tree import flatten
from navsim.config.run_config import MODEL
from navsim.config.selection import as_list
from navsim.storage.folder import RunFolder

RESUMED = "Training was stopped and resumed, so its digits differ from an unbroken run's."


def run_warnings(run: RunFolder) -> list[str]:
    """Return a warning for each way in which a run is partial, resumed or edited."""
    return list(_warnings(run)) if run.is_started else []


def report_warnings(run: RunFolder) -> list[str]:
    """Return the warnings that a run's report adds to those that its result recorded."""
    warnings = run_warnings(run)
    if run.is_finished:
        unreported = run.result().unreported_success
        if unreported:
            warnings.append(unreported)
    if not (run.path / "trajectories.npz").is_file():
        warnings.append("trajectories.npz is missing, so there are no replays.")
    return warnings


def warn_of(run: RunFolder) -> list[str]:
    """Give a run's warnings, and return them."""
    warnings = run_warnings(run)
    for note in warnings:
        warn(f"{run.path}: {note}")
    return warnings


def edited_files(then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """Return a warning about the files whose hashes have changed."""
    edited = [name.rpartition("/")[2] for name in now if name in then and then[name] != now[name]]
    if not edited:
        return []
    names = ", ".join(edited[:3])
    if len(edited) > 3:
        names += f" and {len(edited) - 3} more"
    return [f"The content of {names} is not what the run was trained with."]


def _warnings(run: RunFolder) -> Iterator[str]:
    """Yield a warning if the run was resumed, is unfinished, or has edited files."""
    origin = run.provenance()
    if run.is_finished and run.result().resumed:
        yield RESUMED
    if not run.is_finished and run.checkpoint.is_file():
        from navsim.storage.checkpoint import Checkpoint  # bad input need not wait for torch

        steps = Checkpoint.load(run.checkpoint).steps
        budget = run.budget()
        if not budget or steps < budget:
            done = f"{steps:,} of {budget:,}" if budget else f"{steps:,}"
            yield f"The training is unfinished: {done} steps. Run its command again to resume."
    for name, recorded in origin["plugins"].items():
        copy = run.plugins / name
        if copy.is_file() and file_hash(copy) != recorded:
            yield f"The run's copy of the plugin {name} was edited since training."
    yield from edited_files(origin["files"], _file_hashes(run))


def _file_hashes(run: RunFolder) -> dict[str, str]:
    """Return the hashes of the files that lie where the config points, or beside it.

    This loads no task.
    """
    values = flatten(run.config())
    origin = run.provenance()
    current = {}
    for name, key in product(origin["files"], origin["file_keys"]):
        is_robot_file = name.startswith(MODEL)
        is_robot_key = key.startswith("robot.")
        if not values.get(key) or is_robot_file != is_robot_key:
            continue
        configured = map(Path, as_list(values[key]))
        folders = [path if path.is_dir() else path.parent for path in configured]
        candidates = [folder / name.rpartition("/")[2] for folder in folders]
        hashes = [file_hash(path) for path in candidates if path.is_file()]
        if hashes:
            recorded = origin["files"][name]
            current[name] = recorded if recorded in hashes else hashes[0]
    return current
