"""How a run or a sweep ends in the terminal: its tables, its answer, and its files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from navsim.cli.terminal import say, show
from navsim.records.folder import RunFolder
from navsim.report.run import run_answer, run_tables, write_run_page
from navsim.report.sweep import sweep_answer, sweep_tables
from navsim.report.tables import Table


def present_run(run: RunFolder, out: Path | None = None) -> None:
    """Write the page, by default in the run's own folder, and print the result."""
    result, page = run.result(), write_run_page(run, out)
    show(run_tables(result))
    say("", *run_answer(result), style="bold")
    say(f"Files:  {run.path}", f"Report: {page}")


def present_sweep(summary: Mapping[str, Any], folder: Path) -> int:
    """Print a summary, its answer last. Returns the exit status."""
    tables = sweep_tables(summary)
    described = [part for table in tables[1:] for part in _narrowed(table)]
    show([*described, *tables[:1]])
    say("", *sweep_answer(summary), style="bold")
    say(f"Files:  {folder}", f"Report: {folder / 'report.html'}")
    return 1 if summary["failed"] else 0


def _narrowed(table: Table) -> list[Table]:
    """A table with a column for each variant, in slices that fit a terminal."""
    if len(table.words) > 1:
        return [table]
    slices = [
        [0, *range(first, min(first + 3, len(table.columns)))]
        for first in range(1, len(table.columns), 3)
    ]
    return [
        replace(
            table,
            columns=[table.columns[k] for k in kept],
            rows=[[row[k] for k in kept] for row in table.rows],
            note=table.note if kept is slices[-1] else "",
        )
        for kept in slices
    ]
