"""navsim.list_runs"""

import shlex
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from navsim.api.options import existing_folder
from navsim.common.errors import ConfigError
from navsim.common.files import is_claimed, read_json
from navsim.reports.audit_record import AuditRecord
from navsim.reports.formatting import number
from navsim.storage.command import Command
from navsim.storage.composing import Folder
from navsim.storage.folder import RunFolder, find_runs
from navsim.storage.out import FolderKind, content_of
from navsim.sweeps.manifest import Manifest
from navsim.tuning.result import TuneResult

DEPTH = 4  # of the folders that it looks into


def list_runs(folder: Folder = ".") -> list[dict[str, str]]:
    """List the saved work in a folder and below it.

    Args:
        folder: Where to look.

    Returns:
        A dict for each, the newest last, with `when`, `kind`, `folder`, `settings` (its command's
        overrides), `state` and `result`.
    """
    entries = [_entry(path, kind) for path, kind in _work_in(existing_folder(folder).path, DEPTH)]
    return sorted(entries, key=lambda entry: entry["when"])


def _work_in(folder: Path, depth: int) -> Iterator[tuple[Path, FolderKind]]:
    """Yield each folder of saved work down to that depth, outside virtual environments."""
    kind = content_of(folder)
    if kind and kind != "loose files":
        yield folder, kind
    elif depth and not (folder / "pyvenv.cfg").exists():
        for inner in sorted(folder.glob("[!.]*")):
            if inner.is_dir() and not inner.is_symlink():
                yield from _work_in(inner, depth - 1)


def _entry(folder: Path, kind: FolderKind) -> dict[str, str]:
    """Return one folder's row of the list."""
    when = datetime.fromtimestamp(folder.stat().st_mtime).isoformat(timespec="seconds")
    settings = "not recorded"
    try:
        command = Command.load(folder)
        if command:
            when = command.started
            settings = _settings_text(command)
        state, result = _outcome(folder, kind)
    except ConfigError as error:  # one damaged folder must not hide the others
        state = "damaged"
        result = str(error)
    return {
        "when": when.replace("T", " "),
        "kind": kind.split()[-1],
        "folder": str(folder),
        "settings": settings,
        "state": "running" if is_claimed(folder) else state,
        "result": result,
    }


def _settings_text(command: Command) -> str:
    """Return a command's arguments as they were typed, without `-m` and `out`."""
    words = [*command.verb[1:], *command.flags, *command.overrides]
    shown = [word for word in words if word != "-m" and not word.startswith("out=")]
    return shlex.join(shown) or "the defaults"


def _outcome(folder: Path, kind: FolderKind) -> tuple[str, str]:
    """Return the state of the work in a folder, and its result in a few words."""
    run = RunFolder(folder)
    if kind == "a run" and run.is_finished:
        result = run.result()
        unmet = sum(not requirement.met for requirement in result.requirements)
        outcome = f"{result.eval.success_rate:.1%} success"
        if unmet:
            outcome += f", {unmet} unmet"
        return "finished", outcome
    if kind == "an audit" and (folder / "audit.json").is_file():
        audit = AuditRecord.read(folder)
        state = "unfinished" if audit.partial else "finished"
        return state, audit.verdict
    if kind == "a tune" and (folder / "tune.json").is_file():
        return "finished", TuneResult.read(folder).status
    if kind == "a sweep":
        return _sweep_outcome(folder)
    return "unfinished", ""


def _sweep_outcome(folder: Path) -> tuple[str, str]:
    """Return a sweep's state, with its count of finished jobs or the range of its metric."""
    jobs = Manifest.read(folder).jobs  # none, where a sweeper plugin chooses them as it goes
    runs = [job.folder(folder) for job in jobs] or find_runs(folder)
    done = sum(run.is_finished for run in runs)
    if done < len(runs) or not (folder / "summary.json").is_file():
        lacking = (job for job in jobs if not job.folder(folder).is_finished)
        state = "failed" if any(job.error(folder).is_file() for job in lacking) else "unfinished"
        return state, f"{done} of {len(runs)} jobs"
    summary = read_json(folder / "summary.json", "compare", "variants")
    metric = summary["compare"]
    means = [
        variant["metrics"][metric]["mean"]
        for variant in summary["variants"]
        if metric in variant["metrics"]
    ]
    as_percent = metric in summary.get("shares", ["success_rate"])
    lowest = number(min(means, default=None), as_percent)
    highest = number(max(means, default=None), as_percent)
    span = lowest if lowest == highest else f"{lowest} to {highest}"
    return "finished", f"{metric} {span}"
