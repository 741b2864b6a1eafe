"""The search, from the user's own reward to a confirmed winner."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal

import numpy as np

from navsim.common.errors import SimulationError
from navsim.common.log import Advance
from navsim.env.types import Array
from navsim.sweeps.jobs import SweepJob
from navsim.tuning.goal import Goal
from navsim.tuning.journal import Journal, Trial
from navsim.tuning.runs import FRESH_SEEDS, Runs, Stage
from navsim.tuning.sampling import initial_design, propose
from navsim.tuning.screening import Screen
from navsim.tuning.selection import TrialRanking
from navsim.tuning.space import Point, Space

FINALISTS = 4

Trainer = Callable[[Sequence[SweepJob], Advance], None]


@dataclass(frozen=True)
class TrialAudit:
    verdict: str
    searched: bool  # or else it played only scripts
    findings: list[str]
    folder: str


@dataclass(frozen=True)
class Progress:
    done: float  # the fraction of all trainings
    doing: Stage | Literal["audit", "done"]
    trials: list[int]  # that it is doing this to
    best: dict[str, float]  # the metrics of the best trial so far, if there is one


@dataclass(frozen=True)
class Outcome:
    winner: Trial
    audits: dict[int, TrialAudit]  # by trial


@dataclass
class Search:
    goal: Goal
    space: Space
    screen: Screen
    journal: Journal
    runs: Runs
    trainer: Trainer
    auditor: Callable[[Trial], TrialAudit]
    batch: int
    on_progress: Callable[[Progress], None]
    _finished_trainings: int = 0  # for the progress bar
    _best: dict[str, float] = field(default_factory=dict)

    def run(self) -> Outcome:
        """Train the trials, retrain the finalists on fresh seeds, and confirm the winner."""
        ranking = self._train_trials()
        trials = self.journal.trials
        # The choice is kept, or the same command would choose again, with hindsight.
        occasion = f"{len(trials)} trials for {self.goal}"
        chosen = [trial.number for trial in ranking.finalists(FINALISTS)]
        best = [trials[number] for number in self.journal.retrained.setdefault(occasion, chosen)]
        finalists = best[: self._finalist_count]
        reserves = best[self._finalist_count :]
        return self._confirm(self._candidates(finalists, reserves))

    def _train_trials(self) -> TrialRanking:
        """Propose and train batches of trials, until the journal has as many as are wanted."""
        trials = self.journal.trials
        wanted = self.space.cfg.settings.tune.trials
        if not trials:
            loophole = self.screen.loophole(self.space.cfg.reward)
            trials.append(Trial(0, self.space.users_point(), loophole))
            trials += self._proposed(min(self.batch, wanted) - 1)
        ranking = self._train(trials, "search")
        error = self.runs.error(trials[0], "search")
        if error:
            raise SimulationError(f"The first trial, of your own reward, failed: {error}")
        while len(trials) < wanted:
            new = self._proposed(min(self.batch, wanted - len(trials)), ranking)
            trials += new
            ranking = self._train(new, "search")
        return ranking

    @property
    def _finalist_count(self) -> int:
        return min(FINALISTS, math.ceil(self.space.cfg.settings.tune.trials / 4))

    def _is_met(self, trial: Trial) -> bool:
        """Return whether a finalist meets the goal on its fresh seeds."""
        return self.goal.is_met(self.runs.means(trial, "fresh"))

    def _proposed(self, count: int, ranking: TrialRanking | None = None) -> list[Trial]:
        """Return the next trials, each after the quick audit."""
        first = len(self.journal.trials)
        return [
            self._screened(number, self.space.point_at(place))
            for number, place in enumerate(self._next_places(count, ranking), start=first)
        ]

    def _next_places(self, count: int, ranking: TrialRanking | None) -> list[Any]:
        """Choose places in the unit cube: from the initial design, and then by the surrogate."""
        settings = self.space.cfg.settings
        size = len(self.space.dimensions)
        first = len(self.journal.trials)
        rng = np.random.default_rng([settings.seed, first])
        if settings.tune.sampler == "random":
            return list(rng.random((count, size)))
        design = self._initial_design()
        places = list(design[first - 1 :][:count])
        lacking = count - len(places)
        if not ranking or first < len(design):
            return places + list(rng.random((lacking, size)))
        tried = ranking.places(self.journal.trials)
        known = tried[~np.isnan(tried).any(axis=1)]
        return places + list(propose(ranking.surrogate, known, lacking, rng))

    def _initial_design(self) -> Array:
        """Return the first places to try. The centre leads, unless the user's reward lies there."""
        size = len(self.space.dimensions)
        design = initial_design(size, np.random.default_rng(self.space.cfg.settings.seed))
        users_place = self.space.to_unit_cube(self.space.users_point(), is_users=True)
        if np.allclose(users_place, 0.5, atol=0.05):
            return design
        return np.vstack([np.full(size, 0.5), design])

    def _screened(self, number: int, asked: Point) -> Trial:
        """Return a trial at this point, or at smaller weights if those close a loophole."""
        repaired, loophole = self.screen.repaired(self.space, asked)
        return Trial(number, repaired if repaired else asked, loophole)

    def _candidates(self, finalists: Sequence[Trial], reserves: Sequence[Trial]) -> Iterator[Trial]:
        """Yield the trials that pass on fresh seeds, the best first; or else the nearest."""
        ranked = self._train(finalists, "fresh").ranked(finalists)
        if not ranked:
            ranked = self.journal.trials[:1]
        passing = [trial for trial in ranked if self._is_met(trial)]
        if passing:
            yield from passing
        else:
            yield ranked[0]
        for trial in reserves:  # reached only if each of those has a loophole
            if self.goal.is_met(self.runs.means(trial, "search")):
                self._train([trial], "fresh")
                if self._is_met(trial):
                    yield trial

    def _confirm(self, candidates: Iterator[Trial]) -> Outcome:
        """Audit the finalists, and confirm the winner.

        The audit sees no test episode, so it may pass over a finalist. Confirmation may not.
        """
        audits = {}
        winner = next(candidates)
        for trial in chain([winner], candidates):
            self._show(0, "audit", [trial.number])
            audits[trial.number] = self.auditor(trial)
            if audits[trial.number].verdict != "loophole":
                winner = trial
                break
        if winner.number not in self.journal.confirmed:
            self.journal.confirmed.append(winner.number)
        self._train([winner], "confirm")
        self.on_progress(Progress(1, "done", [winner.number], self._best))
        return Outcome(winner, audits)

    def _train(self, trials: Sequence[Trial], stage: Stage) -> TrialRanking:
        """Run the trainings that these trials lack at this stage, and rank all trials."""
        self.journal.write()
        all_trials = self.journal.trials
        jobs = self.runs.missing(trials, stage)
        if jobs:
            numbers = [trial.number for trial in trials if self.runs.error(trial, stage)]
            self._finished_trainings = sum(
                len(self.runs.finished(t, "search", "fresh")) for t in all_trials
            )
            self.trainer(jobs, lambda done, _: self._show(done * len(jobs), stage, numbers))
        ranking = TrialRanking(self.goal, self.space, all_trials, self.runs)
        ranked = ranking.ranked(all_trials)
        if ranked:
            self._best = self.runs.means(ranked[0], "search", "fresh")
        return ranking

    def _show(
        self, finished_in_batch: float, doing: Stage | Literal["audit"], trials: list[int]
    ) -> None:
        """Report the fraction of all the tune's trainings that are finished."""
        settings = self.space.cfg.settings.tune
        searches = max(settings.trials, len(self.journal.trials))
        retrainings = min(FRESH_SEEDS, settings.seeds) * self._finalist_count
        confirmations = settings.seeds
        finished = self._finished_trainings + finished_in_batch
        fraction = min(finished / (searches + retrainings + confirmations), 0.99)
        self.on_progress(Progress(fraction, doing, trials, self._best))
