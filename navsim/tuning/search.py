"""The search, from the user's own reward to a confirmed winner."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from navsim.errors import SimulationError
from navsim.learn.training import one_thread
from navsim.progress import Advance
from navsim.reports.tables import number
from navsim.sweeps.jobs import SweepJob
from navsim.tuning.journal import Journal, Trial
from navsim.tuning.requirements import Goal
from navsim.tuning.runs import FRESH_SEEDS, Runs, Stage
from navsim.tuning.sampling import propose
from navsim.tuning.screening import Screen
from navsim.tuning.selection import SEEN, Selection
from navsim.tuning.space import Space

FINALISTS = 4
MIDWAY = 2  # candidates that are trained again halfway, to learn the seeds' scatter
LONG = 16  # trials, from which a search has a halfway

Trainer = Callable[[Sequence[SweepJob], Advance], None]
Auditor = Callable[[Trial], dict[str, Any]]  # gives audit.json's content


@dataclass(frozen=True)
class Outcome:
    winner: Trial
    audits: dict[int, dict[str, Any]]  # by trial


@dataclass
class Search:
    goal: Goal
    space: Space
    screen: Screen
    journal: Journal
    runs: Runs
    trainer: Trainer
    auditor: Auditor
    batch: int
    advance: Advance
    _done: int = 0  # trainings, for the progress bar

    @property
    def selection(self) -> Selection:
        return Selection(self.goal, self.journal.trials, self.runs)

    def run(self) -> Outcome:
        trials, wanted = self.journal.trials, self.space.recipe.config.tune.trials
        if not trials:
            trials += self._first_trials()[:wanted]
            trials += self._next_trials(min(self.batch, wanted) - len(trials))
        self._train(trials, "search")
        if error := self.runs.error(trials[0], "search"):
            raise SimulationError(f"The first trial, of your own reward, failed: {error}")
        while len(trials) < wanted:
            if wanted >= LONG and len(trials) >= wanted / 2:
                self._retrain("halfway", MIDWAY)
            trials += (new := self._next_trials(min(self.batch, wanted - len(trials))))
            self._train(new, "search")
        goal = [each.text for each in self.goal.requirements], self.goal.objective
        occasion = f"after {len(trials)} trials for {goal}, {self.goal.minimises}"
        finalists = self._retrain(occasion, min(FINALISTS, math.ceil(len(trials) / 4)))
        return self._confirm(self.selection.ranked(finalists, "fresh") or trials[:1])

    def _first_trials(self) -> list[Trial]:
        """The user's reward, and the middle of the space if that is another."""
        space, point = self.space, self.space.own_point()
        shares = [d.share_of(point.get(d.key, math.inf)) for d in space.dimensions]
        is_inside = not space.fixed and all(0 <= share <= 1 for share in shares)
        own = Trial(
            0, shares if is_inside else None, point, self.screen.loophole(space.recipe.reward)
        )
        if is_inside and np.allclose(shares, 0.5, atol=0.05):
            return [own]
        return [own, self._screened(1, [0.5] * len(shares))]

    def _next_trials(self, count: int) -> list[Trial]:
        if count <= 0:
            return []
        goal, selection, config = self.goal, self.selection, self.space.recipe.config
        known = [trial for trial in self.journal.trials if trial.shares]
        seen = [{} if t.loophole else self.runs.means(t, *SEEN) for t in known]
        costs = [goal.cost(m) if goal.objective else -selection.safety(m) for m in seen]
        slacks = np.reshape([*map(selection.slack, seen)], (len(seen), len(goal.requirements)))
        tried = np.reshape([t.shares for t in known], (len(known), len(self.space.dimensions)))
        first, at_random = len(self.journal.trials), config.tune.sampler == "random"
        with one_thread():
            asked = propose(tried, np.array(costs), slacks, count, (config.seed, first), at_random)
        return [self._screened(first + k, shares) for k, shares in enumerate(asked)]

    def _screened(self, number: int, shares: list[float]) -> Trial:
        point, loophole = self.screen.repaired(self.space, asked := self.space.point_at(shares))
        return Trial(number, shares, point or asked, loophole)

    def _retrain(self, occasion: str, count: int) -> list[Trial]:
        """The choice is kept, or a search that goes on would choose again with hindsight."""
        trials, retrained = self.journal.trials, self.journal.retrained
        if occasion not in retrained:
            retrained[occasion] = [t.number for t in self.selection.finalists(trials, count)]
        self._train(chosen := [trials[number] for number in retrained[occasion]], "fresh")
        return chosen

    def _confirm(self, finalists: Sequence[Trial]) -> Outcome:
        """The audit sees no test episode, so it may pass over a finalist. Confirmation may not."""
        audits, winner = {}, finalists[0]
        is_met = [self.goal.is_met(self.runs.means(trial, "fresh")) for trial in finalists]
        for trial in finalists[: max(sum(is_met), 1)]:
            self._show(0, f"auditing trial {trial.number}")
            audits[trial.number] = self.auditor(trial)
            if audits[trial.number]["verdict"] != "loophole":
                winner = trial
                break
        self.journal.confirmed = list(dict.fromkeys([*self.journal.confirmed, winner.number]))
        self._train([winner], "confirm")
        self.advance(1, f"trial {winner.number} is judged")
        return Outcome(winner, audits)

    def _train(self, trials: Sequence[Trial], stage: Stage) -> None:
        self.journal.write()
        if not (jobs := self.runs.missing(trials, stage)):
            return
        doing = {"search": "trying", "fresh": "retraining", "confirm": "confirming"}[stage]
        names = ", ".join(dict.fromkeys(job.id.variant.partition("_")[2] for job in jobs))
        self._done = sum(len(self.runs.finished(t, *SEEN)) for t in self.journal.trials)
        note = f"{doing} {names}{self._best_so_far()}"
        self.trainer(jobs, lambda share, _: self._show(share * len(jobs), note))

    def _show(self, running: float, note: str) -> None:
        settings = self.space.recipe.config.tune
        fresh = min(FRESH_SEEDS, settings.seeds) * min(FINALISTS + MIDWAY, settings.trials / 4)
        total = max(settings.trials, len(self.journal.trials)) + fresh + settings.seeds
        self.advance(min((self._done + running) / total, 0.99), note)

    def _best_so_far(self) -> str:
        if not (ranked := self.selection.ranked(self.journal.trials, *SEEN)):
            return ""
        means = self.runs.means(ranked[0], *SEEN)
        values = ", ".join(f"{name} {number(means.get(name))}" for name in self.goal.metrics)
        return f"; {'best' if self.goal.is_met(means) else 'nearest'} so far: {values}"
