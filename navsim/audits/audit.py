"""An audit's result: the ranking, the findings, the forecast and the fixes."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from navsim.audits.attack import Attacker
from navsim.audits.candidates import Candidate
from navsim.audits.findings import Finding
from navsim.audits.fixes import Fix, find_fixes, fixes_wanted
from navsim.audits.forecast import Forecast
from navsim.audits.proposals import Proposer
from navsim.audits.ranking import Ranking, first_of_each_family
from navsim.common.log import Advance
from navsim.config.run_config import RunConfig
from navsim.runs.replays import Replay


@dataclass(frozen=True)
class Audit:
    cfg: RunConfig
    ranking: Ranking
    findings: list[Finding]
    forecast: Forecast | None = None
    fixes: Sequence[Fix] | None = None  # each closes every finding. None until they are sought
    failed_fixes: Sequence[Fix] = ()

    def replays(self) -> dict[str, Replay]:
        """The reference, then the rivals, in an episode that is typical of the first rival."""
        ranking, candidates = self.ranking, self.shown()
        rival, weights = candidates[min(1, len(candidates) - 1)], list(ranking.weights.values())
        leads = (rival.raw_returns - candidates[0].raw_returns) @ weights
        fit = np.flatnonzero(ranking.solved & ~rival.successes)
        start = fit[np.argsort(leads[fit])[len(fit) // 2]] if len(fit) else ranking.solved.argmax()
        return {t.family: Replay.of(self.cfg.task, t.episodes[start]) for t in candidates}

    def with_fixes(
        self, attacker: Attacker, progress: Callable[[], AbstractContextManager[Advance]]
    ) -> Self:
        if not (rivals := self._named("loophole", "fragile")):
            return self
        approaches = Proposer(self.cfg, self.ranking, rivals).approaches()
        fixes, failed = find_fixes(approaches, attacker, fixes_wanted(self.cfg), progress)
        return replace(self, fixes=fixes, failed_fixes=failed)

    def shown(self) -> list[Candidate]:
        """One of each family: the reference, those that findings name, and the rest by return."""
        ranking = self.ranking
        rest = sorted(ranking.candidates, key=ranking.total_return, reverse=True)
        named = self._named("loophole", "fragile", "warning")
        reference = [ranking.reference] if ranking.reference else []
        played = [candidate for candidate in ranking.rivals if candidate in ranking.candidates]
        return first_of_each_family([*reference, *named, *played, *rest])

    def _named(self, *severities: str) -> list[Candidate]:
        return [f.candidate for f in self.findings if f.candidate and f.severity in severities]
