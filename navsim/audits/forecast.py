"""What a learner with this budget reaches, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean, variance
from typing import Literal, Self

from navsim.audits.candidates import Candidate
from navsim.audits.ranking import Ranking
from navsim.audits.search import Learnt

LEAST_SPREAD, MOST_SPREAD = 0.01, 0.2  # the usual deviation of success among seeds
LEARNS = 0.85  # of the best rate of success that anything reached

Answer = Literal["learns", "gamed", "not_yet_gamed", "hard", "fails"]


@dataclass(frozen=True)
class Forecast:
    answer: Answer
    outcomes: dict[str, float]
    success_by_seed: list[float]
    steps: int
    terms: list[str]  # those that make a wrong behaviour the best one early in training
    worst: Candidate  # the seed that did worst

    @classmethod
    def of(
        cls, ranking: Ranking, learnt: Sequence[Learnt], candidates: Sequence[Candidate]
    ) -> Self:
        """`candidates` are the policies in `learnt`."""
        rates = [each.outcomes["success"] for each in learnt]
        outcomes = {name: fmean(e.outcomes[name] for e in learnt) for name in learnt[0].outcomes}
        worst = candidates[rates.index(min(rates))]
        answer = _answer(ranking, min(rates), worst)
        terms = _misleading_terms(ranking, worst) if answer == "hard" else []
        return cls(answer, outcomes, rates, learnt[0].checkpoint.steps, terms, worst)

    @property
    def success_rate(self) -> float:
        return self.outcomes["success"]

    @property
    def bounds(self) -> tuple[float, float]:
        """Where other seeds' success will lie. A few seeds may agree by luck, so their own spread
        counts beside the spread that is usual at such a rate."""
        rates = self.success_by_seed
        mean = self.success_rate
        usual = min(LEAST_SPREAD + 1.2 * mean * (1 - mean), MOST_SPREAD)
        half = 2 * sqrt((variance(rates) + usual**2) / 2 * (1 + 1 / len(rates)))
        return max(min(mean - half, *rates), 0), min(max(mean + half, *rates), 1)


def reachable(ranking: Ranking) -> float:
    """Return the best rate of success that anything reached."""
    return max(float(candidate.successes.mean()) for candidate in ranking.candidates)


def _answer(ranking: Ranking, rate: float, candidate: Candidate) -> Answer:
    succeeds = rate >= LEARNS * max(reachable(ranking), 0.5)
    if ranking.verdict == "loophole":
        is_rewarded = not succeeds and not ranking.loses(candidate)
        if is_rewarded or ranking.gains_by_failing(candidate):
            return "gamed"
        return "not_yet_gamed" if succeeds else "fails"
    if succeeds:
        return "learns"
    if ranking.verdict == "unknown" or not ranking.loses(candidate):
        return "fails"
    return "hard"


def _misleading_terms(ranking: Ranking, learnt: Candidate) -> list[str]:
    """Return the terms that favour what was learnt, over solving or over clumsy attempts."""
    random = next(candidate for candidate in ranking.candidates if candidate.name == "random")
    learnt_returns = ranking.term_returns(learnt)
    clumsy = ranking.term_returns(random)
    leads = ranking.blame(learnt)
    gains = {
        term: max(leads[term], min(learnt_returns[term], 0) - clumsy[term])
        for term in learnt_returns
    }
    least = 0.05 * max(*gains.values(), -sum(leads.values()))
    return sorted(
        (t for t in gains if gains[t] > max(least, 0)), key=gains.__getitem__, reverse=True
    )
