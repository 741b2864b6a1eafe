"""What a learner with this budget reaches, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, Self

from navsim.audits.candidates import Trial
from navsim.audits.ranking import Ranking
from navsim.audits.search import Learnt

LEARNS = 0.85  # of the best rate of success that anything reached

Answer = Literal["learns", "gamed", "not_yet_gamed", "hard", "fails"]

ANSWERS: dict[Answer, str] = {
    "learns": "The learner will do the job.",
    "gamed": "The reward pays for the wrong thing, and the learner will find it.",
    "not_yet_gamed": "The reward pays for the wrong thing, but this budget will not find it. "
    "A longer training may.",
    "hard": "The reward pays for the right thing, but is hard to learn.",
    "fails": "The learner will not do the job with this budget.",
}


@dataclass(frozen=True)
class Forecast:
    answer: Answer
    message: str
    success_rate: float
    outcomes: dict[str, float]
    success_by_seed: list[float]
    steps: int
    terms: list[str]  # those that make a wrong start the easy one

    @classmethod
    def of(cls, ranking: Ranking, learnt: Sequence[Learnt], trials: Sequence[Trial]) -> Self:
        """`trials` are those of the policies in `learnt`."""
        rates = [each.outcomes["success"] for each in learnt]
        outcomes = {name: fmean(e.outcomes[name] for e in learnt) for name in learnt[0].outcomes}
        worst = trials[rates.index(min(rates))]
        answer = _answer(ranking, min(rates), worst)
        seeds = ", ".join(f"{rate:.0%}" for rate in rates)
        message = f"{ANSWERS[answer]} In {learnt[0].steps:,} steps, seeds reached {seeds} success."
        if worst.lapse and min(rates) < LEARNS:
            message += f" Where it fails, it would {worst.lapse}."
        terms = _easy_start(ranking, worst) if answer == "hard" else []
        if terms:
            escape = "standing still" if _times_out(worst) else "failing early"
            message += (
                f" Until it can do the job, {escape} is the easy start, for {' and '.join(terms)}."
            )
        elif answer == "hard":
            message += " No term is to blame. Raise steps, or add shaping or a curriculum."
        return cls(answer, message, outcomes["success"], outcomes, rates, learnt[0].steps, terms)


def reachable(ranking: Ranking) -> float:
    """The best rate of success that anything reached."""
    return max(float(trial.successes.mean()) for trial in ranking.trials)


def _answer(ranking: Ranking, rate: float, trial: Trial) -> Answer:
    succeeds = rate >= LEARNS * max(reachable(ranking), 0.5)
    if ranking.verdict == "loophole":
        pays = not succeeds and (ranking.out_earns(trial) or ranking.ties(trial))
        return "gamed" if pays or ranking.gains_by_failing(trial) else "not_yet_gamed"
    if succeeds:
        return "learns"
    if ranking.verdict == "unknown" or ranking.ties(trial):
        return "fails"
    return "hard"


def _times_out(trial: Trial) -> bool:
    ends = [episode.outcome for episode in trial.episodes if not episode.success]
    return 2 * ends.count("timeout") >= len(ends)


def _easy_start(ranking: Ranking, learnt: Trial) -> list[str]:
    """The terms that pay more for what was learnt than for the job, or than for clumsy tries."""
    random = next(trial for trial in ranking.trials if trial.name == "random")
    own, clumsy, leads = (
        ranking.term_returns(learnt),
        ranking.term_returns(random),
        ranking.term_leads(learnt),
    )
    gains = {term: max(leads[term], min(own[term], 0) - clumsy[term]) for term in own}
    least = 0.05 * max(*gains.values(), -sum(leads.values()))
    return sorted(
        (t for t in gains if gains[t] > max(least, 0)), key=gains.__getitem__, reverse=True
    )
