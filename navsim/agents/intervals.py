"""The 95% interval of a mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from statistics import NormalDist

import numpy as np

from navsim.env.types import Array

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    """A mean, and its 95% interval where there is one."""

    mean: float | None
    low: float | None
    high: float | None

    @staticmethod
    def point(mean: float | None = None) -> "Estimate":
        return Estimate(mean, None, None)


def t_quantile(degrees: float, alpha: float) -> float:
    from scipy.special import stdtrit  # slow to import, and most runs have no use for it

    return float(stdtrit(degrees, 1 - alpha / 2))


def half_width(values: Array) -> Array:
    """Return the half-width of Student's 95% interval for the mean along the first axis."""
    error: Array = values.std(axis=0, ddof=1) / np.sqrt(len(values))
    return t_quantile(len(values) - 1, ALPHA) * error


def estimate(values: Sequence[float], is_fraction: bool = False, least: float = -inf) -> Estimate:
    """`least` is the lowest value that is possible."""
    if len(values) < 2:
        return Estimate.point(*values)
    mean = float(np.mean(values))
    half = float(half_width(np.array(values)))
    low, high = (
        (max(mean - half, 0), min(mean + half, 1))
        if is_fraction
        else (max(mean - half, least), mean + half)
    )
    return Estimate(mean, low, high)


def over_episodes(values: Array, is_fraction: bool) -> Estimate:
    """Wilson's interval for a rate, and Student's for the rest."""
    values = values[~np.isnan(values)]
    if not (is_fraction and np.isin(values, (0, 1)).all() and len(values) > 1):
        return estimate(values.tolist(), is_fraction, 0 if (values >= 0).all() else -inf)
    count = len(values)
    mean = float(values.mean())
    z = NormalDist().inv_cdf(1 - ALPHA / 2)
    centre = count * mean + z**2 / 2
    half = z * (count * mean * (1 - mean) + z**2 / 4) ** 0.5
    low, high = ((centre + side * half) / (count + z**2) for side in (-1, 1))
    return Estimate(mean, min(max(low, 0), mean), max(min(high, 1), mean))
