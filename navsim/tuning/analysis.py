"""What the trials show besides a winner: what moves each metric, and what stands in the way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from navsim.agents.intervals import ALPHA, t_quantile
from navsim.config.requirements import Metrics
from navsim.env.types import Array
from navsim.tuning.goal import Goal
from navsim.tuning.space import Point, Space

LEAST_TRIALS = 6  # for a correlation


@dataclass(frozen=True)
class Effect:
    effect: float
    is_clear: bool  # chance is ruled out


@dataclass(frozen=True)
class Conflict:
    kind: Literal["never_met", "never_together", "opposed"]
    requirements: list[str]
    correlation: float | None


def effects(
    space: Space, trials: Sequence[tuple[Point, Metrics]], metrics: Sequence[str]
) -> dict[str, dict[str, Effect]]:
    """Return each key's effect on each metric, as its coefficient in a regression of ranks.

    A weight counts by its size, so a positive effect means that more of the term raises the metric.
    """
    keys = [d.key for d in space.dimensions]
    by_size = {d.key for d in space.dimensions if d.is_weight and d.low * d.high >= 0}

    def regressors(point: Point) -> list[float]:
        return [abs(point[key]) if key in by_size else point[key] for key in keys]

    by_metric = {}
    for metric in metrics:
        measured = [(point, means[metric]) for point, means in trials if metric in means]
        if len(measured) < len(keys) + 3:
            continue
        x = _ranks(np.array([regressors(point) for point, _ in measured]))
        y = _ranks(np.array([value for _, value in measured]))
        by_metric[metric] = dict(zip(keys, _regress(x, y), strict=True))
    return by_metric


def _regress(x: Array, y: Array) -> list[Effect]:
    """Return the least-squares slope on each column of x, and whether chance is ruled out."""
    rows, columns = x.shape
    degrees = rows - columns - 1
    inverse = np.linalg.pinv(x.T @ x)
    slopes = inverse @ x.T @ y
    errors = np.sqrt(np.diag(inverse) * np.square(y - x @ slopes).sum() / degrees)
    are_clear = abs(slopes) > t_quantile(degrees, ALPHA) * errors + 1e-9
    return [
        Effect(round(float(slope), 3), bool(is_clear))
        for slope, is_clear in zip(slopes, are_clear, strict=True)
    ]


def conflicts(goal: Goal, trials: Sequence[Metrics]) -> list[Conflict]:
    """Return the requirements that no trial met, and the pairs that went against each other."""
    met = {r: np.array([r.holds(metrics) for metrics in trials]) for r in goal.requirements}
    margins = {r: np.array([r.margin(metrics) for metrics in trials]) for r in goal.requirements}
    obstacles = [Conflict("never_met", [r.text], None) for r in met if not met[r].any()]
    for a, b in combinations(met, 2):
        pair = np.stack([margins[a], margins[b]], axis=1)
        ranks = _ranks(pair[np.isfinite(pair).all(axis=1)])
        correlation = float(ranks.prod(axis=1).mean()) if len(ranks) >= LEAST_TRIALS else None
        are_apart = met[a].any() and met[b].any() and not (met[a] & met[b]).any()
        pairs = math.comb(len(met), 2)
        if are_apart:
            obstacles.append(Conflict("never_together", [a.text, b.text], correlation))
        elif correlation is not None and _is_clearly_negative(
            correlation, len(ranks), ALPHA / pairs
        ):
            obstacles.append(Conflict("opposed", [a.text, b.text], correlation))
    return obstacles


def _is_clearly_negative(correlation: float, trials: int, alpha: float) -> bool:
    """Return whether chance is ruled out, by Student's test of a correlation."""
    if correlation >= 0:
        return False
    error = math.sqrt(max(1 - correlation**2, 0) / (trials - 2))
    return -correlation > t_quantile(trials - 2, alpha) * error


def _ranks(values: Array) -> Array:
    """Rank the values along the first axis, with mean 0 and variance 1."""
    from scipy.stats import rankdata  # slow to import

    if len(values) < 2:
        return np.zeros_like(values)
    ranks = rankdata(values, axis=0) - (len(values) + 1) / 2
    standard: Array = ranks / np.maximum(ranks.std(axis=0), 1e-9)
    return standard
