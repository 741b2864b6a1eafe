"""The search, from the user's own reward to a confirmed winner."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

import numpy as np

from navsim.common.errors import SimulationError
from navsim.common.log import Advance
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
    _done: int = 0  # trainings, for the progress bar
    _best: dict[str, float] = field(default_factory=dict)

    def run(self) -> Outcome:
        trials = self.journal.trials
        wanted = self.space.cfg.settings.tune.trials
        if not trials:
            users_start = self.space.own_point(), self.screen.loophole(self.space.cfg.reward)
            trials.append(Trial(0, *users_start))
            trials += self._proposed(min(self.batch, wanted) - 1)
        ranking = self._train(trials, "search")
        error = self.runs.error(trials[0], "search")
        if error:
            raise SimulationError(f"The first trial, of your own reward, failed: {error}")
        while len(trials) < wanted:
            new = self._proposed(min(self.batch, wanted - len(trials)), ranking)
            trials += new
            ranking = self._train(new, "search")
        # The choice is kept, or the same command would choose again, with hindsight.
        occasion = f"{len(trials)} trials for {self.goal}"
        chosen = [trial.number for trial in ranking.finalists(FINALISTS)]
        best = [trials[k] for k in self.journal.retrained.setdefault(occasion, chosen)]
        return self._confirm(self._candidates(best[: self._finalists], best[self._finalists :]))

    @property
    def _finalists(self) -> int:
        return min(FINALISTS, math.ceil(self.space.cfg.settings.tune.trials / 4))

    def _is_met(self, trial: Trial) -> bool:
        return self.goal.is_met(self.runs.means(trial, "fresh"))

    def _proposed(self, count: int, ranking: TrialRanking | None = None) -> list[Trial]:
        settings = self.space.cfg.settings
        size = len(self.space.dimensions)
        first = len(self.journal.trials)
        is_random = settings.tune.sampler == "random"
        planned = initial_design(size, np.random.default_rng(settings.seed))
        if not np.allclose(self.space.place_of(self.space.own_point(), True), 0.5, atol=0.05):
            planned = np.vstack([np.full(size, 0.5), planned])
        places = list(planned[first - 1 :][:count])
        rng = np.random.default_rng([settings.seed, first])
        if is_random:
            places = list(rng.random((count, size)))
        elif not ranking or first < len(planned):
            places += list(rng.random((count - len(places), size)))
        else:
            tried = ranking.places(self.journal.trials)
            known = tried[~np.isnan(tried).any(axis=1)]
            places += list(propose(ranking.surrogate, known, count - len(places), rng))
        return [self._screened(first + k, self.space.point_at(p)) for k, p in enumerate(places)]

    def _screened(self, number: int, asked: Point) -> Trial:
        point, loophole = self.screen.repaired(self.space, asked)
        return Trial(number, point or asked, loophole)

    def _candidates(self, finalists: Sequence[Trial], reserves: Sequence[Trial]) -> Iterator[Trial]:
        """Yield the trials that pass on fresh seeds, the best first; or else the nearest."""
        ranked = self._train(finalists, "fresh").ranked(finalists) or self.journal.trials[:1]
        yield from list(filter(self._is_met, ranked)) or ranked[:1]
        for trial in reserves:  # reached only if each of those has a loophole
            if self.goal.is_met(self.runs.means(trial, "search")):
                self._train([trial], "fresh")
                yield from filter(self._is_met, [trial])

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
        self.journal.confirmed = list(dict.fromkeys([*self.journal.confirmed, winner.number]))
        self._train([winner], "confirm")
        self.on_progress(Progress(1, "done", [winner.number], self._best))
        return Outcome(winner, audits)

    def _train(self, trials: Sequence[Trial], stage: Stage) -> TrialRanking:
        self.journal.write()
        everyone = self.journal.trials
        jobs = self.runs.missing(trials, stage)
        if jobs:
            numbers = [trial.number for trial in trials if self.runs.error(trial, stage)]
            self._done = sum(len(self.runs.finished(t, "search", "fresh")) for t in everyone)
            self.trainer(jobs, lambda done, _: self._show(done * len(jobs), stage, numbers))
        ranking = TrialRanking(self.goal, self.space, everyone, self.runs)
        for best in ranking.ranked(everyone)[:1]:
            self._best = self.runs.means(best, "search", "fresh")
        return ranking

    def _show(self, running: float, doing: Stage | Literal["audit"], trials: list[int]) -> None:
        settings = self.space.cfg.settings.tune
        later = min(FRESH_SEEDS, settings.seeds) * self._finalists + settings.seeds
        total = max(settings.trials, len(self.journal.trials)) + later
        done = min((self._done + running) / total, 0.99)
        self.on_progress(Progress(done, doing, trials, self._best))
