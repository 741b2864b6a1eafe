"""What a reader of a run must know: that it is partial, resumed or edited."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from navsim.common.files import file_hash
from navsim.common.log import log
from navsim.runs.folder import RunFolder

RESUMED = "Training was stopped and resumed, so its digits differ from an unbroken run's."


def caveats(run: RunFolder) -> list[str]:
    return list(_caveats(run)) if run.is_started else []


def warn_of(run: RunFolder) -> list[str]:
    for note in (notes := caveats(run)):
        log.warning(f"{run.path}: {note}")
    return notes


def edited_files(then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """From their hashes, by name."""
    edited = [name.rpartition("/")[2] for name in now if then.get(name, now[name]) != now[name]]
    names = ", ".join(edited[:3]) + f" and {len(edited) - 3} more" * (len(edited) > 3)
    return [f"The content of {names} is not what the run was trained with."] if edited else []


def _caveats(run: RunFolder) -> Iterator[str]:
    origin = run.provenance()
    if run.is_finished and run.result().get("resumed"):
        yield RESUMED
    if not run.is_finished and run.checkpoint.is_file():
        from navsim.runs.checkpoint import Checkpoint  # bad input need not wait for torch

        steps, budget = Checkpoint.load(run.checkpoint).steps, run.config().get("steps")
        if steps < (budget or steps + 1):
            done = f"{steps:,} of {budget:,}" if budget else f"{steps:,}"
            yield f"The training is unfinished: {done} steps. Run its command again to go on."
    copies = {name: run.plugins / name for name in origin["plugins"]}
    for name, path in copies.items():
        if path.is_file() and file_hash(path) != origin["plugins"][name]:
            yield f"The run's copy of the plugin {name} was edited since training."
    yield from edited_files(origin["files"], _file_hashes(run))


def _file_hashes(run: RunFolder) -> dict[str, str]:
    """Of those that lie where the config points, or beside it. This loads no task."""
    config, found = run.config(), {}
    for name in run.provenance()["files"]:
        group, key = ("robot", "urdf") if "/" in name else ("scene", "path")
        if given := (config.get(group) or {}).get(key):
            folder = Path(given) if Path(given).is_dir() else Path(given).parent
            if (path := folder / name.rpartition("/")[2]).is_file():
                found[name] = file_hash(path)
    return found
