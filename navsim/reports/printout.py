"""How each command's result is printed: details first, and the answer last.

Each function returns the command's exit status.
"""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from navsim.reports.audit import audit_answer, audit_table, fix_line
from navsim.reports.audit_record import FAILED_FIXES, AuditRecord
from navsim.reports.effects import effects_tables, scene_effects_table
from navsim.reports.formatting import Table
from navsim.reports.run import run_answer, run_tables, with_warnings
from navsim.reports.score import MOST_COLUMNS, score_answer, score_tables
from navsim.reports.sweep import comparison_table, failures_table, scenes_table, sweep_answer
from navsim.reports.terminal import say, show, show_unwrapped, show_warnings
from navsim.reports.tune import tune_answer, tune_commands, tune_tables
from navsim.reports.unfinished import Unfinished
from navsim.scoring.score import Score
from navsim.storage.folder import RunFolder
from navsim.storage.result import RunResult
from navsim.sweeps.ablations import has_zero
from navsim.sweeps.summary import Summary
from navsim.tuning.result import TuneResult

STYLES = {"loophole": "red", "fragile": "yellow"}


def show_result(result: RunResult | Summary | TuneResult | Unfinished, out: Path) -> int:
    match result:
        case RunResult():
            run = RunFolder(out)
            return _show_run(with_warnings(run) if run.is_finished else result, out)
        case Summary():
            return _show_sweep(result, out)
        case TuneResult():
            return _show_tune(result, out)
        case Unfinished():
            _show_files(out, ())
            say("", result.message, style="bold")
            return 0


def _show_run(result: RunResult, out: Path) -> int:
    show(run_tables(result))
    _show_files(out, result.warnings)
    video = out / "video.gif"
    if video.exists():
        say(f"Video:  {video}")
    say("", *run_answer(result), style="bold")
    return 0 if all(requirement.met for requirement in result.requirements) else 1


def _show_sweep(summary: Summary, out: Path) -> int:
    if summary.failed:
        show([failures_table(summary)])
    _show_files(out, summary.warnings)
    by_scene = [scenes_table(summary), scene_effects_table(summary)]
    show_unwrapped(table for table in by_scene if table.rows)
    # An ablation asks what each term changes. Elsewhere each variant's own score is of interest.
    if not all(has_zero(variant.overrides) for variant in summary.variants):
        show([comparison_table(summary)])
    show_unwrapped(effects_tables(summary))
    say("", *sweep_answer(summary), style="bold")
    return 1 if summary.failed or not summary.meets_requirements else 0


def _show_tune(result: TuneResult, out: Path) -> int:
    show(tune_tables(result))
    _show_files(out, result.warnings)
    say("", *(f"{label}: {command}" for label, command in tune_commands(result, out).items()))
    say("", *tune_answer(result), style="bold")
    return 0


def show_findings(audit: AuditRecord) -> None:
    """Print the findings as soon as there is a verdict. Testing fixes may take minutes more."""
    show([audit_table(audit)])
    for finding in audit.findings:
        say("", f"{finding.severity}: {finding.message}", style=STYLES.get(finding.severity))
    if audit.partial:
        say("", f"The verdict is {audit.verdict}. Testing fixes.")


def show_audit(audit: AuditRecord, out: Path) -> int:
    for finding in audit.findings:
        if finding.kind == FAILED_FIXES:
            say(finding.message, style="dim")
    _show_files(out, audit.warnings)
    say("", *audit_answer(audit), style="bold")
    for finding in audit.findings:
        for fix in finding.mends:
            say(f"fix: {fix_line(fix)}", f"     {shlex.join(fix.overrides)}")
    return 1 if audit.verdict in ("loophole", "unknown") else 0


def _show_files(out: Path, warnings: Iterable[str]) -> None:
    say("")
    count = show_warnings(warnings)
    say(f"Files:  {out}", f"Report: {out / 'report.html'}")
    if count:
        noun = f"{count} warnings" if count > 1 else "warning"
        say(f"The report also has the {noun} above.")


