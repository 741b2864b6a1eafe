"""Intervals over seeds. The seed is the unit: more episodes make none of them narrower."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from navsim.env.types import Array

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    mean: float | None = None
    low: float | None = None
    high: float | None = None


def t_quantile(degrees: float, alpha: float) -> float:
    from scipy.special import stdtrit  # slow to import, and one run has no use for it

    return float(stdtrit(degrees, 1 - alpha / 2))


def half_width(values: Array) -> Array:
    """Of Student's 95% interval for the mean along the first axis."""
    error: Array = values.std(axis=0, ddof=1) / np.sqrt(len(values))
    return t_quantile(len(values) - 1, ALPHA) * error


def estimate(values: Sequence[float], is_share: bool = False) -> Estimate:
    if len(values) < 2:
        return Estimate(*values)
    mean, half = float(np.mean(values)), float(half_width(np.array(values)))
    low, high = (
        (max(mean - half, 0), min(mean + half, 1)) if is_share else (mean - half, mean + half)
    )
    return Estimate(mean, low, high)


def difference(
    values: Sequence[float], baseline: Sequence[float], comparisons: int, is_share: bool = False
) -> tuple[Estimate, str]:
    """Welch's interval, with Bonferroni's correction for `comparisons`, and its conclusion."""
    if not (values and baseline):
        return Estimate(), "no data: no conclusion"
    mean = float(np.mean(values) - np.mean(baseline))
    sizes = np.array([len(values), len(baseline)])
    if sizes.min() < 2:
        return Estimate(mean), "one seed: no conclusion"
    alpha = ALPHA / comparisons
    if np.ptp(values) or np.ptp(baseline):
        parts = np.array([np.var(values, ddof=1), np.var(baseline, ddof=1)]) / sizes
        degrees = 1 / (np.square(parts / parts.sum()) / (sizes - 1)).sum()
        half = t_quantile(degrees, alpha) * float(np.sqrt(parts.sum()))
    elif mean and 2 * 0.5 ** sizes.sum() > alpha:
        # No scatter at all, but so few seeds that tossed coins would agree this well too often.
        return Estimate(mean), "no detectable difference"
    else:
        half = 0.0
    limit = 1.0 if is_share else np.inf
    low, high = max(mean - half, -limit), min(mean + half, limit)
    conclusion = "higher" if low > 0 else "lower" if high < 0 else "no detectable difference"
    return Estimate(mean, low, high), conclusion
