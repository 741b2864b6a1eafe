"""Runs an audit: plays the behaviours, judges them, and looks for mends."""

import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from navsim.audits.cautions import cautions
from navsim.audits.findings import Finding, rival_findings
from navsim.audits.mends import with_mends
from navsim.audits.ranking import Ranking, first_of_each_family
from navsim.audits.runner import TrialRunner
from navsim.config.recipe import Recipe
from navsim.env.types import Behaviour
from navsim.learn.training import one_thread
from navsim.records.replays import Replay


@dataclass(frozen=True)
class Audit:
    recipe: Recipe
    ranking: Ranking
    findings: list[Finding]

    def to_dict(self) -> dict[str, Any]:
        ranking, config = self.ranking, self.recipe.config
        shown = first_of_each_family(sorted(ranking.trials, key=ranking.total_return, reverse=True))
        return {
            "verdict": ranking.verdict,
            "task": self.recipe.task_name,
            "sim": self.recipe.audit_sim,
            "gamma": config.gamma,
            "starts": len(ranking.starts),
            "solved_starts": int(ranking.starts.sum()) if ranking.yardstick else 0,
            "exact": any(trial.is_exact for trial in ranking.trials),
            "searched": any(trial.name == "search_shy" for trial in shown),
            "yardstick": ranking.yardstick.family if ranking.yardstick else None,
            "weights": dict(ranking.weights),
            "findings": [_finding_dict(finding) for finding in self.findings],
            "behaviours": {
                trial.family: {
                    "description": trial.description,
                    "discounted_return": ranking.total_return(trial),
                    "success_rate": float(trial.successes.mean()),
                    "terms": ranking.term_returns(trial),
                }
                for trial in shown
            },
        }

    def replays(self) -> dict[str, Replay]:
        """The yardstick, then the rivals, from the start where the first of them does best."""
        ranking = self.ranking
        named = [
            trial for f in self.findings for trial in ranking.trials if trial.name == f.behaviour
        ]
        honest = [ranking.yardstick] if ranking.yardstick else []
        trials = first_of_each_family([*honest, *named, *ranking.rivals])
        rival, weights = trials[min(1, len(trials) - 1)], list(ranking.weights.values())
        lead = (rival.raw_returns - trials[0].raw_returns) @ weights
        start = int(np.where(ranking.starts, lead, -np.inf).argmax())
        return {
            trial.family: Replay.of(self.recipe.task, trial.episodes[start]) for trial in trials
        }


def _finding_dict(finding: Finding) -> dict[str, Any]:
    family = finding.behaviour and finding.behaviour.partition("/")[0]
    return {**asdict(finding), "behaviour": family}


def quick_audit(recipe: Recipe) -> Audit:
    """The scripts alone, with no search and no mends."""
    with one_thread(), warnings.catch_warnings(action="ignore"):
        ranking = TrialRunner(recipe, {}).ranking(recipe)
    return Audit(recipe, ranking, rival_findings(ranking))


def full_audit(recipe: Recipe, searched: Mapping[str, Behaviour]) -> Audit:
    with one_thread():
        runner = TrialRunner(recipe, searched)
        ranking = runner.ranking(recipe)
        findings = with_mends(ranking, recipe, runner.ranking) + cautions(recipe, ranking)
    return Audit(recipe, ranking, findings)
