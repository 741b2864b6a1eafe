"""Runs an audit: plays the behaviours, judges them, and looks for mends."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

import numpy as np

from navsim.audit.cautions import cautions
from navsim.audit.findings import Finding, rival_findings
from navsim.audit.mends import with_mends
from navsim.audit.referee import Referee
from navsim.audit.search import search_overrides, searched_behaviours
from navsim.audit.verdict import Standings, one_a_family
from navsim.config.recipe import Recipe
from navsim.learn.training import one_thread
from navsim.records.replays import Replay

Vary = Callable[[Sequence[str]], Recipe]  # the audited recipe, with further overrides


@dataclass(frozen=True)
class Audit:
    recipe: Recipe
    standings: Standings
    findings: list[Finding]

    def to_dict(self) -> dict[str, Any]:
        standings, config = self.standings, self.recipe.config
        shown = one_a_family(sorted(standings.plays, key=standings.worth, reverse=True))
        return {
            "verdict": standings.verdict,
            "task": config.task["name"],
            "sim": self.recipe.audit_sim,
            "gamma": config.gamma,
            "starts": len(standings.starts),
            "solved_starts": int(standings.starts.sum()) if standings.yardstick else 0,
            "exact": any(play.is_exact for play in standings.plays),
            "searched": any(play.name == "search_shy" for play in shown),
            "yardstick": standings.yardstick.family if standings.yardstick else None,
            "weights": dict(standings.weights),
            "findings": [_finding_dict(finding) for finding in self.findings],
            "behaviours": {
                play.family: {
                    "description": play.description,
                    "discounted_return": standings.worth(play),
                    "success_rate": float(play.successes.mean()),
                    "terms": standings.paid(play),
                }
                for play in shown
            },
        }

    def replays(self) -> dict[str, Replay]:
        """The yardstick, then the rivals, from the start where the first of them does best."""
        standings = self.standings
        named = [
            play for f in self.findings for play in standings.plays if play.name == f.behaviour
        ]
        honest = [standings.yardstick] if standings.yardstick else []
        plays = one_a_family([*honest, *named, *standings.rivals])
        rival, weights = plays[min(1, len(plays) - 1)], list(standings.weights.values())
        lead = (rival.earnings - plays[0].earnings) @ weights
        start = int(np.where(standings.starts, lead, -np.inf).argmax())
        return {play.family: Replay.of(self.recipe.task, play.episodes[start]) for play in plays}


def _finding_dict(finding: Finding) -> dict[str, Any]:
    family = finding.behaviour and finding.behaviour.partition("/")[0]
    return {**asdict(finding), "behaviour": family}


def quick_audit(recipe: Recipe) -> Audit:
    """The scripts alone, with no search and no mends."""
    with one_thread(), warnings.catch_warnings(action="ignore"):
        standings = Referee(recipe, {}).standings(recipe)
    return Audit(recipe, standings, rival_findings(standings))


def full_audit(recipe: Recipe, vary: Vary) -> Audit:
    with one_thread():
        searches = recipe.config.audit.search
        searched = searched_behaviours(vary(search_overrides(recipe))) if searches else {}
        referee = Referee(recipe, searched)
        standings = referee.standings(recipe)
        reaudit = cache(lambda overrides: referee.standings(vary(overrides)))
        findings = with_mends(standings, recipe, reaudit)
        return Audit(
            recipe,
            standings,
            findings + cautions(recipe, recipe.manager(recipe.last_step), standings),
        )
