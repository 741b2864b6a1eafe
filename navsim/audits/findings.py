"""What a ranking shows: the behaviours that beat solving the task, or why that is not known."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from navsim.audits.candidates import TRAINED, Candidate
from navsim.audits.ranking import Doubt, Ranking, first_of_each_family
from navsim.audits.reference import PROMPT

Severity = Literal["loophole", "fragile", "warning", "note"]
OfRival = Literal["loophole", "fragile", "late_finish"]
OfLearning = Literal["hard_to_learn", "manner"]
OfWarning = Literal[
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
    kind: OfRival | OfLearning | OfWarning | Doubt
    severity: Severity = "warning"
    terms: list[str] = field(default_factory=list)
    candidate: Candidate | None = None  # the behaviour that it is about
    break_even: dict[str, float] = field(default_factory=dict)
    evidence: Mapping[str, Any] = field(default_factory=dict)  # what the ranking does not hold


def rival_findings(ranking: Ranking) -> list[Finding]:
    if ranking.verdict == "unknown":
        assert ranking.doubt
        is_of_rival = ranking.doubt in ("tie", "uncertain", "unproven")
        return [Finding(ranking.doubt, candidate=ranking.unsettled if is_of_rival else None)]
    winners = list(filter(ranking.is_loophole, ranking.rivals))
    if ranking.is_optimised:  # a learner would not settle for one that is far behind the best
        winners = [c for c in winners if 2 * ranking.lead(c) >= ranking.lead(winners[0])]
    close = [] if winners else list(filter(ranking.tipping_term, ranking.rivals))
    close.sort(key=lambda candidate: min(ranking.moves(candidate).values()))
    late = [candidate for candidate in ranking.candidates if _farms_first(ranking, candidate)]
    groups: list[tuple[OfRival, Severity, list[Candidate]]] = [
        ("loophole", "loophole", winners),
        ("fragile", "fragile", close),
        ("late_finish", "warning", late),
    ]
    return [
        Finding(kind, severity, ranking.favouring_terms(c), c, ranking.break_even(c))
        for kind, severity, candidates in groups
        for c in _distinct(candidates)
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
    assert ranking.reference
    if ranking.success_rate(candidate) < 0.5 or candidate in ranking.solvers:
        return False
    candidate_steps, prompt = (
        np.sum([e.steps_to_success for e in t.episodes], where=ranking.solved & candidate.successes)
        for t in (candidate, ranking.reference)
    )
    return bool(candidate_steps > PROMPT * prompt) and ranking.beats_reference(candidate)
