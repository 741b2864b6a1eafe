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
    """Return each key's effect on each metric.

    That is its coefficient in a regression of ranks, and whether chance is ruled out.

    A weight counts by its size, so a positive effect means that more of the term raises the metric.
    """
    keys = [d.key for d in space.dimensions]
    found = {}
    sized = {d.key for d in space.dimensions if d.is_weight and d.low * d.high >= 0}
    for metric in metrics:
        rows = [(point, means[metric]) for point, means in trials if metric in means]
        if len(rows) < len(keys) + 3:
            continue
        x = _ranks(np.array([[abs(p[k]) if k in sized else p[k] for k in keys] for p, _ in rows]))
        y = _ranks(np.array([value for _, value in rows]))
        inverse = np.linalg.pinv(x.T @ x)
        degrees = len(rows) - len(keys) - 1
        slopes = inverse @ x.T @ y
        errors = np.sqrt(np.diag(inverse) * np.square(y - x @ slopes).sum() / degrees)
        are_clear = abs(slopes) > t_quantile(degrees, ALPHA) * errors + 1e-9
        found[metric] = {
            key: Effect(round(float(slope), 3), bool(is_clear))
            for key, slope, is_clear in zip(keys, slopes, are_clear, strict=True)
        }
    return found


def conflicts(goal: Goal, trials: Sequence[Metrics]) -> list[Conflict]:
    """Return the requirements that no trial met, and the pairs that went against each other."""
    met = {r: np.array([r.holds(metrics) for metrics in trials]) for r in goal.requirements}
    margins = {r: np.array([r.margin(metrics) for metrics in trials]) for r in goal.requirements}
    found = [Conflict("never_met", [r.text], None) for r in met if not met[r].any()]
    for a, b in combinations(met, 2):
        pair = np.stack([margins[a], margins[b]], axis=1)
        ranks = _ranks(pair[np.isfinite(pair).all(axis=1)])
        correlation = float(ranks.prod(axis=1).mean()) if len(ranks) >= LEAST_TRIALS else None
        are_apart = met[a].any() and met[b].any() and not (met[a] & met[b]).any()
        pairs = math.comb(len(met), 2)
        if are_apart or _is_clearly_negative(correlation or 0, len(ranks), ALPHA / pairs):
            texts = [a.text, b.text]
            found.append(Conflict("never_together" if are_apart else "opposed", texts, correlation))
    return found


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
