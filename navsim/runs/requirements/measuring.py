"""Where a policy stands against a requirement, with the uncertainty that its episodes leave."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from navsim.agents.evaluation import Evaluation
from navsim.agents.intervals import Estimate, over_episodes
from navsim.agents.summary import TAIL, base_of
from navsim.config.requirements import Metrics, Requirement

Z = 1.96


@dataclass(frozen=True)
class Standing:
    requirement: Requirement
    metrics: dict[str, Estimate]  # those that it reads, and that some episode had
    episodes: int

    @staticmethod
    def of(requirement: Requirement, evaluation: Evaluation) -> "Standing":
        estimates = {name: _estimate(name, evaluation) for name in requirement.metrics}
        known = {
            name: estimate for name, estimate in estimates.items() if estimate.mean is not None
        }
        return Standing(requirement, known, len(evaluation.rows))

    @property
    def means(self) -> dict[str, float]:
        return {name: estimate.mean or 0.0 for name, estimate in self.metrics.items()}

    @property
    def margin(self) -> float:
        return self.requirement.margin(self.means)

    @property
    def error(self) -> float:
        """The margin's standard error, toward failing."""
        return self.reach(up=False) / Z

    def reach(self, up: bool) -> float:
        """Return how far the margin's 95% interval reaches above the margin, or below it."""
        end = max if up else min
        moves = [self._moved(name, self.requirement.margin) for name in self.metrics]
        return math.hypot(*map(end, moves))

    @property
    def value(self) -> Estimate:
        """Return its value, with an interval.

        Where it reads several metrics, the interval takes their errors to be independent.
        """
        value = self.requirement.value(self.means)
        if not math.isfinite(value):
            return Estimate.point()
        moves = [self._moved(name, self.requirement.value) for name in self.metrics]
        below = math.hypot(*map(min, moves))
        above = math.hypot(*map(max, moves))
        # Expressions work in single precision.
        value = next((mean for mean in self.means.values() if np.float32(mean) == value), value)
        lacks_interval = any(estimate.low is None for estimate in self.metrics.values())
        if lacks_interval or math.isnan(below + above):
            return Estimate.point(value)
        return Estimate(value, value - below, value + above)

    def slopes(self) -> dict[str, float]:
        """Return how the margin changes with each metric."""
        means = self.means
        slopes = {}
        for name, mean in means.items():
            step = 1e-2 * abs(mean) or 1e-4
            low = self.requirement.margin(means | {name: mean - step})
            high = self.requirement.margin(means | {name: mean + step})
            slope = float(f"{(high - low) / (2 * step):.3g}")  # the rest is rounding error
            slopes[name] = slope if math.isfinite(slope) else 0.0
        return slopes

    def _moved(self, name: str, measure: Callable[[Metrics], float]) -> list[float]:
        """Return how far a measure moves as one metric goes to each end of its interval."""
        estimate = self.metrics[name]
        ends: list[Any] = [estimate.mean, estimate.low, estimate.high]
        if estimate.low is None:
            ends = [estimate.mean, estimate.mean]
        values = [measure(self.means | {name: end}) for end in ends]
        return [value - values[0] for value in values]


def _estimate(metric: str, evaluation: Evaluation) -> Estimate:
    """Return a metric's value over the episodes, with its 95% interval."""
    rows = evaluation.rows
    summary = evaluation.summary
    outcome = metric.removesuffix("_rate")
    if outcome != metric and outcome in summary.outcomes:
        happened = np.array([row["outcome"] == outcome for row in rows], float)
        return over_episodes(happened, True)
    column = "steps" if metric == "episode_length" else metric
    is_tail = not any(column in row for row in rows)
    if is_tail:
        column = base_of(column)
    values = np.array([row[column] for row in rows if column in row])
    if not is_tail or len(values) == 0:
        return over_episodes(values, metric in summary.shares)
    rank = Z * math.sqrt(TAIL * (100 - TAIL) / len(values))  # in percent, from the binomial
    tail, low, high = np.percentile(values, [TAIL, max(TAIL - rank, 0), TAIL + rank]).tolist()
    return Estimate(tail, low, high)
