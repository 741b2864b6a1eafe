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
from navsim.reports.formatting import is_rate, labelled
from navsim.reports.page import write_page
from navsim.reports.sweep import (
    comparison_table,
    failures_table,
    metrics_table,
    sweep_answer,
    unit_of_intervals,
)
from navsim.storage.command import Command, train_like
from navsim.storage.folder import RunFolder
from navsim.sweeps.summary import Summary, Variants
from navsim.tracking.charts import figure

SUMMARY_FILES = ("summary.json", "summary.csv", "curves.csv", "report.html")


def write_summary(folder: Path, summary: Summary, runs: Variants) -> None:
    curves = {name: bands_of(its) for name, its in runs.items()}
    points = [
        {"variant": name, "key": key, **dict(zip(band, point, strict=True))}
        for name, variant_curves in curves.items()
        for key, band in variant_curves.items()
        for point in zip(*(part.tolist() for part in band.values()), strict=True)
    ]
    summary.write(folder / "summary.json")
    write_csv(folder / "summary.csv", summary_rows(summary))
    write_csv(folder / "curves.csv", points)
    _write_page(folder, summary, runs, curves)


def summary_rows(summary: Summary) -> list[dict[str, Any]]:
    """Return a row for each variant and metric."""
    rows = []
    for variant in summary.variants:
        for metric, estimate in variant.metrics.items():
            tested = metric == summary.compare
            change = (variant.difference if tested else None) or Estimate.point()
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
                    "conclusion": variant.conclusion.value if tested else None,
                    **{f"seed_{seed}": value for seed, value in by_seed},
                }
            )
    return rows


def difference_chart(summary: Summary) -> Any:
    """Return a chart of the differences, or None if nothing was compared."""
    scale = 100 if is_rate(summary.compare, summary.shares) else 1
    names = []
    means = []
    up = []
    down = []
    for v in summary.variants:
        change = v.difference
        if change and change.mean is not None:
            names.append(escape(f"{v.name}: {v.conclusion}"))
            means.append(scale * change.mean)
            up.append(0 if change.high is None else scale * (change.high - change.mean))
            down.append(0 if change.low is None else scale * (change.mean - change.low))
    dots = {"x": means, "y": names, "error_x": {"array": up, "arrayminus": down}, "mode": "markers"}
    metric = labelled(summary.compare, summary.units)
    if scale > 1:
        metric += " (points)"
    return figure([dots], escape(f"{metric}, against {summary.baseline}")) if names else None


def _write_page(
    folder: Path, summary: Summary, runs: Variants, curves: Mapping[str, Mapping[str, Band]]
) -> None:
    compare = summary.compare
    results = [run.result() for its in runs.values() for run in its]
    examples = [_examples(name, its) for name, its in runs.items()]
    # Every variant's first episode comes first, in case the budget runs out.
    shown = [example for rank in zip_longest(*examples) for example in rank if example]

    def named(values: Iterable[object]) -> str:
        return " and ".join(dict.fromkeys(map(str, values)))

    trained = named(result.sim for result in results if result.steps)
    tested = named(f"{r.eval.episodes} {r.eval.split} episodes in {r.eval.sim}" for r in results)
    training = f", trained in {trained}" if trained else ""
    write_page(
        folder,
        title=f"Sweep: {folder.absolute().name}",
        subtitle=f"{named(r.task for r in results)}: {len(runs)} variants, {len(results)} runs"
        f"{training}, evaluated on {tested}. "
        f"Bands and bars are 95% intervals over {unit_of_intervals(summary)}.",
        command=str(Command.load(folder) or ""),
        answer=sweep_answer(summary),
        warnings=summary.warnings,
        commands={
            v.name: train_like(runs[v.name][0].path, v.overrides)
            for v in summary.variants
            if summary.takes_seeds and runs[v.name]
        },
        tables=[asdict(t) for t in (comparison_table(summary), failures_table(summary)) if t.rows],
        comparison={
            "metric": labelled(compare, summary.units),
            "isRate": is_rate(compare, summary.shares),
            "variants": [
                {"name": v.name, **asdict(v.metrics[compare])}
                for v in summary.variants
                if compare in v.metrics
            ],
        },
        sections=curve_sections(curves, summary.units),
        appendix=[asdict(t) for t in [metrics_table(summary)] if t.rows],
        sideBySide=sum(map(bool, runs.values())) > 1 and "Two variants, on one episode",
        **replays_data(shown),
    )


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
