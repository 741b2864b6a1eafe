"""What a sweep's summary is saved as: summary.json, two CSV files, and W&B's tables and chart."""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from navsim.agents.intervals import Estimate
from navsim.common.files import write_csv
from navsim.reports.bands import Band, bands_of
from navsim.reports.effects import effects_tables, scene_effects_table
from navsim.reports.formatting import labelled
from navsim.reports.pages.sweep import write_sweep_page
from navsim.reports.sweep import baselines_in, sweep_answer
from navsim.sweeps.summary import Summary, Variants
from navsim.tracking.charts import figure

SUMMARY_FILES = ("summary.json", "summary.csv", "curves.csv", "report.html")


def write_summary(folder: Path, summary: Summary, runs: Variants, is_comparison: bool) -> None:
    """Write each of SUMMARY_FILES."""
    curves = {name: bands_of(variant_runs) for name, variant_runs in runs.items()}
    summary.write(folder / "summary.json")
    write_csv(folder / "summary.csv", summary_rows(summary))
    write_csv(folder / "curves.csv", _curve_rows(curves))
    write_sweep_page(folder, summary, runs, curves, is_comparison)


def _curve_rows(curves: Mapping[str, Mapping[str, Band]]) -> list[dict[str, Any]]:
    """Return a row for each point on each variant's curves."""
    rows = []
    for name, variant_curves in curves.items():
        for key, band in variant_curves.items():
            points = np.column_stack([band.env_steps, band.mean, band.low, band.high])
            for point in points.tolist():
                values = dict(zip(("env_steps", "mean", "low", "high"), point, strict=True))
                rows.append({"variant": name, "key": key, **values})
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
    scale = 100 if summary.compare in summary.shares else 1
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
