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
    return list(_warnings(run)) if run.is_started else []


def report_warnings(run: RunFolder) -> list[str]:
    """Return what its files show now, beside the warnings that its result recorded."""
    warnings = run_warnings(run)
    if run.is_finished and (unreported := run.result().unreported_success):
        warnings.append(unreported)
    if not (run.path / "trajectories.npz").is_file():
        warnings.append("trajectories.npz is missing, so there are no replays.")
    return warnings


def warn_of(run: RunFolder) -> list[str]:
    warnings = run_warnings(run)
    for note in warnings:
        warn(f"{run.path}: {note}")
    return warnings


def edited_files(then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """Return a warning about the files whose hashes have changed."""
    edited = [name.rpartition("/")[2] for name in now if then.get(name, now[name]) != now[name]]
    names = ", ".join(edited[:3]) + f" and {len(edited) - 3} more" * (len(edited) > 3)
    return [f"The content of {names} is not what the run was trained with."] if edited else []


def _warnings(run: RunFolder) -> Iterator[str]:
    origin = run.provenance()
    if run.is_finished and run.result().resumed:
        yield RESUMED
    if not run.is_finished and run.checkpoint.is_file():
        from navsim.storage.checkpoint import Checkpoint  # bad input need not wait for torch

        steps = Checkpoint.load(run.checkpoint).steps
        budget = run.budget()
        if steps < (budget or steps + 1):
            done = f"{steps:,} of {budget:,}" if budget else f"{steps:,}"
            yield f"The training is unfinished: {done} steps. Run its command again to resume."
    copies = {name: run.plugins / name for name in origin["plugins"]}
    for name, path in copies.items():
        if path.is_file() and file_hash(path) != origin["plugins"][name]:
            yield f"The run's copy of the plugin {name} was edited since training."
    yield from edited_files(origin["files"], _file_hashes(run))


def _file_hashes(run: RunFolder) -> dict[str, str]:
    """Return the hashes of the files that lie where the config points, or beside it.

    This loads no task.
    """
    values = flatten(run.config())
    origin = run.provenance()
    found = {}
    for name, key in product(origin["files"], origin["file_keys"]):
        if not values.get(key) or name.startswith(MODEL) != key.startswith("robot."):
            continue
        folders = [p if p.is_dir() else p.parent for p in map(Path, as_list(values[key]))]
        paths = [folder / name.rpartition("/")[2] for folder in folders]
        hashes = [file_hash(path) for path in paths if path.is_file()]
        if hashes:
            found[name] = origin["files"][name] if origin["files"][name] in hashes else hashes[0]
    return found
