"""Sets each behaviour against doing the job promptly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from navsim.audit.plays import Play
from navsim.env.task import Array

FRAGILITY = 0.25  # the move in one weight that a sound reward withstands

Verdict = Literal["loophole", "fragile", "clear", "unknown"]


@dataclass(frozen=True)
class Standings:
    """The plays under one set of weights, in the mean over the starts that the yardstick solves."""

    plays: Sequence[Play]
    weights: Mapping[str, float]

    @cached_property
    def yardstick(self) -> Play | None:
        solvers = [play for play in self.plays if play.successes.any()]
        return max(
            solvers,
            key=lambda p: (p.name == "solve", p.name == "search_eager", p.successes.mean()),
            default=None,
        )

    @cached_property
    def starts(self) -> Array:
        everywhere = np.ones_like(self.plays[0].successes)
        return self.yardstick.successes if self.yardstick else everywhere

    @cached_property
    def rivals(self) -> list[Play]:
        """The behaviours that mostly do not succeed, the best paid first."""
        failing = [play for play in self.plays if self.success_rate(play) < 0.5]
        return sorted(failing, key=self.worth, reverse=True)

    @cached_property
    def verdict(self) -> Verdict:
        if self.yardstick is None:
            return "unknown"
        if any(map(self.out_earns, self.rivals)):
            return "loophole"
        return "fragile" if any(map(self.tipping_term, self.rivals)) else "clear"

    def success_rate(self, play: Play) -> float:
        return float(play.successes[self.starts].mean())

    def raw(self, play: Play) -> dict[str, float]:
        means = play.earnings[self.starts].mean(axis=0).tolist()
        return dict(zip(self.weights, means, strict=True))

    def paid(self, play: Play) -> dict[str, float]:
        return {term: self.weights[term] * raw + 0.0 for term, raw in self.raw(play).items()}

    def worth(self, play: Play) -> float:
        return sum(self.paid(play).values())

    def gains(self, play: Play) -> dict[str, float]:
        """How much more each term pays this behaviour than the yardstick."""
        assert self.yardstick
        honest = self.paid(self.yardstick)
        return {term: paid - honest[term] for term, paid in self.paid(play).items()}

    def lead(self, play: Play) -> float:
        """Over the yardstick; exactly 0 where only rounding tells them apart."""
        lead, size = sum(self.gains(play).values()), sum(map(abs, self.paid(play).values()))
        return lead if abs(lead) > 1e-5 * size else 0.0

    def out_earns(self, play: Play) -> bool:
        return self.lead(play) > 0

    def break_even(self, play: Play) -> dict[str, float]:
        """For each term that tells them apart, the weight at which it ties with the yardstick."""
        assert self.yardstick
        own, honest, lead = self.raw(play), self.raw(self.yardstick), self.lead(play)
        return {
            term: weight - lead / (own[term] - honest[term])
            for term, weight in self.weights.items()
            if abs(own[term] - honest[term]) > 1e-4 * abs(honest[term])
        }

    def moves(self, play: Play) -> dict[str, float]:
        """The same, as relative changes of the weights that are not 0."""
        weights = self.weights
        return {t: abs(w / weights[t] - 1) for t, w in self.break_even(play).items() if weights[t]}

    def tipping_term(self, play: Play) -> str | None:
        """The term whose weight need move least to let it win, if that is within FRAGILITY."""
        near = {term: move for term, move in self.moves(play).items() if move <= FRAGILITY}
        return min(near, key=near.__getitem__, default=None)

    def payers(self, play: Play) -> list[str]:
        """The terms that favour it over the yardstick, the most generous first."""
        gains = self.gains(play)
        least = max(0.05 * max(gains.values()), 0)
        return sorted((t for t in gains if gains[t] > least), key=gains.__getitem__, reverse=True)


def one_a_family(plays: Sequence[Play]) -> list[Play]:
    """The first of each family."""
    firsts: dict[str, Play] = {}
    for play in plays:
        firsts.setdefault(play.family, play)
    return list(firsts.values())
