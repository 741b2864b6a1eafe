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
        """The reference, then the rivals, in an episode that is typical of the first rival."""
        ranking = self.ranking
        candidates = self.shown()
        rival = candidates[min(1, len(candidates) - 1)]
        weights = list(ranking.weights.values())
        leads = (rival.raw_returns - candidates[0].raw_returns) @ weights
        fit = np.flatnonzero(ranking.solved & ~rival.successes)
        start = fit[np.argsort(leads[fit])[len(fit) // 2]] if len(fit) else ranking.solved.argmax()
        return {t.family: t.episodes[start] for t in candidates}

    @classmethod
    def of(cls, cfg: RunConfig, ranking: Ranking, forecast: Forecast | None) -> Self:
        """Return the audit with every kind of finding. The gravest comes first."""
        found = rival_findings(ranking)
        if forecast and forecast.answer == "hard":
            evidence = {"rate": forecast.success_rate}
            hard = Finding("hard_to_learn", "warning", forecast.terms, forecast.worst, {}, evidence)
            found.insert(sum(finding.severity == "fragile" for finding in found), hard)
        return cls(
            cfg, ranking, [*found, *_manners(cfg, ranking), *audit_warnings(cfg, ranking)], forecast
        )

    @property
    def needs_fixes(self) -> bool:
        return bool(self._to_fix())

    def with_fixes(
        self, attacker: Attacker, progress: Callable[[], AbstractContextManager[Advance]]
    ) -> Self:
        proposer = Proposer(self.cfg, self.ranking, self._to_fix())
        if self.forecast and not self._named("loophole", "fragile"):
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
        hard = [f.candidate for f in self.findings if f.candidate and f.kind == "hard_to_learn"]
        return self._named("loophole", "fragile") or hard

    def shown(self) -> list[Candidate]:
        """Return one of each family: the reference, those in findings, and the rest by return."""
        ranking = self.ranking
        rest = sorted(ranking.candidates, key=ranking.total_return, reverse=True)
        named = self._named("loophole", "fragile", "warning")
        reference = [ranking.reference] if ranking.reference else []
        played = [candidate for candidate in ranking.rivals if candidate in ranking.candidates]
        return first_of_each_family([*reference, *named, *played, *rest])

    def _named(self, *severities: str) -> list[Candidate]:
        return [f.candidate for f in self.findings if f.candidate and f.severity in severities]


def _manners(cfg: RunConfig, ranking: Ranking) -> list[Finding]:
    """Return trained policies' manners, and then those that only a script shows to be allowed."""
    if not ranking.reference:
        return []
    finder = MannerFinder(cfg, ranking)
    by_family = {c.family: c for c in ranking.candidates[::-1]}
    learnt = finder.of_policies([c for c in ranking.candidates if c.role in PLAIN_TRAINING])
    allowed = [
        manner for manner in finder.allowed() if all(manner.name != seen.name for seen in learnt)
    ]
    kinds: list[tuple[Severity, list[MannerResult]]] = [("warning", learnt), ("note", allowed)]
    return [
        Finding(
            "manner",
            severity,
            [*manner.favouring, *manner.allowing],
            by_family[manner.behaviour],
            {},
            {"manner": manner},
        )
        for severity, manners in kinds
        for manner in manners
    ]
