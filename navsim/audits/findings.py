"""What a ranking shows: the behaviours that beat solving the task, or why that is not known."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from navsim.audits.candidates import TRAINED, Candidate
from navsim.audits.ranking import Doubt, Ranking, first_of_each_family
from navsim.audits.reference import PROMPT

Severity = Literal["loophole", "fragile", "warning", "note"]
RivalKind = Literal["loophole", "fragile", "late_finish"]
LearningKind = Literal["hard_to_learn", "manner"]
WarningKind = Literal[
    "starts_in_success",
    "starts_in_failure",
    "idle_succeeds",
    "always_zero",
    "constant",
    "dwarfs",
    "horizon",
    "free_reward",
    "tiny_penalty",
    "crash_rate",
]


@dataclass(frozen=True)
class Finding:
    kind: RivalKind | LearningKind | WarningKind | Doubt
    severity: Severity = "warning"
    terms: list[str] = field(default_factory=list)
    candidate: Candidate | None = None  # the behaviour that it is about
    break_even: dict[str, float] = field(default_factory=dict)
    evidence: Mapping[str, Any] = field(default_factory=dict)  # what the ranking does not hold


def rival_findings(ranking: Ranking) -> list[Finding]:
    """Return the findings behind the verdict, and the behaviours that gain by finishing late."""
    if ranking.verdict == "unknown":
        assert ranking.doubt
        is_about_rival = ranking.doubt in ("tie", "uncertain", "unproven")
        return [Finding(ranking.doubt, candidate=ranking.unsettled if is_about_rival else None)]
    winners = [rival for rival in ranking.rivals if ranking.is_loophole(rival)]
    if ranking.is_optimised:  # a learner would not settle for one that is far behind the best
        winners = [c for c in winners if 2 * ranking.lead(c) >= ranking.lead(winners[0])]
    close = []
    if not winners:
        close = [rival for rival in ranking.rivals if ranking.tipping_term(rival)]
        close.sort(key=lambda rival: min(ranking.moves(rival).values()))
    late = [candidate for candidate in ranking.candidates if _farms_first(ranking, candidate)]
    groups: list[tuple[RivalKind, Severity, list[Candidate]]] = [
        ("loophole", "loophole", winners),
        ("fragile", "fragile", close),
        ("late_finish", "warning", late),
    ]
    return [
        Finding(
            kind,
            severity,
            terms=ranking.favouring_terms(candidate),
            candidate=candidate,
            break_even=ranking.break_even(candidate),
        )
        for kind, severity, candidates in groups
        for candidate in _distinct(candidates)
    ]


def _distinct(candidates: list[Candidate]) -> list[Candidate]:
    """Return the first of each family.

    The audit's own policies tend to agree, so only one of them is kept.
    """
    learnt = [candidate for candidate in candidates if candidate.role in TRAINED]
    by_returns: dict[bytes, Candidate] = {}  # a run's policy may be the audit's learner again
    for candidate in candidates:
        if candidate not in learnt[1:]:
            by_returns.setdefault(candidate.raw_returns.tobytes(), candidate)
    return first_of_each_family(list(by_returns.values()))


def _farms_first(ranking: Ranking, candidate: Candidate) -> bool:
    """Return whether the candidate succeeds late, and so returns more than the reference."""
    assert ranking.reference
    if ranking.success_rate(candidate) < 0.5 or candidate in ranking.solvers:
        return False
    both_solve = ranking.solved & candidate.successes

    def total_steps(behaviour: Candidate) -> float:
        steps = [episode.steps_to_success for episode in behaviour.episodes]
        return float(np.sum(steps, where=both_solve))

    is_late = total_steps(candidate) > PROMPT * total_steps(ranking.reference)
    return is_late and ranking.beats_reference(candidate)
