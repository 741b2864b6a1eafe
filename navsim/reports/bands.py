"""Training curves, as a mean over seeds with a band around it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from navsim.agents.intervals import half_width
from navsim.env.types import Array
from navsim.storage.folder import Row, RunFolder

MOST_POINTS = 200  # on a curve
SPARSE = ("validation/", "margin/")  # curves whose seeds are measured rarely, each at its own steps


@dataclass(frozen=True)
class Band:
    env_steps: Array
    mean: Array
    low: Array
    high: Array
    measured: Array  # of a sparse curve over several seeds: a row of steps, and one of values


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
        band = _band([curve for curve in curves if curve.size], ceiling, key.startswith(SPARSE))
        if band:
            by_key[key] = band
    return by_key


def _curve(rows: Sequence[Row], key: str) -> Array:
    """Return the steps at which a key was logged, and its values, as two rows."""
    return np.array([(row["env_steps"], row[key]) for row in rows if key in row]).T


def _band(curves: Sequence[Array], ceiling: float, is_sparse: bool) -> Band | None:
    """Return the band over the steps that all curves cover, or None if there are none."""
    first = max(steps[0] for steps, _ in curves)
    last = min(steps[-1] for steps, _ in curves)
    measured = np.hstack(curves)
    steps = np.unique(measured[0])
    steps = steps[(first <= steps) & (steps <= last)]
    if len(steps) == 0:
        return None
    if len(steps) > MOST_POINTS and not is_sparse:
        steps = steps[np.linspace(0, len(steps) - 1, MOST_POINTS).round().astype(int)]
    values = np.array([np.interp(steps, *curve) for curve in curves])
    mean = values.mean(axis=0)
    half = half_width(values) if len(values) > 1 else 0.0
    lowest = 0 if values.min() >= 0 else -np.inf
    highest = 0 if values.max() <= 0 else ceiling
    low, high = np.clip([mean - half, mean + half], lowest, highest)
    shows_seeds = is_sparse and len(curves) > 1
    return Band(steps, mean, low, high, measured if shows_seeds else np.zeros((2, 0)))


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
