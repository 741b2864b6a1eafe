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
    result = {}
    for key in dict.fromkeys(key for rows in runs for row in rows for key in row if "/" in key):
        curves = [np.array([(r["env_steps"], r[key]) for r in rows if key in r]).T for rows in runs]
        curves = [curve for curve in curves if curve.size]
        first, last = max(c[0, 0] for c in curves), min(c[0, -1] for c in curves)
        steps = curves[0][0][(first <= curves[0][0]) & (curves[0][0] <= last)]
        if len(steps) == 0:
            continue
        steps = steps[spread(len(steps), POINTS)]
        values = np.array([np.interp(steps, *curve) for curve in curves])
        mean = values.mean(axis=0)
        half = half_width(values) if len(values) > 1 else 0.0
        most = 1 if is_rate_curve(key) else ceilings.get(key, np.inf)
        limits = 0 if values.min() >= 0 else -np.inf, 0 if values.max() <= 0 else most
        low, high = np.clip([mean - half, mean + half], *limits)
        result[key] = {"env_steps": steps, "mean": mean, "low": low, "high": high}
    return result


def bands_of(runs: Sequence[RunFolder]) -> dict[str, Band]:
    ceilings = {
        f"metric/{name}": 1 for run in runs if run.is_finished for name in run.result().eval.shares
    }
    limits = [steps for run in runs if (steps := run.config()["task"].get("max_steps"))]
    if limits:
        ceilings["episode/length"] = ceilings["validation/episode_length"] = max(limits)
    return bands([run.rows() for run in runs], ceilings)


def curve_sections(
    variants: Mapping[str, Mapping[str, Band]], units: Mapping[str, str]
) -> list[dict[str, Any]]:
    sections = []
    for prefix, title in SECTIONS.items():
        charts = []
        for key in dict.fromkeys(
            k for curves in variants.values() for k in curves if k.startswith(prefix)
        ):
            lines = {name: curves[key] for name, curves in variants.items() if key in curves}
            if prefix != "weight/" or any(np.ptp(band["mean"]) for band in lines.values()):
                series = [
                    {"name": name, **{part: rounded(values) for part, values in band.items()}}
                    for name, band in lines.items()
                ]
                charts.append({"title": key, "unit": unit_of(key, units), "series": series})
        if charts:
            sections.append({"title": title, "charts": charts, "isFolded": prefix in FOLDED})
    return sections
