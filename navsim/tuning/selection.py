"""Which candidates are best, given how much a result changes from seed to seed."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from navsim.env.types import Array
from navsim.tuning.journal import Trial
from navsim.tuning.requirements import Goal, Metrics
from navsim.tuning.runs import Runs, Stage

SEEN: tuple[Stage, ...] = ("search", "fresh")


class Selection:
    def __init__(self, goal: Goal, trials: Sequence[Trial], runs: Runs) -> None:
        self._goal, self._runs = goal, runs
        seen = [runs.means(trial, *SEEN) for trial in trials]
        margins = np.array([self.margins(means) for means in seen])
        by_seed = [runs.scores(trial, *SEEN).by_seed() for trial in trials]
        spreads = [np.std([*map(self.margins, s)], axis=0, ddof=1) for s in by_seed if len(s) > 1]
        columns = np.reshape(spreads, (len(spreads), len(goal.requirements))).T
        self.scatter = np.array([_median(column) for column in columns])
        self._units = np.where(self.scatter > 0, self.scatter, [spread(m) for m in margins.T])
        # No further inside than some trial has been: nothing lies inside success_rate >= 1.
        self._aims = np.minimum(self.scatter, np.fmax.reduce(margins, axis=0, initial=0))

    def margins(self, metrics: Metrics) -> Array:
        return np.array([each.margin(metrics) for each in self._goal.requirements])

    def slack(self, metrics: Metrics) -> Array:
        """Each margin beyond the one that is aimed for, in units of the seeds' scatter."""
        slack: Array = (self.margins(metrics) - self._aims) / self._units
        return slack

    def safety(self, metrics: Metrics) -> float:
        """The least of the margins, in the same units. NaN if one is not known."""
        return float((self.margins(metrics) / self._units).min(initial=np.inf))

    def ranked(self, trials: Sequence[Trial], *stages: Stage) -> list[Trial]:
        """Those far enough inside, by the objective; then the rest, the likeliest to pass first."""
        eligible = [t for t in trials if not t.loophole and self._runs.finished(t, "search")]
        return sorted(eligible, key=lambda t: self._rank(self._runs.means(t, *stages)))

    def finalists(self, trials: Sequence[Trial], count: int) -> list[Trial]:
        """The best and the safest in turn, since the best have often been lucky."""
        best = self.ranked(trials, *SEEN)
        safest = sorted(best, key=lambda t: self._rank(self._runs.means(t, *SEEN))[-1])
        in_turn = chain.from_iterable(zip(best, safest, strict=True))
        return list({trial.number: trial for trial in in_turn}.values())[:count]

    def _rank(self, metrics: Metrics) -> tuple[bool, float, float]:
        is_met = self._goal.is_met(metrics)
        cost = self._goal.cost(metrics) if is_met and (self.slack(metrics) >= 0).all() else np.nan
        last = np.nan_to_num([cost, -self.safety(metrics)], nan=np.inf)
        return not is_met, last[0], last[1]


def spread(values: Array) -> float:
    """A scale that a few trainings gone wrong do not decide."""
    apart = abs(values - _median(values))
    return _median(apart[apart > 0]) or 1.0


def _median(values: Array) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else 0.0
