"""Training curves with bands over seeds, cut down to what a page needs."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from navsim.agents.intervals import half_width
from navsim.env.types import Array
from navsim.reports.formatting import rounded, spread, unit_of
from navsim.storage.folder import Row, RunFolder

POINTS = 100  # on a curve
SECTIONS = {
    "validation/": "Validation (on held-out episodes, without exploration noise)",
    "margin/": "Requirements (how far inside each one the validation episodes lie)",
    "outcome/": "Outcomes in training (fraction of episodes, with exploration noise)",
    "reward/": "Weighted terms (sum over an episode)",
    "influence/": "Influence (each term's share of the learning signal; they add up to 1)",
    "reward_raw/": "Raw terms (before weighting, so a zeroed term still shows)",
    "metric/": "Metrics in training (mean over episodes, with exploration noise)",
    "curriculum/": "Curricula (the value in force; of a range, its high end)",
    "weight/": "Weights that changed in training",
    "episode/": "Episodes (each return is under its own reward)",
}
FOLDED = ("outcome/", "reward_raw/", "metric/", "episode/")  # rarely needed

Band = dict[str, Array]  # env_steps, mean, low and high


def is_rate_curve(key: str) -> bool:
    return bool(re.fullmatch("outcome/.*|validation/.*_rate", key))


def bands(runs: Sequence[Sequence[Row]], ceilings: Mapping[str, float] = {}) -> dict[str, Band]:
    """Return each logged key's mean over runs and its 95% interval, where all runs have data.

    A band keeps the sign of its curves, and stays under its ceiling.
    """
    keys = dict.fromkeys(key for rows in runs for row in rows for key in row if "/" in key)
    by_key = {}
    for key in keys:
        curves = [_curve(rows, key) for rows in runs]
        ceiling = 1 if is_rate_curve(key) else ceilings.get(key, np.inf)
        band = _band([curve for curve in curves if curve.size], ceiling)
        if band:
            by_key[key] = band
    return by_key


def _curve(rows: Sequence[Row], key: str) -> Array:
    """Return the steps at which a key was logged, and its values, as two rows."""
    return np.array([(row["env_steps"], row[key]) for row in rows if key in row]).T


def _band(curves: Sequence[Array], ceiling: float) -> Band | None:
    """Return the band over the steps that all curves cover, or None if there are none."""
    first = max(steps[0] for steps, _ in curves)
    last = min(steps[-1] for steps, _ in curves)
    steps, _ = curves[0]
    steps = steps[(first <= steps) & (steps <= last)]
    if len(steps) == 0:
        return None
    steps = steps[spread(len(steps), POINTS)]
    values = np.array([np.interp(steps, *curve) for curve in curves])
    mean = values.mean(axis=0)
    half = half_width(values) if len(values) > 1 else 0.0
    lowest = 0 if values.min() >= 0 else -np.inf
    highest = 0 if values.max() <= 0 else ceiling
    low, high = np.clip([mean - half, mean + half], lowest, highest)
    return {"env_steps": steps, "mean": mean, "low": low, "high": high}


def bands_of(runs: Sequence[RunFolder]) -> dict[str, Band]:
    """Return the runs' bands, with fractions kept under 1 and lengths under the time limit."""
    ceilings = {}
    time_limits = []
    for run in runs:
        if run.is_finished:
            for name in run.result().eval.shares:
                ceilings[f"metric/{name}"] = 1
        max_steps = run.config()["task"].get("max_steps")
        if max_steps:
            time_limits.append(max_steps)
    if time_limits:
        ceilings["episode/length"] = max(time_limits)
        ceilings["validation/episode_length"] = max(time_limits)
    return bands([run.rows() for run in runs], ceilings)


def curve_sections(
    variants: Mapping[str, Mapping[str, Band]], units: Mapping[str, str]
) -> list[dict[str, Any]]:
    """Return the page's sections, each with a chart for every key that has its prefix."""
    keys = dict.fromkeys(key for curves in variants.values() for key in curves)
    sections = []
    for prefix, title in SECTIONS.items():
        charts = []
        for key in keys:
            if not key.startswith(prefix):
                continue
            lines = {name: curves[key] for name, curves in variants.items() if key in curves}
            if prefix == "weight/" and not any(np.ptp(band["mean"]) for band in lines.values()):
                continue
            series = [_series(name, band) for name, band in lines.items()]
            charts.append({"title": key, "unit": unit_of(key, units), "series": series})
        if charts:
            sections.append({"title": title, "charts": charts, "isFolded": prefix in FOLDED})
    return sections


def _series(name: str, band: Band) -> dict[str, Any]:
    return {"name": name, **{part: rounded(values) for part, values in band.items()}}
