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
        """Return an estimate with no interval."""
        return Estimate(mean, None, None)


def t_quantile(degrees: float, alpha: float) -> float:
    """Return the critical value of Student's t for a two-sided test at level `alpha`."""
    from scipy.special import stdtrit  # slow to import, and most runs have no use for it

    return float(stdtrit(degrees, 1 - alpha / 2))


def half_width(values: Array) -> Array:
    """Return the half-width of Student's 95% interval for the mean along the first axis."""
    error: Array = values.std(axis=0, ddof=1) / np.sqrt(len(values))
    return t_quantile(len(values) - 1, ALPHA) * error


def estimate(values: Sequence[float], is_fraction: bool = False, least: float = -inf) -> Estimate:
    """Return the mean with Student's interval, cut off at the values that are possible.

    Those are [0, 1] for a fraction, and otherwise all from `least` upward.
    """
    if len(values) < 2:
        return Estimate.point(*values)
    mean = float(np.mean(values))
    half = float(half_width(np.array(values)))
    if is_fraction:
        return Estimate(mean, max(mean - half, 0), min(mean + half, 1))
    return Estimate(mean, max(mean - half, least), mean + half)


def over_episodes(values: Array, is_fraction: bool) -> Estimate:
    """Return the mean over episodes, with Wilson's interval for a rate and else Student's."""
    values = values[~np.isnan(values)]
    is_rate = is_fraction and np.isin(values, (0, 1)).all()
    if is_rate and len(values) > 1:
        return _wilson(values)
    least = 0 if (values >= 0).all() else -inf
    return estimate(values.tolist(), is_fraction, least)


def _wilson(flags: Array) -> Estimate:
    """Return the rate of ones, with Wilson's interval."""
    count = len(flags)
    mean = float(flags.mean())
    z = NormalDist().inv_cdf(1 - ALPHA / 2)
    centre = count * mean + z**2 / 2
    half = z * (count * mean * (1 - mean) + z**2 / 4) ** 0.5
    low = (centre - half) / (count + z**2)
    high = (centre + half) / (count + z**2)
    # Rounding must not take an end outside [0, 1], or past the mean.
    return Estimate(mean, min(max(low, 0), mean), max(min(high, 1), mean))
