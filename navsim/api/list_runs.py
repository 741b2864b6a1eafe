"""navsim.list_runs"""

import shlex
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from navsim.api.options import existing_folder
from navsim.common.errors import ConfigError
from navsim.common.files import is_claimed, read_json
from navsim.reports.audit_record import AuditRecord
from navsim.reports.formatting import is_rate, number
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
    found = [_entry(path, kind) for path, kind in _work_in(existing_folder(folder).path, DEPTH)]
    return sorted(found, key=lambda entry: entry["when"])


def _work_in(folder: Path, depth: int) -> Iterator[tuple[Path, FolderKind]]:
    kind = content_of(folder)
    if kind and kind != "loose files":
        yield folder, kind
    elif depth and not (folder / "pyvenv.cfg").exists():
        for inner in sorted(folder.glob("[!.]*")):
            if inner.is_dir() and not inner.is_symlink():
                yield from _work_in(inner, depth - 1)


def _entry(folder: Path, kind: FolderKind) -> dict[str, str]:
    when = datetime.fromtimestamp(folder.stat().st_mtime).isoformat(timespec="seconds")
    words = ["?"]
    try:
        command = Command.load(folder)
        if command:
            when = command.started
            words = [*command.verb[1:], *command.flags, *command.overrides]
        state, result = _outcome(folder, kind)
    except ConfigError as error:  # one damaged folder must not hide the others
        state = "damaged"
        result = str(error)
    typed = [word for word in words if word != "-m" and not word.startswith("out=")]
    return {
        "when": when.replace("T", " "),
        "kind": kind.split()[-1],
        "folder": str(folder),
        "settings": "not recorded" if words == ["?"] else shlex.join(typed) or "the defaults",
        "state": "running" if is_claimed(folder) else state,
        "result": result,
    }


def _outcome(folder: Path, kind: FolderKind) -> tuple[str, str]:
    if kind == "a run" and (run := RunFolder(folder)).is_finished:
        result = run.result()
        unmet = sum(not requirement.met for requirement in result.requirements)
        outcome = f"{result.eval.success_rate:.1%} success"
        if unmet:
            outcome += f", {unmet} unmet"
        return "finished", outcome
    if kind == "an audit" and (folder / "audit.json").is_file():
        audit = AuditRecord.read(folder)
        return "unfinished" if audit.partial else "finished", audit.verdict
    if kind == "a tune" and (folder / "tune.json").is_file():
        return "finished", TuneResult.read(folder).status
    return _of_sweep(folder) if kind == "a sweep" else ("unfinished", "")


def _of_sweep(folder: Path) -> tuple[str, str]:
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
    ends = (
        number(end(means, default=None), is_rate(metric, summary.get("shares", [metric])))
        for end in (min, max)
    )
    return "finished", f"{metric} {' to '.join(dict.fromkeys(ends))}"
