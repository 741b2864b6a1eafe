"""What a sweep's summary is saved as: summary.json, two CSV files, the page, and W&B's chart."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from html import escape
from itertools import zip_longest
from pathlib import Path
from typing import Any

from navsim.agents.intervals import Estimate
from navsim.common.files import write_csv
from navsim.reports.animation import Shown, commonest_first, replays_data
from navsim.reports.bands import Band, bands_of, curve_sections
from navsim.reports.effects import effects_tables, scene_effects_table
from navsim.reports.formatting import is_rate, labelled
from navsim.reports.page import write_page
from navsim.reports.sweep import (
    baselines_in,
    comparison_table,
    failures_table,
    metrics_table,
    scenes_table,
    sweep_answer,
    unit_of_intervals,
)
from navsim.storage.command import Command, train_like
from navsim.storage.folder import RunFolder
from navsim.sweeps.summary import Summary, Variants
from navsim.tracking.charts import figure

SUMMARY_FILES = ("summary.json", "summary.csv", "curves.csv", "report.html")


def write_summary(folder: Path, summary: Summary, runs: Variants) -> None:
    """Write each of SUMMARY_FILES."""
    curves = {name: bands_of(variant_runs) for name, variant_runs in runs.items()}
    summary.write(folder / "summary.json")
    write_csv(folder / "summary.csv", summary_rows(summary))
    write_csv(folder / "curves.csv", _curve_rows(curves))
    _write_page(folder, summary, runs, curves)


def _curve_rows(curves: Mapping[str, Mapping[str, Band]]) -> list[dict[str, Any]]:
    """Return a row for each point on each variant's curves."""
    rows = []
    for name, variant_curves in curves.items():
        for key, band in variant_curves.items():
            for index in range(len(band["env_steps"])):
                point = {part: values[index].item() for part, values in band.items()}
                rows.append({"variant": name, "key": key, **point})
    return rows


def summary_rows(summary: Summary) -> list[dict[str, Any]]:
    """Return a row for each variant and metric."""
    rows = []
    for variant in summary.variants:
        for metric, estimate in variant.metrics.items():
            effect = variant.effects.get(metric)
            change = effect or Estimate.point()
            conclusion = effect.conclusion.value if effect else None
            if variant.name == variant.baseline and metric in summary.compared:
                conclusion = variant.conclusion.value
            by_seed = zip(variant.seeds, estimate.values, strict=True)
            rows.append(
                {
                    "variant": variant.name,
                    "metric": metric,
                    "mean": estimate.mean,
                    "low": estimate.low,
                    "high": estimate.high,
                    "difference": change.mean,
                    "difference_low": change.low,
                    "difference_high": change.high,
                    "conclusion": conclusion,
                    **{f"seed_{seed}": value for seed, value in by_seed},
                }
            )
    return rows


def answer_tables(summary: Summary) -> dict[str, list[dict[str, str]]]:
    """Return the effects and the answer's sentences as rows, under the keys that W&B gets."""
    effects = []
    for conditions, table in zip(summary.by_conditions, effects_tables(summary), strict=False):
        place = {"conditions": conditions} if conditions else {}
        effects += [place | dict(zip(table.columns, row, strict=True)) for row in table.rows]
    by_scene = scene_effects_table(summary)
    tables = {
        "effects": effects,
        "effects_by_scene": [
            dict(zip(by_scene.columns, row, strict=True)) for row in by_scene.rows
        ],
        "answer": [{"answer": line} for line in sweep_answer(summary)],
    }
    return {key: rows for key, rows in tables.items() if rows}


def difference_chart(summary: Summary) -> Any:
    """Return a chart of the differences, or None if nothing was compared."""
    scale = 100 if is_rate(summary.compare, summary.shares) else 1
    names = []
    means = []
    up = []
    down = []
    for variant in summary.variants:
        change = variant.difference
        if change and change.mean is not None:
            names.append(escape(f"{variant.name}: {variant.conclusion}"))
            means.append(scale * change.mean)
            up.append(0 if change.high is None else scale * (change.high - change.mean))
            down.append(0 if change.low is None else scale * (change.mean - change.low))
    if not names:
        return None
    dots = {"x": means, "y": names, "error_x": {"array": up, "arrayminus": down}, "mode": "markers"}
    metric = labelled(summary.compare, summary.units)
    if scale > 1:
        metric += " (points)"
    return figure([dots], escape(f"{metric}, against {baselines_in(summary)}"))


def _write_page(
    folder: Path, summary: Summary, runs: Variants, curves: Mapping[str, Mapping[str, Band]]
) -> None:
    """Write a sweep's report.html."""
    examples = [_examples(name, variant_runs) for name, variant_runs in runs.items()]
    # Every variant's first episode comes first, in case the budget runs out.
    shown = [example for rank in zip_longest(*examples) for example in rank if example]
    can_compare = sum(1 for variant_runs in runs.values() if variant_runs) > 1
    tables = [
        *effects_tables(summary),
        scene_effects_table(summary),
        comparison_table(summary),
        scenes_table(summary),
        failures_table(summary),
    ]
    every_metric = metrics_table(summary)
    write_page(
        folder,
        title=f"Sweep: {folder.absolute().name}",
        subtitle=_subtitle(summary, runs),
        command=str(Command.load(folder) or ""),
        answer=sweep_answer(summary),
        warnings=summary.warnings,
        commands={
            variant.name: train_like(runs[variant.name][0].path, variant.overrides)
            for variant in summary.variants
            if summary.takes_seeds and runs[variant.name]
        },
        tables=[asdict(table) for table in tables if table.rows],
        comparison=_comparison_data(summary),
        sections=curve_sections(curves, summary.units),
        appendix=[asdict(every_metric)] if every_metric.rows else [],
        sideBySide="Two variants, on one episode" if can_compare else False,
        **replays_data(shown),
    )


def _subtitle(summary: Summary, runs: Variants) -> str:
    def distinct(texts: Iterable[str]) -> str:
        return " and ".join(dict.fromkeys(texts))

    results = [run.result() for variant_runs in runs.values() for run in variant_runs]
    tasks = distinct(result.task for result in results)
    sims = distinct(result.sim for result in results if result.steps)
    training = f", trained in {sims}" if sims else ""
    tests = distinct(f"{r.eval.episodes} {r.eval.split} episodes in {r.eval.sim}" for r in results)
    return (
        f"{tasks}: {len(runs)} variants, {len(results)} runs{training}, evaluated on {tests}. "
        f"Bands and bars are 95% intervals over {unit_of_intervals(summary)}."
    )


def _comparison_data(summary: Summary) -> dict[str, Any]:
    """Return what the page's chart of the compared metric needs."""
    metric = summary.compare
    return {
        "metric": labelled(metric, summary.units),
        "isRate": is_rate(metric, summary.shares),
        "variants": [
            {"name": variant.name, **asdict(variant.metrics[metric])}
            for variant in summary.variants
            if metric in variant.metrics
        ],
    }


def _examples(variant: str, runs: Sequence[RunFolder]) -> Iterable[Shown]:
    """Yield the first episode, and then one of each other outcome that a seed had."""
    seen = set()
    for run in runs:
        label = f"{variant}, seed {run.result().seed}" if run.result().steps else variant
        for replay in sorted(commonest_first(run), key=lambda replay: replay.seed):
            if replay.outcome not in seen:
                seen.add(replay.outcome)
                named = f"{label}, episode {replay.seed}"
                yield Shown(named, replay, run.config()["gamma"], {"variant": variant})
