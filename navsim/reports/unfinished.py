"""A run or a sweep that has no result yet: how far it is, and its curves so far."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Self

from navsim.common.errors import ConfigError
from navsim.common.records import Record
from navsim.reports.bands import Band, bands, curve_sections
from navsim.reports.page import LivePage, write_page
from navsim.storage.command import Command
from navsim.storage.folder import RunFolder, find_runs
from navsim.sweeps.manifest import Manifest


@dataclass(frozen=True)
class Unfinished(Record):
    unfinished: bool
    steps: int  # of all of its runs so far
    message: str

    @classmethod
    def of(cls, folder: Path) -> Self:
        runs = find_runs(folder)
        logs = [run.rows() for run in runs]
        steps = sum(int(rows[-1]["env_steps"]) for rows in logs if rows)
        if RunFolder(folder).is_started:
            budget = RunFolder(folder).budget()
            done = f"{steps:,} of {budget:,} steps" if budget else f"{steps:,} steps"
        else:
            planned = len(Manifest.read(folder).jobs or runs)
            done = f"{sum(run.is_finished for run in runs)} of {planned} jobs are done"
        message = f"This is unfinished: {done}. It has curves so far, and no result."
        return cls(unfinished=True, steps=steps, message=message)


def curves_so_far(folder: Path) -> dict[str, dict[str, Band]]:
    """Return the curves by variant.

    A band ends with its shortest run, so a finished seed stands for the others.
    """
    variants: dict[str, list[RunFolder]] = {}
    for run in find_runs(folder):
        default_name = "this run" if run.path == folder else run.path.name
        variants.setdefault(run.provenance().get("variant", default_name), []).append(run)
    curves = {}
    for name, runs in variants.items():
        finished = [run for run in runs if run.is_finished]
        drawn = finished if finished else runs
        curves[name] = bands([run.rows() for run in drawn])
    return curves


def write_unfinished_page(folder: Path, out: Path | None = None, is_live: bool = False) -> Path:
    kind = "Run" if RunFolder(folder).is_started else "Sweep"
    runs = find_runs(folder)
    config = runs[0].config() if runs else None
    answer = [Unfinished.of(folder).message]
    if not is_live:
        answer.append("Run its command again, with this folder as out, to resume it.")
    return write_page(
        out or folder,
        title=f"{kind}: {folder.absolute().name}",
        subtitle=f"{config['task']['name']}, training in {config['sim']}." if config else "",
        command=str(Command.load(folder) or ""),
        live=f"{datetime.now():%H:%M:%S}" if is_live else False,
        answer=answer,
        sections=curve_sections(curves_so_far(folder), {}),
    )


@contextmanager
def live_page(folder: Path) -> Iterator[LivePage]:
    """Yield a page that follows the work.

    If the work stops, the page says so and stops following.
    """
    page = LivePage(partial(write_unfinished_page, folder, is_live=True))
    try:
        yield page
    except BaseException:
        if page.has_started:
            with suppress(OSError, ConfigError):
                write_unfinished_page(folder)
        raise
