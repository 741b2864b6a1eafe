"""What each command's result looks like in the terminal. Each function returns the exit status."""

import shlex
from dataclasses import replace
from pathlib import Path

from navsim.reports.audit import audit_answer, audit_table, mend_line
from navsim.reports.formatting import Data, Table
from navsim.reports.run import run_answer, run_tables, with_notes
from navsim.reports.sweep import sweep_answer, sweep_tables
from navsim.reports.terminal import say, show
from navsim.reports.tune import tune_answer, tune_commands, tune_tables
from navsim.runs.folder import RunFolder

STYLES = {"loophole": "red", "fragile": "yellow"}


def show_result(result: Data) -> int:
    """Of a run or of a sweep, with its answer last."""
    out = Path(result["out"])
    if "trials" in result:
        show_tune(result)
        return 0
    if "variants" in result:
        tables = sweep_tables(result)
        show([*(part for table in tables[1:] for part in _narrowed(table)), *tables[:1]])
        say("", *sweep_answer(result), style="bold")
    else:
        show(run_tables(result))
        run = RunFolder(out)
        say("", *run_answer(with_notes(run) if run.is_finished else result), style="bold")
    say(f"Files:  {out}", f"Report: {out / 'report.html'}")
    say(*(f"Video:  {video}" for video in out.glob("video.gif")))
    return 1 if result.get("failed") else 0


def show_verdict(audit: Data) -> None:
    show([audit_table(audit)])
    for finding in audit["findings"]:
        severity = finding["severity"]
        say("", f"{severity}: {finding['message']}", style=STYLES.get(severity))
    say("", *audit_answer(audit), style="bold")
    say("")


def show_mends(audit: Data) -> int:
    for finding in audit["findings"]:
        for mend in finding["mends"]:
            say(f"mend: {mend_line(mend)}", f"      {shlex.join(mend['overrides'])}")
        if finding["kind"] == "failed_mends":
            say(finding["message"], style="dim")
    say(f"Report: {Path(audit['out'], 'report.html')}")
    return 1 if audit["verdict"] in ("loophole", "unknown") else 0


def show_tune(result: Data) -> int:
    out = Path(result["out"])
    show(tune_tables(result))
    say("", *tune_answer(result), style="bold")
    for label, command in tune_commands(result, out).items():
        say(f"{label}: {command}")
    say(f"Report: {out / 'report.html'}")
    return 0 if result["status"] == "met" else 1


def show_figures(figures: Data) -> int:
    say(*(f"Wrote {Path(figures['out'], name)}" for name in figures["files"]))
    return 0


def show_workspace(view: Data) -> int:
    say(f"Saved {sum(map(len, view['sections'].values()))} panels: {view['url']}")
    return 0


def show_export(description: Data) -> int:
    policy = Path(description["out"], "policy.pt2")
    say(f"Policy:             {policy}", f"Inputs and outputs: {policy.with_suffix('.json')}")
    say(f"To run it:          torch.export.load({str(policy)!r}).module()(readings)")
    return 0


def show_terms(found: Data) -> int:
    types = [
        [n, t["kind"], f"{t['doc']}\n  {', '.join(t['parameters'])}".strip()]
        for n, t in found["types"].items()
    ]
    quantities = [
        [n, str(q["shape"]), q["unit"], q["frame"], q["doc"]]
        for n, q in found["quantities"].items()
    ]
    aliases = [[name, a["key"], str(a["value"])] for name, a in found["aliases"].items()]
    title = f"Quantities of {found['task']}, for each environment"
    tables = [
        Table("Term types", ["type", "kind", "raw value, and parameters"], types, (0, 1, 2)),
        Table(
            title, ["quantity", "shape", "unit", "frame", "meaning"], quantities, (0, 1, 2, 3, 4)
        ),
        Table("Short names", ["short", "in full", "value"], aliases, (0, 1)),
    ]
    show(table for table in tables if table.rows)
    return 0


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
