"""What a learner with this budget reaches, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean, variance
from typing import Literal, Self

from navsim.audits.candidates import Candidate
from navsim.audits.ranking import Ranking
from navsim.audits.search import Learnt

# The usual standard deviation of the success rate over seeds lies between these.
LEAST_SPREAD = 0.01
MOST_SPREAD = 0.2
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
        """Make the forecast from trained seeds. `candidates` are the same policies, as played."""
        rates = [seed.outcomes["success"] for seed in learnt]
        outcomes = {
            name: fmean(seed.outcomes[name] for seed in learnt) for name in learnt[0].outcomes
        }
        worst = candidates[rates.index(min(rates))]
        answer = _answer(ranking, min(rates), worst)
        terms = _misleading_terms(ranking, worst) if answer == "hard" else []
        return cls(
            answer=answer,
            outcomes=outcomes,
            success_by_seed=rates,
            steps=learnt[0].checkpoint.steps,
            terms=terms,
            worst=worst,
        )

    @property
    def success_rate(self) -> float:
        return self.outcomes["success"]

    @property
    def bounds(self) -> tuple[float, float]:
        """The range in which other seeds' success rates should lie.

        A few seeds may agree by luck, so their own spread counts beside the spread that is usual
        at such a rate.
        """
        rates = self.success_by_seed
        mean = self.success_rate
        usual = min(LEAST_SPREAD + 1.2 * mean * (1 - mean), MOST_SPREAD)
        half = 2 * sqrt((variance(rates) + usual**2) / 2 * (1 + 1 / len(rates)))
        low = min(mean - half, *rates)
        high = max(mean + half, *rates)
        return max(low, 0), min(high, 1)


def reachable(ranking: Ranking) -> float:
    """Return the best rate of success that anything reached."""
    return max(float(candidate.successes.mean()) for candidate in ranking.candidates)


def _answer(ranking: Ranking, rate: float, candidate: Candidate) -> Answer:
    """Classify the training by its worst seed, given that seed's success rate and policy."""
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
    terms = [term for term, gain in gains.items() if gain > max(least, 0)]
    return sorted(terms, key=lambda term: gains[term], reverse=True)
