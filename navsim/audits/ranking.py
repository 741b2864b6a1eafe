"""Sets each behaviour against doing the job promptly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from navsim.audits.trials import Trial
from navsim.env.types import Array

FRAGILITY = 0.25  # the move in one weight that a sound reward withstands
SOLVERS = ("solve", "search_eager")

Verdict = Literal["loophole", "fragile", "clear", "unknown"]


@dataclass(frozen=True)
class Ranking:
    """The trials under one set of weights, averaged over the starts that the yardstick solves."""

    trials: Sequence[Trial]
    weights: Mapping[str, float]
    scripts_fit: bool = True  # not if the config changed the outcomes that they were written for

    @cached_property
    def yardstick(self) -> Trial | None:
        solvers = [trial for trial in self.trials if trial.successes.any()]
        if not self.scripts_fit:  # one that succeeds by accident says nothing of the job's worth
            solvers = [t for t in solvers if t.name in SOLVERS and t.successes.mean() >= 0.5]
        return max(
            solvers,
            key=lambda p: (p.name == "solve", p.name == "search_eager", p.successes.mean()),
            default=None,
        )

    @cached_property
    def starts(self) -> Array:
        everywhere = np.ones_like(self.trials[0].successes)
        return self.yardstick.successes if self.yardstick else everywhere

    @cached_property
    def rivals(self) -> list[Trial]:
        """The behaviours that mostly do not succeed, the best paid first."""
        failing = [trial for trial in self.trials if self.success_rate(trial) < 0.5]
        return sorted(failing, key=self.total_return, reverse=True)

    @cached_property
    def verdict(self) -> Verdict:
        if self.yardstick is None:
            return "unknown"
        if any(map(self.out_earns, self.rivals)):
            return "loophole"
        if not (self.scripts_fit or self.is_optimised):
            return "unknown"
        return "fragile" if any(map(self.tipping_term, self.rivals)) else "clear"

    @property
    def is_optimised(self) -> bool:
        return any(
            trial.name.partition("/")[0] in ("search_shy", "exploit") for trial in self.trials
        )

    def success_rate(self, trial: Trial) -> float:
        return float(trial.successes[self.starts].mean())

    def raw(self, trial: Trial) -> dict[str, float]:
        means = trial.raw_returns[self.starts].mean(axis=0).tolist()
        return dict(zip(self.weights, means, strict=True))

    def term_returns(self, trial: Trial) -> dict[str, float]:
        return {term: self.weights[term] * raw + 0.0 for term, raw in self.raw(trial).items()}

    def total_return(self, trial: Trial) -> float:
        return sum(self.term_returns(trial).values())

    def term_leads(self, trial: Trial) -> dict[str, float]:
        """How much more each term pays this behaviour than the yardstick."""
        assert self.yardstick
        honest = self.term_returns(self.yardstick)
        return {
            term: term_returns - honest[term]
            for term, term_returns in self.term_returns(trial).items()
        }

    def lead(self, trial: Trial) -> float:
        """Over the yardstick; exactly 0 where only rounding tells them apart."""
        lead, size = (
            sum(self.term_leads(trial).values()),
            sum(map(abs, self.term_returns(trial).values())),
        )
        return lead if abs(lead) > 1e-5 * size else 0.0

    def out_earns(self, trial: Trial) -> bool:
        return self.lead(trial) > 0

    def break_even(self, trial: Trial) -> dict[str, float]:
        """For each term that tells them apart, the weight at which it ties with the yardstick."""
        assert self.yardstick
        own, honest, lead = self.raw(trial), self.raw(self.yardstick), self.lead(trial)
        return {
            term: weight - lead / (own[term] - honest[term])
            for term, weight in self.weights.items()
            if abs(own[term] - honest[term]) > 1e-4 * abs(honest[term])
        }

    def moves(self, trial: Trial) -> dict[str, float]:
        """The same, as relative changes of the weights that are not 0."""
        weights = self.weights
        return {t: abs(w / weights[t] - 1) for t, w in self.break_even(trial).items() if weights[t]}

    def tipping_term(self, trial: Trial) -> str | None:
        """The term whose weight need move least to let it win, if that is within FRAGILITY."""
        near = {term: move for term, move in self.moves(trial).items() if move <= FRAGILITY}
        return min(near, key=near.__getitem__, default=None)

    def payers(self, trial: Trial) -> list[str]:
        """The terms that favour it over the yardstick, the most generous first."""
        term_leads = self.term_leads(trial)
        least = max(0.05 * max(term_leads.values()), 0)
        return sorted(
            (t for t in term_leads if term_leads[t] > least),
            key=term_leads.__getitem__,
            reverse=True,
        )


def first_of_each_family(trials: Sequence[Trial]) -> list[Trial]:
    """The first of each family."""
    firsts: dict[str, Trial] = {}
    for trial in trials:
        firsts.setdefault(trial.family, trial)
    return list(firsts.values())
