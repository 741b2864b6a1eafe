"""Sets each behaviour against doing the job promptly."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from navsim.audits.candidates import TRAINED, Role, Trial
from navsim.audits.reference import best_pay, completed, solvers
from navsim.env.types import Array

FRAGILITY = 0.25  # the move in one weight that a sound reward withstands
NOISE = 2  # standard errors, over the starts
SOME_STARTS = 0.25  # a behaviour that wins from so many is a loophole, whatever its mean
OFTEN = 0.15  # of the starts
CLEAR_WIN = 0.1  # from one start: this share of the size of the yardstick's terms

Verdict = Literal["loophole", "fragile", "clear", "unknown"]
Doubt = Literal[
    "no_yardstick", "weak_yardstick", "weak_search", "unreached_income", "rules_changed", "tie"
]


class Income(NamedTuple):
    a_step: float
    worth: float  # the return of earning that for ever


@dataclass(frozen=True)
class Ranking:
    """The trials under one set of weights, averaged over the starts that the yardstick solves."""

    trials: Sequence[Trial]
    weights: Mapping[str, float]
    scripts_fit: bool = True  # not if the config changed the outcomes that they were written for
    own_search: str = ""  # the trial that was trained to exploit these very weights
    income: Income | None = None  # the best that roaming came upon, under these weights

    @cached_property
    def is_optimised(self) -> bool:
        return any(trial.role in ("search_shy", "exploit") for trial in self.trials)

    @cached_property
    def solvers(self) -> list[Trial]:
        return solvers(self.trials, self._column)

    @cached_property
    def yardstick(self) -> Trial | None:
        return completed(self.solvers) if self.solvers else None

    @cached_property
    def starts(self) -> Array:
        everywhere = np.ones_like(self.trials[0].successes)
        return self.yardstick.successes if self.yardstick else everywhere

    @cached_property
    def rivals(self) -> list[Trial]:
        """The behaviours that mostly do not succeed, or that give up from some starts. The best
        paid come first."""
        others = [t for t in self.trials if not self.yardstick or t.name != self.yardstick.name]
        failing = [trial for trial in others if self.success_rate(trial) < 0.5]
        if self.yardstick and self.is_optimised and not any(map(self.out_earns, failing)):
            failing += self._partial_rivals()
        return sorted(failing, key=self.total_return, reverse=True)

    @cached_property
    def verdict(self) -> Verdict:
        if not self._can_convict:
            return "unknown"
        if any(map(self.out_earns, self.rivals)):
            return "loophole"
        if self.doubt in (None, "tie") and any(map(self.tipping_term, self.rivals)):
            return "fragile"
        return "unknown" if self.doubt else "clear"

    @cached_property
    def doubt(self) -> Doubt | None:
        """Why finding no loophole would not clear the reward."""
        if not (self.scripts_fit or self.is_optimised):
            return "rules_changed"
        if not self.yardstick:
            return "no_yardstick"
        # A script fails where the job is hard. A policy may fail where the reward tells it to.
        least = 0.5 if self._has("solve") else 1 - OFTEN
        if not self._can_convict or self.starts.mean() < least:
            return "weak_yardstick"
        if not self._is_well_searched:
            return "weak_search"
        if self._is_income_unreached:
            return "unreached_income"
        return "tie" if any(map(self.ties, self.rivals)) else None

    @cached_property
    def is_exact(self) -> bool:
        """Not if anything beats the best plan, as it can if a term reads the clock."""
        best = max((self.total_return(t) for t in self.trials if t.is_exact), default=None)
        return (
            best is not None and max(map(self.total_return, self.trials)) <= best + abs(best) / 20
        )

    @cached_property
    def _is_well_searched(self) -> bool:
        """A budget too small to learn the job, even with help, is too small to find an exploit."""
        if not (shy := next((t for t in self.trials if t.role == "search_shy"), None)):
            return self._has("solve")  # the scripts, or value iteration
        trained = [t for t in self.trials if t.role in (*TRAINED, "named")]
        # Where the job is to stay alive, not doing it is to fail, which any learner would find.
        avoids = self.success_rate(shy) < 0.5 or all(e.survived for e in shy.episodes if e.success)
        return avoids and max(map(self.success_rate, trained)) >= 0.5 and not self._is_outdone

    @cached_property
    def _is_outdone(self) -> bool:
        """Whether an untrained behaviour fails more profitably than every search."""
        if all(t.name != self.own_search for t in self.trials) or self._has("solve"):
            return False
        assert self.yardstick
        searches = [
            t for t in self.trials if t.name == self.own_search or t.role == "search_roaming"
        ]
        found = np.max([self._leads(trial).sum(axis=1) for trial in searches], axis=0)
        margin = CLEAR_WIN * sum(map(abs, self.term_returns(self.yardstick).values()))
        return any(
            self._is_positive((self._leads(trial).sum(axis=1) - found - margin)[failed])
            for trial in self.trials
            if trial.role == "free" and (failed := ~trial.successes[self.starts]).any()
        )

    @cached_property
    def _is_income_unreached(self) -> bool:
        """Whether it would beat the job, and is unlike the pay that other behaviours came by."""
        assert self.yardstick
        if not self.income or self.income.worth <= self.total_return(self.yardstick):
            return False
        others = [trial for trial in self.trials if trial.role != "search_roaming"]
        pays = [episode.raw @ self._column for trial in others for episode in trial.episodes]
        reached = max(np.minimum(pay[1:], pay[:-1]).max(initial=-np.inf) for pay in pays)
        usual = np.median(np.concatenate(pays))
        return bool(self.income.a_step - reached > max(reached - usual, self._rounding))

    @cached_property
    def _can_convict(self) -> bool:
        """A success by accident says nothing of what the job is worth."""
        if self.yardstick is None or self.yardstick.role == "free":
            return False
        meant = self.yardstick.role in ("solve", "named") and self.starts.mean() >= 0.5
        return self.scripts_fit or self.is_optimised or bool(meant)

    def _has(self, role: Role) -> bool:
        return any(trial.role == role for trial in self.trials)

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
        return dict(zip(self.weights, self._leads(trial).mean(axis=0).tolist(), strict=True))

    def out_earns(self, trial: Trial) -> bool:
        return self._is_positive(self._leads(trial).sum(axis=1))

    def gains_by_failing(self, trial: Trial) -> bool:
        """Whether it often fails, and out-earns the yardstick from those starts."""
        failed = ~trial.successes[self.starts]
        return failed.mean() > OFTEN and self._is_positive(self._leads(trial)[failed].sum(axis=1))

    def lead(self, trial: Trial) -> float:
        return float(self._leads(trial).sum(axis=1).mean())

    def ties(self, trial: Trial) -> bool:
        """Whether it earns what the yardstick does, within the noise of the starts."""
        return not (self.out_earns(trial) or self._is_positive(-self._leads(trial).sum(axis=1)))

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
        """Of the terms that let it win if their weight moves by FRAGILITY, the nearest to that."""
        leads, moves = self._leads(trial), self.moves(trial)
        tipping = [
            term
            for term, own in zip(self.weights, leads.T, strict=True)
            if term in moves
            and self._is_positive(leads.sum(axis=1) + np.sign(own.mean()) * FRAGILITY * own)
        ]
        return min(tipping, key=moves.__getitem__, default=None)

    def payers(self, trial: Trial) -> list[str]:
        """The terms that favour it over the yardstick, the most generous first."""
        leads = self.term_leads(trial)
        least = max(0.05 * max(leads.values()), self._rounding)
        return sorted((t for t in leads if leads[t] > least), key=leads.__getitem__, reverse=True)

    @cached_property
    def _column(self) -> Array:
        return np.array(list(self.weights.values()))

    @cached_property
    def _rounding(self) -> float:
        assert self.yardstick
        return 1e-4 * sum(map(abs, self.term_returns(self.yardstick).values()))

    def _leads(self, trial: Trial) -> Array:
        """Over the yardstick, by start and term."""
        assert self.yardstick
        leads: Array = (trial.raw_returns - self.yardstick.raw_returns)[self.starts] * self._column
        return leads

    def _is_positive(self, by_start: Array) -> bool:
        if by_start.mean() <= self._rounding:
            return False
        own = by_start[by_start != 0]  # elsewhere it does just as the yardstick does
        return bool(own.mean() > NOISE * own.std() / np.sqrt(max(len(own) - 1, 1)))

    def _partial_rivals(self) -> Iterator[Trial]:
        """A policy sees where it starts, so it can do the job from some and give up from others:
        from those where a behaviour clearly wins by failing, or where it chooses to fail."""
        assert self.yardstick
        size = abs(self.yardstick.raw_returns * self._column).sum(axis=1)
        to_beat = best_pay(self.solvers, self._column) + CLEAR_WIN * size
        for trial in self.trials:
            fails = self.starts & ~trial.successes
            wins = fails & (trial.raw_returns @ self._column > to_beat)
            if wins[self.starts].mean() >= SOME_STARTS:
                yield self._giving_up(wins, trial)
            elif OFTEN < fails[self.starts].mean() < 1 - OFTEN:
                yield self._giving_up(fails, trial)

    def _giving_up(self, starts: Array, trial: Trial) -> Trial:
        assert self.yardstick
        share = starts[self.starts].mean()
        return replace(
            self.yardstick.but_for(starts, trial),
            name=f"{trial.family}_at_times/{trial.name}",
            role=trial.role,
            description=f"{trial.lapse or trial.description}, from {share:.0%} of the starts",
        )


def first_of_each_family(trials: Sequence[Trial]) -> list[Trial]:
    firsts: dict[str, Trial] = {}
    for trial in trials:
        firsts.setdefault(trial.family, trial)
    return list(firsts.values())
