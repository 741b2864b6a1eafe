"""What a sweep's summary is saved as: summary.json, two CSV files, the page, and W&B's chart."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from html import escape
from itertools import zip_longest
from pathlib import Path
from typing import Any

from navsim.agents.intervals import Estimate
from navsim.common.files import write_csv
from navsim.reports.animation import commonest_first, replay_data, within_budget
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
from navsim.runs.folder import RunFolder
from navsim.runs.tracking.charts import figure
from navsim.sweeps.summary import Summary, Variants

SUMMARY_FILES = ("summary.json", "summary.csv", "curves.csv", "report.html")


def write_summary(folder: Path, summary: Summary, runs: Variants) -> None:
    curves = {name: bands_of(its) for name, its in runs.items()}
    points = [
        {"variant": name, "key": key, **dict(zip(band, point, strict=True))}
        for name, own in curves.items()
        for key, band in own.items()
        for point in zip(*(part.tolist() for part in band.values()), strict=True)
    ]
    summary.write(folder / "summary.json")
    write_csv(folder / "summary.csv", summary_rows(summary))
    write_csv(folder / "curves.csv", points)
    _write_page(folder, summary, runs, curves)


def summary_rows(summary: Summary) -> list[dict[str, Any]]:
    """A row for each variant and metric."""
    rows = []
    for variant in summary.variants:
        for metric, own in variant.metrics.items():
            tested = metric == summary.compare
            change = (variant.difference if tested else None) or Estimate.point()
            by_seed = zip(variant.seeds, own.values, strict=True)
            rows.append(
                {
                    "variant": variant.name,
                    "metric": metric,
                    "mean": own.mean,
                    "low": own.low,
                    "high": own.high,
                    "difference": change.mean,
                    "difference_low": change.low,
                    "difference_high": change.high,
                    "conclusion": variant.conclusion.value if tested else None,
                    **{f"seed_{seed}": value for seed, value in by_seed},
                }
            )
    return rows


def difference_chart(summary: Summary) -> Any:
    """None, if nothing was compared."""
    scale = 100 if is_rate(summary.compare, summary.shares) else 1
    names, means, up, down = [], [], [], []
    for v in summary.variants:
        if (change := v.difference) and change.mean is not None:
            names.append(escape(f"{v.name}: {v.conclusion}"))
            means.append(scale * change.mean)
            up.append(0 if change.high is None else scale * (change.high - change.mean))
            down.append(0 if change.low is None else scale * (change.mean - change.low))
    dots = {"x": means, "y": names, "error_x": {"array": up, "arrayminus": down}, "mode": "markers"}
    metric = labelled(summary.compare, summary.units) + " (points)" * (scale > 1)
    return figure([dots], escape(f"{metric}, against {summary.baseline}")) if names else None


def _write_page(
    folder: Path, summary: Summary, runs: Variants, curves: Mapping[str, Mapping[str, Band]]
) -> None:
    compare, count = summary.compare, sum(map(len, runs.values()))
    examples = [_examples(name, its) for name, its in runs.items()]
    write_page(
        folder,
        title=f"Sweep: {folder.absolute().name}",
        subtitle=f"{len(runs)} variants, {count} runs. Bands and bars: 95% intervals over "
        f"{unit_of_intervals(summary)}.",
        answer=[*sweep_answer(summary), *summary.warnings],
        commands={v.name: shlex.join(v.overrides) for v in summary.variants if v.overrides},
        tables=[asdict(comparison_table(summary))],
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
        # Every variant's commonest outcome comes first, in case the budget runs out.
        replays=sorted(
            within_budget(data for rank in zip_longest(*examples) for data in rank if data),
            key=lambda data: list(runs).index(data["variant"]),
        ),
        appendix=[asdict(t) for t in (metrics_table(summary), failures_table(summary)) if t.rows],
    )


def _examples(variant: str, runs: Sequence[RunFolder]) -> Iterable[dict[str, Any]]:
    """One episode of each outcome that any seed had."""
    seen = set()
    for run in runs:
        label = f"{variant}, seed {run.result().seed}" if run.result().steps else variant
        for replay in commonest_first(run):
            if replay.outcome not in seen:
                seen.add(replay.outcome)
                yield {**replay_data(label, replay, run.config()["gamma"]), "variant": variant}
