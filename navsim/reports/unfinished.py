"""A run or a sweep that has no result yet: how far it is, and its curves so far."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from navsim.common.records import Record
from navsim.reports.bands import Band, bands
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
