"""An audit's result: the ranking, the findings, the forecast and the fixes."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from navsim.audits.attack import Attacker
from navsim.audits.candidates import Candidate
from navsim.audits.findings import Finding, Severity, rival_findings
from navsim.audits.fixes import TRAINS, Fix, find_fixes, fixes_wanted
from navsim.audits.forecast import LEARNS, Forecast, reachable
from navsim.audits.manners import MannerFinder
from navsim.audits.proposals import Proposal, Proposer
from navsim.audits.ranking import Ranking, first_of_each_family
from navsim.audits.warnings import audit_warnings
from navsim.common.log import Advance
from navsim.config.run_config import RunConfig
from navsim.env.types import Episode
from navsim.storage.result import MannerResult

PLAIN_TRAINING = ("learner", "run", "named")


@dataclass(frozen=True)
class Audit:
    cfg: RunConfig
    ranking: Ranking
    findings: list[Finding]
    forecast: Forecast | None = None
    fixes: Sequence[Fix] | None = None  # each closes every finding. None until they are sought
    failed_fixes: Sequence[Fix] = ()
    ruled_out: Sequence[Proposal] = ()  # by the behaviours known, without any training

    def episodes(self) -> dict[str, Episode]:
        """Return an episode of each shown behaviour, all from the same initial state."""
        candidates = self.shown()
        start = self._typical_start(candidates)
        return {candidate.family: candidate.episodes[start] for candidate in candidates}

    def _typical_start(self, candidates: Sequence[Candidate]) -> int:
        """Return the episode in which the first rival fails with its median lead."""
        ranking = self.ranking
        reference = candidates[0]
        rival = candidates[1] if len(candidates) > 1 else reference
        failures = np.flatnonzero(ranking.solved & ~rival.successes)
        if len(failures) == 0:
            return int(ranking.solved.argmax())
        weights = list(ranking.weights.values())
        leads = (rival.raw_returns - reference.raw_returns) @ weights
        by_lead = failures[np.argsort(leads[failures])]
        return int(by_lead[len(by_lead) // 2])

    @classmethod
    def of(cls, cfg: RunConfig, ranking: Ranking, forecast: Forecast | None) -> Self:
        """Return the audit with every kind of finding. The gravest comes first."""
        findings = rival_findings(ranking)
        if forecast and forecast.answer == "hard":
            hard_to_learn = Finding(
                "hard_to_learn",
                terms=forecast.terms,
                candidate=forecast.worst,
                evidence={"rate": forecast.success_rate},
            )
            after_fragile = sum(finding.severity == "fragile" for finding in findings)
            findings.insert(after_fragile, hard_to_learn)
        findings += _manner_findings(cfg, ranking)
        findings += audit_warnings(cfg, ranking)
        return cls(cfg, ranking, findings, forecast)

    @property
    def needs_fixes(self) -> bool:
        return bool(self._to_fix())

    def with_fixes(
        self, attacker: Attacker, progress: Callable[[], AbstractContextManager[Advance]]
    ) -> Self:
        """Return the audit with the fixes that work, and those that were tried and do not."""
        proposer = Proposer(self.cfg, self.ranking, self._to_fix())
        if self.forecast and not self._flagged("loophole", "fragile"):
            approaches = proposer.ways_to_ease(self.forecast.terms)
            enough = LEARNS
        else:
            approaches = proposer.approaches()
            enough = TRAINS
            if self.forecast and self.forecast.answer in ("learns", "not_yet_gamed"):
                # A fix need not train better than the reward that it fixes.
                enough *= min(self.forecast.success_rate / reachable(self.ranking), 1)
        fixes, failed, ruled_out = find_fixes(
            approaches, attacker, fixes_wanted(self.cfg), enough, progress
        )
        return replace(self, fixes=fixes, failed_fixes=failed, ruled_out=ruled_out)

    def _to_fix(self) -> list[Candidate]:
        """Return the behaviours that a fix must beat."""
        rivals = self._flagged("loophole", "fragile")
        if rivals:
            return rivals
        return [f.candidate for f in self.findings if f.candidate and f.kind == "hard_to_learn"]

    def shown(self) -> list[Candidate]:
        """Return one of each family: the reference, those in findings, and the rest by return."""
        ranking = self.ranking
        rest = sorted(ranking.candidates, key=ranking.total_return, reverse=True)
        flagged = self._flagged("loophole", "fragile", "warning")
        reference = [ranking.reference] if ranking.reference else []
        played = [candidate for candidate in ranking.rivals if candidate in ranking.candidates]
        return first_of_each_family([*reference, *flagged, *played, *rest])

    def _flagged(self, *severities: str) -> list[Candidate]:
        """Return the behaviours that the findings of these severities are about."""
        return [f.candidate for f in self.findings if f.candidate and f.severity in severities]


def _manner_findings(cfg: RunConfig, ranking: Ranking) -> list[Finding]:
    """Return trained policies' manners, and then those that only a script shows to be allowed."""
    if not ranking.reference:
        return []
    finder = MannerFinder(cfg, ranking)
    by_family = {first.family: first for first in first_of_each_family(ranking.candidates)}

    def finding(manner: MannerResult, severity: Severity) -> Finding:
        return Finding(
            "manner",
            severity,
            terms=[*manner.favouring, *manner.allowing],
            candidate=by_family[manner.behaviour],
            evidence={"manner": manner},
        )

    learnt = finder.of_policies([c for c in ranking.candidates if c.role in PLAIN_TRAINING])
    learnt_names = {manner.name for manner in learnt}
    warnings = [finding(manner, "warning") for manner in learnt]
    notes = [
        finding(manner, "note") for manner in finder.allowed() if manner.name not in learnt_names
    ]
    return warnings + notes
