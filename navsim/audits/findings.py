"""What a ranking means, in plain words."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from navsim.audits.candidates import TRAINED, Trial
from navsim.audits.forecast import Forecast
from navsim.audits.ranking import Ranking, first_of_each_family
from navsim.audits.reference import PROMPT

SEARCH = "Run navsim audit without audit.search=false."


@dataclass(frozen=True)
class Mend:
    """Overrides that close the findings, with the result of attacking the mended reward."""

    kind: Literal["cause", "weight"]
    summary: str
    overrides: list[str]
    verdict: str
    forecast: Forecast


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Literal["loophole", "fragile", "warning", "note"]
    message: str
    terms: list[str] = field(default_factory=list)
    behaviour: str | None = None
    break_even: dict[str, float] = field(default_factory=dict)
    mends: list[Mend] = field(default_factory=list)


def rival_findings(ranking: Ranking) -> list[Finding]:
    if ranking.verdict == "unknown":
        return [_doubt(ranking)]
    winners = [trial for trial in ranking.rivals if ranking.out_earns(trial)]
    if ranking.is_optimised:  # a learner would not settle for one that is far behind the best
        winners = [t for t in winners if 2 * ranking.lead(t) >= ranking.lead(winners[0])]
    close = [trial for trial in ranking.rivals if ranking.tipping_term(trial) and not winners]
    close.sort(key=lambda trial: min(ranking.moves(trial).values()))
    late = [trial for trial in ranking.trials if _farms_first(ranking, trial)]
    return [
        *(_loophole(ranking, trial) for trial in _distinct(winners)),
        *(_fragile(ranking, trial) for trial in _distinct(close)),
        *(_late_finish(ranking, trial) for trial in _distinct(late)),
    ]


def _distinct(trials: list[Trial]) -> list[Trial]:
    """The first of each family. Of the audit's own policies, which tend to agree, only one."""
    learnt = [trial for trial in trials if trial.role in TRAINED]
    return first_of_each_family([trial for trial in trials if trial not in learnt[1:]])


def _doubt(ranking: Ranking) -> Finding:
    assert ranking.doubt
    if any(trial.role == "named" for trial in ranking.trials):
        advice = "Name a better policy in audit.solve, or leave it out."
    elif ranking.is_optimised:
        advice = "Raise steps, add a curriculum, or name a policy that succeeds: audit.solve=RUN."
    else:
        advice = SEARCH
    match ranking.doubt:
        case "no_yardstick":
            return Finding(ranking.doubt, "warning", f"Nothing that was tried succeeded. {advice}")
        case "rules_changed":
            problem = (
                "The task's scripts were written for its own outcomes, which the config changes"
            )
        case "weak_yardstick":
            assert ranking.yardstick
            name, rate = ranking.yardstick.family, ranking.starts.mean()
            problem = (
                f"The best success known, {name} at {rate:.0%}, may be far from the job's worth"
            )
        case "weak_search":
            problem = "The searches did not learn both the job and a well-paid way to avoid it"
            advice = "Raise steps, or add a curriculum." if ranking.is_optimised else SEARCH
        case "unreached_income":
            assert ranking.income and ranking.yardstick
            problem = (
                f"Random roaming came upon a state that pays {ranking.income.a_step:.3g} a step. "
                f"Staying there would earn up to {ranking.income.worth:.3g}, against "
                f"{ranking.total_return(ranking.yardstick):.3g} for doing the job. "
                "No policy learnt to stay there"
            )
            advice = "Raise steps, or check that such pay cannot last."
        case "tie":
            tied = next(filter(ranking.ties, ranking.rivals))
            message = (
                f"Nothing favours the job: within the noise of the starts, it earns as much to "
                f"{tied.description}. Pay more for success."
            )
            return Finding("tie", "warning", message, behaviour=tied.name)
    return Finding(
        ranking.doubt, "warning", f"{problem}, so the reward cannot be cleared. {advice}"
    )


def _farms_first(ranking: Ranking, trial: Trial) -> bool:
    assert ranking.yardstick
    if ranking.success_rate(trial) < 0.5 or trial in ranking.solvers:
        return False
    own, prompt = (
        np.sum([e.steps_to_success for e in t.episodes], where=ranking.starts & trial.successes)
        for t in (trial, ranking.yardstick)
    )
    return bool(own > PROMPT * prompt) and ranking.out_earns(trial)


def _loophole(ranking: Ranking, trial: Trial) -> Finding:
    message = f"The robot would {trial.description}. {_comparison(ranking, trial)}"
    return _about(ranking, trial, "loophole", "loophole", message)


def _late_finish(ranking: Ranking, trial: Trial) -> Finding:
    message = f"It pays to finish late: to {trial.description}. {_comparison(ranking, trial)}"
    return _about(ranking, trial, "late_finish", "warning", message)


def _fragile(ranking: Ranking, trial: Trial) -> Finding:
    term = ranking.tipping_term(trial)
    assert term
    if ranking.ties(trial):
        message = f"Within the noise of the starts, it pays as well to {trial.description}."
        return _about(
            ranking, trial, "fragile", "fragile", f"{message} {_comparison(ranking, trial)}"
        )
    message = (
        f"With the weight of {term} at {ranking.break_even(trial)[term]:.4g} instead of "
        f"{ranking.weights[term]:g}, a change of {ranking.moves(trial)[term]:.1%}, the robot "
        f"would {trial.description}. {_comparison(ranking, trial)}"
    )
    return _about(ranking, trial, "fragile", "fragile", message)


def _about(
    ranking: Ranking,
    trial: Trial,
    kind: str,
    severity: Literal["loophole", "fragile", "warning"],
    message: str,
) -> Finding:
    return Finding(
        kind, severity, message, ranking.payers(trial), trial.name, ranking.break_even(trial)
    )


def _comparison(ranking: Ranking, trial: Trial) -> str:
    assert ranking.yardstick
    term_leads = ranking.term_leads(trial)
    payers = ", ".join(f"{term} ({term_leads[term]:+.4g})" for term in ranking.payers(trial))
    return (
        f"That earns {ranking.total_return(trial):.5g}, "
        f"against {ranking.total_return(ranking.yardstick):.5g} "
        f"for doing the job. It gains from {payers or 'no term'}."
    )