def show_score(score: Score, out: Path) -> int:
    show(score_tables(score, MOST_COLUMNS))
    _show_files(out, score.warnings)
    say("", *score_answer(score), style="bold")
    return 0


def show_work(entries: Sequence[Mapping[str, str]]) -> int:
    columns = ["when", "kind", "folder", "settings", "state", "result"]
    rows = [[entry[column] for column in columns] for entry in entries]
    if rows:
        every_column = tuple(range(len(columns)))
        show([Table("Saved work, the newest last", columns, rows, words=every_column)])
    else:
        say("There is no run, sweep, audit or tune here.")
    return 0


def show_figures(figures: Mapping[str, Any]) -> int:
    say(*(f"Wrote {Path(figures['out'], name)}" for name in figures["files"]))
    return 0


def show_workspace(view: Mapping[str, Any]) -> int:
    count = sum(len(panels) for panels in view["sections"].values())
    say(f"Saved {count} panels: {view['url']}")
    return 0


def show_export(description: Mapping[str, Any]) -> int:
    out = Path(description["out"])
    files = description["files"]
    say(*(f"Wrote {out / name}" for name in [*files, "policy.json"]), "")
    inputs = "observations, memory" if "memory" in description else "observations"
    say(f"In torch: torch.export.load({str(out / 'policy.pt2')!r}).module()({inputs})")
    if "README.md" in files:
        say(f"To run it on a robot, read {out / 'README.md'}")
    if "robustness" in description:
        say("", description["robustness"], style="bold")
    return 0


def show_reward_export(written: Mapping[str, Any]) -> int:
    file = Path(written["out"], "reward.py")
    say(f"Wrote {file}", f"Wrote {file.with_name('transitions.json')}", "")
    if written["target"] != "torch":
        say("In its class Binding, name your robot, goal, sensors and terminations.")
    methods = ", ".join(written["to_write"])
    if methods:
        say(f"Write these methods there too, which only your environment can give: {methods}.")
    say(f"After an edit, to check that it is still this reward: python {shlex.quote(str(file))}")
    return 0


def show_import(imported: Mapping[str, Any]) -> int:
    titles = {
        "mapped": "Mapped",
        "not_planar": "No planar meaning, so left out",
        "assumed": "Assumed",
    }
    for key, title in titles.items():
        if imported[key]:
            say(f"{title}:", *(f"  {line}" for line in imported[key]), "")
    say(f"Wrote {imported['file']}")
    keys = ", ".join(imported["to_fill"])
    if keys:
        say(f"It will not train until you fill in or remove: {keys}", style="bold")
    command = ["navsim", "audit", "--config-dir", imported["out"], "experiment=imported"]
    say(f"Next: {shlex.join(command)}")
    return 0


def show_terms(catalogue: Mapping[str, Any]) -> int:
    types = [
        [name, term["kind"], f"{term['doc']}\n  {', '.join(term['parameters'])}".strip()]
        for name, term in catalogue["types"].items()
    ]
    quantities = [
        [name, str(quantity["shape"]), quantity["unit"], quantity["frame"], quantity["doc"]]
        for name, quantity in catalogue["quantities"].items()
    ]
    aliases = [
        [name, alias["key"], str(alias["value"])] for name, alias in catalogue["aliases"].items()
    ]
    tables = [
        Table("Term types", ["type", "kind", "raw value, and parameters"], types, words=(0, 1, 2)),
        Table(
            f"Quantities of {catalogue['task']}, for each environment",
            ["quantity", "shape", "unit", "frame", "meaning"],
            quantities,
            words=(0, 1, 2, 3, 4),
        ),
        Table("Aliases", ["alias", "in full", "value"], aliases, words=(0, 1)),
    ]
    show(table for table in tables if table.rows)
    return 0
