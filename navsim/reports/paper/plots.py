"""The figures of curves, differences and trials."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from navsim.agents.intervals import Estimate
from navsim.reports.bands import Band, is_rate_curve
from navsim.reports.paper.labels import Labels
from navsim.reports.paper.style import COLOURS, add_legend, line_style, wrapped
from navsim.reports.sweep import baselines_in
from navsim.sweeps.statistics import Conclusion
from navsim.sweeps.summary import Summary
from navsim.tuning.result import TuneResult

PANEL = 1.6  # inches across, at least


def curves(
    variants: Mapping[str, Mapping[str, Band]], keys: Sequence[str], labels: Labels, width: float
) -> Figure:
    """Return a panel for each key, and in it a line and a band for each variant."""
    columns = min(max(int(width / PANEL), 1), len(keys))
    rows = math.ceil(len(keys) / columns)
    figure = Figure((width, 0.25 + rows * max(1.1, width / columns / 2.5)))
    handles = {}
    for k, key in enumerate(keys):
        axes = figure.add_subplot(rows, columns, k + 1)
        scale = 100 if is_rate_curve(key) else 1
        for index, (name, variant_curves) in enumerate(variants.items()):
            band = variant_curves.get(key)
            if band:
                x = band.env_steps
                style = line_style(index)
                low = scale * band.low
                high = scale * band.high
                axes.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)
                dot = "o" if len(x) == 1 else ""
                (handles[name],) = axes.plot(x, scale * band.mean, marker=dot, **style)
        title = labels.with_unit(key, _curve_unit(key))
        axes.set_title(wrapped(title, width / columns - 0.2))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.yaxis.set_major_locator(MaxNLocator(4))
    for axes in figure.axes[-columns:]:
        axes.set_xlabel("environment steps")
    if len(handles) > 1:
        add_legend(figure, {labels(name): line for name, line in handles.items()})
    return figure


def _curve_unit(key: str) -> str:
    if is_rate_curve(key):
        return "%"
    return "per episode" if key.startswith("reward") else ""


def differences(summary: Summary, labels: Labels, width: float) -> Figure:
    """Plot each variant against the baseline. A filled marker is a difference that was found."""
    compare = summary.compare
    rivals = summary.rivals
    names = [wrapped(labels(v.name), width / 3) for v in rivals]
    height = 0.13 * max(name.count("\n") + 1 for name in names) + 0.08
    figure = Figure((width, 0.6 + height * len(rivals)))
    handles = dict[str, Artist]()
    axes = figure.add_subplot()
    in_points = compare in summary.shares
    axes.axvline(0, color="0.6", linewidth=0.6)
    scale = 100 if in_points else 1
    for row, variant in enumerate(rivals):
        change = variant.difference or Estimate.point()
        mean, low, high = np.array([change.mean, change.low, change.high], float) * scale
        conclusion = variant.conclusion
        colour = COLOURS[2] if conclusion.is_difference else "0.3"
        fill = colour if conclusion.is_difference else "white"
        marker = "o" if conclusion.is_settled else "x"
        axes.plot([low, high], [row, row], "|-", color=colour)
        (dot,) = axes.plot([mean], [row], marker, color=colour, markerfacecolor=fill)
        handles[_legend_entry(conclusion)] = dot
    axes.set_yticks(range(len(rivals)), names)
    axes.set_ylim(len(rivals) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axes.grid(axis="y", color="0.92", linewidth=0.5)
    baseline = labels(baselines_in(summary))
    unit = "points" if in_points else ""
    label = f"{labels.with_unit(compare, unit)}, against {baseline}"
    axes.set_xlabel(wrapped(label, 0.6 * width))
    add_legend(figure, handles)
    return figure


def _legend_entry(conclusion: Conclusion) -> str:
    if conclusion.is_difference:
        return "difference found"
    return "none found" if conclusion.is_settled else Conclusion.TOO_FEW.value


def trials(result: TuneResult, metrics: Sequence[str], labels: Labels, width: float) -> Figure:
    """Plot a tune's trials in the plane of two metrics, with the bounds on those."""
    figure = Figure((width, 0.7 * width))
    axes = figure.add_subplot()
    handles = {}
    scales = [100 if metric in result.shares else 1 for metric in metrics]
    shown = [t for t in result.trials if t.metrics.keys() >= set(metrics)]
    kinds = {
        "unmet": ("x", "0.6", [t for t in shown if not t.met]),
        "met": ("o", COLOURS[2], [t for t in shown if t.met]),
        "yours": ("s", COLOURS[0], [t for t in shown if t.number == 0]),
        "found": ("*", COLOURS[1], [t for t in shown if t.number == result.winner]),
    }
    x_metric, y_metric = metrics
    x_scale, y_scale = scales
    for name, (marker, colour, members) in kinds.items():
        x = [x_scale * trial.metrics[x_metric] for trial in members]
        y = [y_scale * trial.metrics[y_metric] for trial in members]
        size = 8 if marker == "*" else 3.5
        (handles[labels(name)],) = axes.plot(x, y, marker, color=colour, markersize=size)
    for metric, scale, line in zip(metrics, scales, (axes.axvline, axes.axhline), strict=True):
        for bound in _bounds_on(metric, result):
            handles["required"] = line(scale * bound, color="0.3", linestyle=":", linewidth=0.8)
    axes.set_xlabel(labels.with_unit(x_metric, "%" if x_scale > 1 else ""))
    axes.set_ylabel(labels.with_unit(y_metric, "%" if y_scale > 1 else ""))
    add_legend(figure, handles)
    return figure


def _bounds_on(metric: str, result: TuneResult) -> list[float]:
    """Return the thresholds that the tune's requirements set on a metric."""
    bounds: list[float] = []
    for requirement in result.requirements:
        if requirement.bound and metric in requirement.metrics:
            bounds += requirement.bound.values()
    return bounds
