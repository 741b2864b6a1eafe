"""An audit's result: audit.json's content, the replays and the mends."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from navsim.audits.attack import Attacker
from navsim.audits.candidates import Trial
from navsim.audits.findings import Finding
from navsim.audits.fixes import find_mends, mends_wanted
from navsim.audits.forecast import Forecast
from navsim.audits.proposals import Proposer
from navsim.audits.ranking import Ranking, first_of_each_family
from navsim.common.log import Advance
from navsim.config.run_config import Recipe
from navsim.runs.replays import Replay


@dataclass(frozen=True)
class Audit:
    recipe: Recipe
    ranking: Ranking
    findings: list[Finding]
    forecast: Forecast | None = None

    def to_dict(self) -> dict[str, Any]:
        ranking, config = self.ranking, self.recipe.config
        played = {trial.name: trial for trial in ranking.trials}
        return {
            "verdict": ranking.verdict,
            "task": self.recipe.task_name,
            "sim": self.recipe.audit_sim,
            "gamma": config.gamma,
            "starts": len(ranking.starts),
            "solved_starts": int(ranking.starts.sum()) if ranking.yardstick else 0,
            "exact": ranking.is_exact,
            "searched": any(trial.role == "search_shy" for trial in ranking.trials),
            "yardstick": ranking.yardstick.family if ranking.yardstick else None,
            "weights": dict(ranking.weights),
            "forecast": self.forecast and asdict(self.forecast),
            "findings": [_finding_dict(finding) for finding in self.findings],
            "behaviours": {
                trial.family: {
                    "description": trial.description,
                    "discounted_return": ranking.total_return(trial),
                    "success_rate": float(played.get(trial.name, trial).successes.mean()),
                    "terms": ranking.term_returns(trial),
                    "raw": ranking.raw(trial),
                    "is_rival": ranking.success_rate(trial) < 0.5 or trial in ranking.rivals,
                }
                for trial in sorted(self._shown(), key=ranking.total_return, reverse=True)
            },
        }

    def replays(self) -> dict[str, Replay]:
        """The yardstick, then the rivals, from a start that is typical of the first of them."""
        ranking, trials = self.ranking, self._shown()
        rival, weights = trials[min(1, len(trials) - 1)], list(ranking.weights.values())
        leads = (rival.raw_returns - trials[0].raw_returns) @ weights
        fit = np.flatnonzero(ranking.starts & ~rival.successes)
        start = fit[np.argsort(leads[fit])[len(fit) // 2]] if len(fit) else ranking.starts.argmax()
        return {t.family: Replay.of(self.recipe.task, t.episodes[start]) for t in trials}

    def with_mends(
        self, attacker: Attacker, progress: Callable[[], AbstractContextManager[Advance]]
    ) -> Self:
        """A mend closes every finding, and stands with the first."""
        if not (rivals := self._named("loophole", "fragile")):
            return self
        approaches = Proposer(self.recipe, self.ranking, rivals).approaches()
        mends, notes = find_mends(approaches, attacker, mends_wanted(self.recipe.task), progress)
        first, *rest = self.findings
        return replace(self, findings=[replace(first, mends=mends), *rest, *notes])

    def _named(self, *severities: str) -> list[Trial]:
        trials = {trial.name: trial for trial in [*self.ranking.trials, *self.ranking.rivals]}
        return [
            trials[f.behaviour] for f in self.findings if f.behaviour and f.severity in severities
        ]

    def _shown(self) -> list[Trial]:
        """One of each family: the yardstick, those that findings name, and then the best paid."""
        ranking = self.ranking
        rest = sorted(ranking.trials, key=ranking.total_return, reverse=True)
        named = self._named("loophole", "fragile", "warning")
        honest = [ranking.yardstick] if ranking.yardstick else []
        played = [trial for trial in ranking.rivals if trial in ranking.trials]
        return first_of_each_family([*honest, *named, *played, *rest])


def _finding_dict(finding: Finding) -> dict[str, Any]:
    family = finding.behaviour and finding.behaviour.partition("/")[0]
    return {**asdict(finding), "behaviour": family}
