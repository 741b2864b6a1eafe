"""Which trials are best, by all that their trainings and their neighbours' have shown."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from navsim.env.types import Array
from navsim.tuning.goal import Goal
from navsim.tuning.journal import Trial
from navsim.tuning.runs import Runs
from navsim.tuning.space import Space
from navsim.tuning.surrogate import Posterior, Surrogate


class _Training(NamedTuple):
    """One seed of a trial."""

    trial: Trial
    metrics: dict[str, float]
    errors: dict[str, float]  # the metrics' standard errors


class TrialRanking:
    """Ranks trials by a surrogate that is fitted to all trainings so far."""

    def __init__(self, goal: Goal, space: Space, trials: Sequence[Trial], runs: Runs) -> None:
        self._goal = goal
        self._space = space
        self._trials = list(trials)
        self._runs = runs
        self._trainings = [training for trial in trials for training in _trainings_of(trial, runs)]

    @cached_property
    def surrogate(self) -> Surrogate:
        requirements = self._goal.requirements
        margins = []
        margin_errors = []
        costs = []
        for _, metrics, errors in self._trainings:
            margins.append([requirement.margin(metrics) for requirement in requirements])
            margin_errors.append(
                [requirement.margin_error(metrics, errors) for requirement in requirements]
            )
            costs.append(self._goal.cost(metrics))
        return Surrogate.of(
            points=self.places([training.trial for training in self._trainings]),
            costs=np.array(costs),
            margins=np.array(margins),
            errors=np.array(margin_errors),
            seeds=self._space.cfg.settings.tune.seeds,
        )

    def places(self, trials: Sequence[Trial]) -> Array:
        """Return the trials' places in the unit cube.

        The user's own reward has NaN, if it lies outside the space.
        """
        return np.array([self._space.to_unit_cube(t.point, is_users=t.number == 0) for t in trials])

    def ranked(self, trials: Sequence[Trial]) -> list[Trial]:
        """Return the trials that were trained and have no loophole, the best first."""
        best, _ = self._orders(trials)
        return best

    def finalists(self, count: int) -> list[Trial]:
        """Return the best and the safest in turn."""
        best, safest = self._orders(self._trials)
        in_turn = [trial for pair in zip(best, safest, strict=True) for trial in pair]
        return list({trial.number: trial for trial in in_turn}.values())[:count]

    def _orders(self, trials: Sequence[Trial]) -> tuple[list[Trial], list[Trial]]:
        """Return the eligible trials in two orders: the best first, and the safest first."""
        eligible = [t for t in trials if not t.loophole and self._runs.finished(t, "search")]
        if len(eligible) < 2:
            return eligible, eligible
        places = self.places(eligible)
        parts = np.array(self.surrogate.at(np.nan_to_num(places)))
        if np.isnan(places[0]).any():  # the user's own reward lies outside the space
            rows = np.array([training.trial.number == 0 for training in self._trainings])
            parts[:, :1] = self.surrogate.from_rows(rows)
        posterior = Posterior(*parts)
        if not self._goal.objective:
            posterior = posterior._replace(cost=-posterior.passes)
        best = posterior.order()
        safest = best[np.argsort(-posterior.passes[best], kind="stable")]
        return [eligible[k] for k in best], [eligible[k] for k in safest]


def _trainings_of(trial: Trial, runs: Runs) -> list[_Training]:
    """Return a trial's finished trainings. With none, it counts as one that measured nothing."""
    metrics = runs.scores(trial, "search", "fresh").by_seed()
    errors = runs.standard_errors(trial, "search", "fresh")
    if not metrics:
        return [_Training(trial, metrics={}, errors={})]
    return [
        _Training(trial, seed_metrics, seed_errors)
        for seed_metrics, seed_errors in zip(metrics, errors, strict=True)
    ]
