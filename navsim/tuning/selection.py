"""Which trials are best, by all that their trainings and their neighbours' have shown."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from navsim.env.types import Array
from navsim.tuning.goal import Goal
from navsim.tuning.journal import Trial
from navsim.tuning.runs import Runs
from navsim.tuning.space import Space
from navsim.tuning.surrogate import Posterior, Surrogate


class TrialRanking:
    def __init__(self, goal: Goal, space: Space, trials: Sequence[Trial], runs: Runs) -> None:
        self._goal = goal
        self._space = space
        self._trials = list(trials)
        self._runs = runs
        # One that failed or has a loophole stands for a training that measured nothing.
        self._rows = [
            (trial, metrics, errors)
            for trial in trials
            for metrics, errors in zip(
                runs.scores(trial, "search", "fresh").by_seed() or [{}],
                runs.standard_errors(trial, "search", "fresh") or [{}],
                strict=True,
            )
        ]

    @cached_property
    def surrogate(self) -> Surrogate:
        goal = self._goal
        rows = self._rows
        margins = np.array([[each.margin(m) for each in goal.requirements] for _, m, _ in rows])
        errors = np.array([[r.margin_error(m, e) for r in goal.requirements] for _, m, e in rows])
        costs = np.array([goal.cost(metrics) for _, metrics, _ in rows])
        points = self.places([trial for trial, *_ in rows])
        return Surrogate.of(points, costs, margins, errors, self._space.cfg.settings.tune.seeds)

    def places(self, trials: Sequence[Trial]) -> Array:
        """Return the trials' places in the unit cube.

        The user's own reward has NaN, if it lies outside the space.
        """
        return np.array([self._space.place_of(t.point, is_own=not t.number) for t in trials])

    def ranked(self, trials: Sequence[Trial]) -> list[Trial]:
        return self._orders(trials)[0]

    def finalists(self, count: int) -> list[Trial]:
        """Return the best and the safest in turn."""
        in_turn = chain.from_iterable(zip(*self._orders(self._trials), strict=True))
        return list({trial.number: trial for trial in in_turn}.values())[:count]

    def _orders(self, trials: Sequence[Trial]) -> tuple[list[Trial], list[Trial]]:
        eligible = [t for t in trials if not t.loophole and self._runs.finished(t, "search")]
        if len(eligible) < 2:
            return eligible, eligible
        places = self.places(eligible)
        parts = np.array(self.surrogate.at(np.nan_to_num(places)))
        if np.isnan(places[0]).any():
            rows = np.array([not trial.number for trial, *_ in self._rows])
            parts[:, :1] = self.surrogate.from_rows(rows)
        posterior = Posterior(*parts)
        if not self._goal.objective:
            posterior = posterior._replace(cost=-posterior.passes)
        best = posterior.order()
        safest = best[np.argsort(-posterior.passes[best], kind="stable")]
        return [eligible[k] for k in best], [eligible[k] for k in safest]
