"""What the standings mean, in plain words."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from navsim.audit.plays import Play
from navsim.audit.verdict import Standings, one_a_family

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


def rival_findings(standings: Standings) -> list[Finding]:
    if standings.yardstick is None:
        advice = "Try audit.search=true, or give the task a script called solve."
        return [Finding("no_yardstick", "warning", f"Nothing that was tried succeeded. {advice}")]
    winners = one_a_family([play for play in standings.rivals if standings.out_earns(play)])
    close = [play for play in standings.rivals if standings.tipping_term(play) and not winners]
    close.sort(key=lambda play: min(standings.moves(play).values()))
    late = [play for play in standings.plays if _farms_first(standings, play)]
    return [
        *(_loophole(standings, play) for play in winners),
        *(_fragile(standings, play) for play in one_a_family(close)),
        *(_late_finish(standings, play) for play in one_a_family(late)),
    ]


def _farms_first(standings: Standings, play: Play) -> bool:
    assert standings.yardstick
    succeeds = standings.success_rate(play) >= 0.5
    slow = _steps(standings, play) > LATE * _steps(standings, standings.yardstick)
    return succeeds and slow and standings.out_earns(play)


def _steps(standings: Standings, play: Play) -> float:
    return fmean(
        e.steps for e, counts in zip(play.episodes, standings.starts, strict=True) if counts
    )


def _loophole(standings: Standings, play: Play) -> Finding:
    message = f"The robot would {play.description}. {_comparison(standings, play)}"
    return _about(standings, play, "loophole", "loophole", message)


def _late_finish(standings: Standings, play: Play) -> Finding:
    message = f"It pays to finish late: to {play.description}. {_comparison(standings, play)}"
    return _about(standings, play, "late_finish", "warning", message)


def _fragile(standings: Standings, play: Play) -> Finding:
    term = standings.tipping_term(play)
    assert term
    message = (
        f"With the weight of {term} at {standings.break_even(play)[term]:.4g} instead of "
        f"{standings.weights[term]:g}, a change of {standings.moves(play)[term]:.1%}, the robot "
        f"would {play.description}. {_comparison(standings, play)}"
    )
    return _about(standings, play, "fragile", "fragile", message)


def _about(
    standings: Standings,
    play: Play,
    kind: str,
    severity: Literal["loophole", "fragile", "warning"],
    message: str,
) -> Finding:
    return Finding(
        kind, severity, message, standings.payers(play), play.name, standings.break_even(play)
    )


def _comparison(standings: Standings, play: Play) -> str:
    assert standings.yardstick
    gains = standings.gains(play)
    payers = ", ".join(f"{term} ({gains[term]:+.4g})" for term in standings.payers(play))
    return (
        f"That earns {standings.worth(play):.5g}, "
        f"against {standings.worth(standings.yardstick):.5g} "
        f"for doing the job. It gains from {payers or 'no term'}."
    )
