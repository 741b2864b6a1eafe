"""navsim.report, navsim.export and navsim.figures, which make files from saved work."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from navsim.api.options import Folder, check_finished, existing_folder, only
from navsim.common.errors import ConfigError
from navsim.common.files import read_json, user_path, write_bytes, write_json
from navsim.common.log import log
from navsim.config.overrides import Overrides
from navsim.interop.export import export_policy
from navsim.reports.paper.settings import read_settings
from navsim.reports.paper.style import print_style, rendered
from navsim.reports.paper.subject import Subject
from navsim.reports.paper.tables import as_latex, as_markdown, metric_table, sweep_table
from navsim.reports.run import with_notes, write_run_page
from navsim.reports.sweep import sweep_notes
from navsim.reports.tune import (
    before_and_after,
    goal_metrics,
    tune_caveats,
    tune_result,
    write_tune_page,
)
from navsim.runs.folder import RunFolder
from navsim.runs.out import SUMMARY_FILES, beside_or_in, check_free, content_of, replacing_own
from navsim.sweeps.manifest import Manifest
from navsim.sweeps.scores import Scores
from navsim.sweeps.summary import write_summary


def report(folder: Folder, overrides: Overrides = ()) -> dict[str, Any]:
    """Build the page, and for several runs the summary. Returns the JSON file, with `out`."""
    source, settings = existing_folder(folder), only(overrides, "baseline", "compare", "out")
    out = beside_or_in(source.path, settings.pop("out", None))
    if content_of(source.path) == "an audit":
        raise ConfigError(f"{source.path} is an audit. Open its report.html, or audit again.")
    if content_of(source.path) == "a tune":
        result = tune_result(source.path)
        with replacing_own(out, ["report.html"]):
            write_tune_page(source.path, result, out)
        return {**result, "out": str(out)}
    check_finished(source)
    if source.is_started:
        with replacing_own(out, ["report.html"]):
            write_run_page(source, out)
        return {**with_notes(source), "out": str(out)}
    saved = Manifest.read(source.path)
    baseline = settings.get("baseline", saved.baseline)
    manifest = replace(saved, baseline=baseline, compare=settings.get("compare", saved.compare))
    summary = manifest.summary(out)
    with replacing_own(out, SUMMARY_FILES):
        write_summary(out, summary, manifest.variants())
    return {**read_json(out / "summary.json"), "out": str(out)}


def export(run: Folder, overrides: Overrides = ()) -> dict[str, Any]:
    """Write the policy as policy.pt2, for plain torch. Returns policy.json, with `out`."""
    source, settings = existing_folder(run), only(overrides, "out", "eval.checkpoint")
    out = beside_or_in(source.path, settings.get("out"))
    export_policy(source, settings.get("eval.checkpoint", "last"), out)
    return {**read_json(out / "policy.json"), "out": str(out)}


def figures(folder: Folder, overrides: Overrides = ()) -> dict[str, Any]:
    """Draw a run, a sweep or a tune for a paper. Returns figures.json, with `out`."""
    source, (settings, given) = existing_folder(folder), read_settings(overrides)
    if (kind := content_of(source.path)) == "an audit":
        raise ConfigError(f"{source.path} is an audit. Name a run, a sweep or a tune.")
    check_finished(source)
    check_free(out := user_path(given) if given else source.path / "figures", "loose files")
    subject = (_run if kind == "a run" else _tune if kind == "a tune" else _sweep)(source.path)
    table = subject.table(subject.metrics(settings), subject.labels(settings))
    with print_style():
        files = {
            f"{name}.{settings.format}": rendered(figure, settings.format)
            for name, figure in subject.figures(settings)
        }
    files["table.tex"] = as_latex(table, subject.warnings).encode()
    files["table.md"] = as_markdown(table, subject.warnings).encode()
    for warning in subject.warnings:
        log.warning(warning)
    content = {"files": list(files), "caption": table.note, "warnings": subject.warnings}
    with replacing_own(out, [*files, "figures.json"]):
        for name, data in files.items():
            write_bytes(out / name, data)
        write_json(out / "figures.json", content)
    return {**read_json(out / "figures.json"), "out": str(out)}


def _run(path: Path) -> Subject:
    result, scores = with_notes(run := RunFolder(path)), Scores.of([run], None)
    name, judged, known = path.absolute().name, result["eval"], list(scores.values)
    usual = [
        m for m in known if m in judged["metrics"] or m.removesuffix("_rate") in judged["outcomes"]
    ]
    note = f"One seed, on {judged['episodes']} {judged['split']} episodes in {judged['sim']}."
    about = {"units": scores.units, "shares": scores.shares}
    table = partial(metric_table, {name: scores.estimates()}, about, note)
    return Subject(about, {name: [run]}, {name: run}, known, usual, table, result["warnings"])


def _sweep(path: Path) -> Subject:
    """Summed up afresh, so that a run that has gone missing is noticed."""
    manifest = Manifest.read(path)
    if (path / "summary.json").is_file():  # `report` may have chosen others
        saved = read_json(path / "summary.json", "baseline", "compare")
        manifest = replace(manifest, baseline=saved["baseline"], compare=saved["compare"])
    summary, runs = manifest.summary(), manifest.variants()
    known = list(dict.fromkeys(metric for v in summary["variants"] for metric in v["metrics"]))
    policies = {name: own[0] for name, own in runs.items() if own}
    table = partial(sweep_table, summary)
    return Subject(
        summary, runs, policies, known, [summary["compare"]], table, sweep_notes(summary)
    )


def _tune(path: Path) -> Subject:
    result = tune_result(path)
    policies, own = before_and_after(path, result), result["trials"][0]["metrics"]
    confirming = [RunFolder(path / run) for run in result["runs"]]
    runs = {"yours": [policies["yours"]], "found": confirming}
    columns = {"yours": {m: {"mean": v} for m, v in own.items()}, "found": result["confirmed"]}
    note = (
        f"Found: means over {len(confirming)} seeds on the test episodes, with 95% intervals. "
        "Yours: one seed, on the validation episodes."
    )
    known, table = list(own | result["confirmed"]), partial(metric_table, columns, result, note)
    return Subject(result, runs, policies, known, goal_metrics(result), table, tune_caveats(result))
