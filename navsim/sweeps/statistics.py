"""Intervals over seeds. The seed is the unit: more episodes make none of them narrower."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import count

import numpy as np

from navsim.agents.intervals import ALPHA, Estimate, t_quantile

SPLIT = 0.4  # the gap in the success rate between seeds that learnt and seeds that did not


class Conclusion(StrEnum):
    """What comparing a variant with the baseline shows. The values are those of summary.json."""

    BASELINE = "baseline"
    HIGHER = "higher"
    LOWER = "lower"
    NONE_FOUND = "no detectable difference"
    TOO_FEW = "too few seeds"
    ONE_SEED = "one seed: no conclusion"
    NO_DATA = "no data: no conclusion"
    RARELY_SUCCEEDS = "rarely succeeds: no conclusion"

    @property
    def is_difference(self) -> bool:
        return self in (Conclusion.HIGHER, Conclusion.LOWER)

    @property
    def is_settled(self) -> bool:
        return self.is_difference or self is Conclusion.NONE_FOUND

    @property
    def needs_seeds(self) -> bool:
        return self in (Conclusion.TOO_FEW, Conclusion.ONE_SEED)


@dataclass(frozen=True)
class MetricEstimate(Estimate):
    values: list[float | None]  # for each seed


@dataclass(frozen=True)
class SplitSeeds:
    succeeded: int
    failed: int


def difference(
    values: Sequence[float], baseline: Sequence[float], comparisons: int, is_fraction: bool = False
) -> tuple[Estimate, Conclusion]:
    """Return Welch's interval, with Bonferroni's correction, and the conclusion that it supports.

    Welch's test alone finds too many differences where seeds either learn or do not, and too few
    where one seed is far out. So a permutation test decides.
    """
    if not (values and baseline):
        return Estimate.point(), Conclusion.NO_DATA
    mean = float(np.mean(values) - np.mean(baseline))
    alpha = ALPHA / comparisons
    if min(len(values), len(baseline)) < 2:
        return Estimate.point(mean), Conclusion.ONE_SEED
    are_few = _separation_p_value(len(values), len(baseline)) > alpha
    half = _half_width(values, baseline, alpha, is_fraction)
    if half is None:
        return Estimate.point(mean), Conclusion.TOO_FEW if are_few else Conclusion.NONE_FOUND
    limit = 1.0 if is_fraction else np.inf
    low, high = max(mean - half, -limit), min(mean + half, limit)
    if are_few:
        return Estimate(mean, low, high), Conclusion.TOO_FEW
    excludes_zero = low > 0 or high < 0
    is_suspected = excludes_zero or _ranks_differ(values, baseline, alpha)
    if is_suspected and _withstands_shuffling(values, baseline, alpha):
        if mean > 0:
            return Estimate(mean, max(low, 0), high), Conclusion.HIGHER
        return Estimate(mean, low, min(high, 0)), Conclusion.LOWER
    if excludes_zero or are_apart(values, baseline):
        return Estimate(mean, min(low, 0), max(high, 0)), Conclusion.TOO_FEW
    return Estimate(mean, low, high), Conclusion.NONE_FOUND


def are_apart(a: Sequence[float], b: Sequence[float]) -> bool:
    """Return whether two groups of seeds do not overlap at all."""
    return min(a) > max(b) or max(a) < min(b)


def seeds_needed(comparisons: int, tried: int = 0) -> int:
    """Return the seeds that each variant needs before any difference can be found.

    That is twice `tried`, if those left doubt.
    """
    least = next(n for n in count(2) if _separation_p_value(n, n) <= ALPHA / max(comparisons, 1))
    return least if tried < least else 2 * tried


def split(rates: Sequence[float]) -> SplitSeeds | None:
    """Return how many seeds succeeded and how many failed, if a wide gap separates them."""
    gaps = np.diff(sorted(rates))
    if gaps.max(initial=0) < SPLIT:
        return None
    failed = int(gaps.argmax()) + 1
    return SplitSeeds(len(rates) - failed, failed)


def _separation_p_value(n: int, m: int) -> float:
    """Return the largest chance, at any common rate, that n seeds all succeed and m all fail."""
    p = np.linspace(0, 1, 101)
    return float((p**n * (1 - p) ** m + p**m * (1 - p) ** n).max())


def _half_width(
    a: Sequence[float], b: Sequence[float], alpha: float, is_fraction: bool
) -> float | None:
    """Return half the width of the interval of a difference, or None if nothing bounds it."""
    sizes = np.array([len(a), len(b)])
    if np.ptp(a) or np.ptp(b):
        variances = np.array([np.var(a, ddof=1), np.var(b, ddof=1)]) / sizes
        degrees = 1 / (np.square(variances / variances.sum()) / (sizes - 1)).sum()
        return t_quantile(degrees, alpha) * float(np.sqrt(variances.sum()))
    gap = abs(a[0] - b[0])
    # Seeds that tie bound only the fraction of further seeds that would go the other way.
    if gap:
        return float(2 * gap * (1 - (alpha / 2) ** (1 / sizes.sum())))
    return float(1 - (alpha / 2) ** (1 / sizes.min())) if is_fraction else None


def _ranks_differ(a: Sequence[float], b: Sequence[float], alpha: float) -> bool:
    """Return whether the seeds pass Mann and Whitney's test, which no outlier can upset."""
    if 2 / math.comb(len(a) + len(b), len(a)) > alpha:  # not even seeds with no overlap could
        return False
    from scipy.stats import mannwhitneyu

    return bool(mannwhitneyu(a, b, method="exact").pvalue <= alpha)


def _withstands_shuffling(a: Sequence[float], b: Sequence[float], alpha: float) -> bool:
    """Return whether the difference passes a permutation test.

    No shuffle can beat seeds that do not overlap at all.
    """
    if are_apart(a, b):
        return True
    from scipy.stats import permutation_test

    test = permutation_test(
        (a, b),
        lambda x, y, axis: abs(x.mean(axis) - y.mean(axis)),
        n_resamples=round(100 / alpha),
        batch=10_000,
        alternative="greater",
        random_state=0,
    )
    return bool(test.pvalue <= alpha)
