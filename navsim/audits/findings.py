"""What the ranking mean, in plain words."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from navsim.audits.ranking import Ranking, first_of_each_family
from navsim.audits.trials import Trial

LATE = 1.25  # times the yardstick's steps


@dataclass(frozen=True)
class Mend:
    """Overrides that close a finding, and the verdict of the audit that checked them."""

    kind: Literal["cause", "weight"]
    summary: str
    overrides: list[str]
    verdict: str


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
    if ranking.verdict == "unknown" and not (ranking.scripts_fit or ranking.is_optimised):
        message = (
            "The config changes how episodes end, and the task's scripts were written for its own "
            "rules, so they cannot clear this reward. Try navsim audit with audit.search=true."
        )
        return [Finding("rules_changed", "warning", message)]
    if ranking.yardstick is None:
        advice = "Try audit.search=true, or give the task a script called solve."
        return [Finding("no_yardstick", "warning", f"Nothing that was tried succeeded. {advice}")]
    winners = first_of_each_family([trial for trial in ranking.rivals if ranking.out_earns(trial)])
    close = [trial for trial in ranking.rivals if ranking.tipping_term(trial) and not winners]
    close.sort(key=lambda trial: min(ranking.moves(trial).values()))
    late = [trial for trial in ranking.trials if _farms_first(ranking, trial)]
    return [
        *(_loophole(ranking, trial) for trial in winners),
        *(_fragile(ranking, trial) for trial in first_of_each_family(close)),
        *(_late_finish(ranking, trial) for trial in first_of_each_family(late)),
    ]


def _farms_first(ranking: Ranking, trial: Trial) -> bool:
    assert ranking.yardstick
    succeeds = ranking.success_rate(trial) >= 0.5
    slow = _steps(ranking, trial) > LATE * _steps(ranking, ranking.yardstick)
    return succeeds and slow and ranking.out_earns(trial)


def _steps(ranking: Ranking, trial: Trial) -> float:
    return fmean(
        e.steps for e, counts in zip(trial.episodes, ranking.starts, strict=True) if counts
    )


def _loophole(ranking: Ranking, trial: Trial) -> Finding:
    message = f"The robot would {trial.description}. {_comparison(ranking, trial)}"
    return _about(ranking, trial, "loophole", "loophole", message)


def _late_finish(ranking: Ranking, trial: Trial) -> Finding:
    message = f"It pays to finish late: to {trial.description}. {_comparison(ranking, trial)}"
    return _about(ranking, trial, "late_finish", "warning", message)


def _fragile(ranking: Ranking, trial: Trial) -> Finding:
    term = ranking.tipping_term(trial)
    assert term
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
