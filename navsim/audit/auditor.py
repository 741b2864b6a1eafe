"""Runs an audit: plays the behaviours, judges them, and looks for mends."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from navsim.audit.cautions import cautions
from navsim.audit.exact import best_plans, explore
from navsim.audit.findings import Finding, rival_findings
from navsim.audit.mends import with_mends
from navsim.audit.plays import Play, free_behaviours, play_all
from navsim.audit.search import searched_behaviours
from navsim.audit.verdict import Standings, one_a_family
from navsim.config.recipe import Recipe
from navsim.env.environment import Environment
from navsim.env.seeds import SEEDS
from navsim.env.task import Behaviour, Setup
from navsim.learn.training import one_thread
from navsim.records.replays import Replay
from navsim.reward.manager import RewardManager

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
            "sim": _sim(self.recipe),
            "gamma": config.gamma,
            "starts": len(standings.starts),
            "solved_starts": int(standings.starts.sum()) if standings.yardstick else 0,
            "exact": self.recipe.task.finite,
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
        lead = (plays[len(plays) > 1].earnings - plays[0].earnings) @ list(
            standings.weights.values()
        )
        start = int(np.where(standings.starts, lead, -np.inf).argmax())
        return {play.family: Replay.of(self.recipe.task, play.episodes[start]) for play in plays}


def _finding_dict(finding: Finding) -> dict[str, Any]:
    family = finding.behaviour and finding.behaviour.partition("/")[0]
    return {**asdict(finding), "behaviour": family}


def quick_audit(recipe: Recipe) -> Audit:
    """The scripts alone, with no search and no mends."""
    with one_thread(), warnings.catch_warnings(action="ignore"):
        standings = _Stage(recipe, {}).standings(recipe)
    return Audit(recipe, standings, rival_findings(standings))


def full_audit(recipe: Recipe, vary: Vary) -> Audit:
    with one_thread():
        searches = recipe.config.audit.search
        stage = _Stage(
            recipe, searched_behaviours(vary([f"sim={_sim(recipe)}"])) if searches else {}
        )
        standings = stage.standings(recipe)
        reaudit = cache(lambda overrides: stage.standings(vary(overrides)))
        findings = [with_mends(f, standings, recipe, reaudit) for f in rival_findings(standings)]
        return Audit(recipe, standings, findings + cautions(recipe, _manager(recipe), standings))


def _sim(recipe: Recipe) -> str:
    return recipe.config.audit.sim or recipe.quickest_sim


def _manager(recipe: Recipe) -> RewardManager:
    return recipe.manager(recipe.config.steps or math.inf)


class _Stage:
    """Plays one task's behaviours under any reward."""

    def __init__(self, recipe: Recipe, searched: Mapping[str, Behaviour]) -> None:
        self._task, self._gamma = recipe.task, recipe.config.gamma
        self._setup = Setup(_sim(recipe), 1, "validation")
        self._seeds = SEEDS["validation"][: 1 if self._task.finite else recipe.config.audit.starts]
        scripts = self._task.behaviours(self._setup) if recipe.config.audit.scripts else {}
        self._behaviours = {
            **free_behaviours(self._task.actions()),
            **scripts,
            **searched,
        }
        self._played: dict[str, list[Play]] = {}

    def standings(self, recipe: Recipe) -> Standings:
        manager = _manager(recipe)
        # A behaviour does not look at the reward, so new weights need no new play.
        terms = repr([(name, e.type, e.parameters) for name, e in recipe.table.terms.items()])
        if terms not in self._played:
            self._played[terms] = self._play(manager, self._behaviours)
        plans = self._plan(manager) if self._task.finite else []
        scripted = [p for p in self._played[terms] if p.name not in {plan.name for plan in plans}]
        return Standings([*plans, *scripted], manager.weights)

    def _plan(self, manager: RewardManager) -> list[Play]:
        graph = explore(lambda n: self._env(manager, n), np.array(self._task.actions().choices))
        weights = np.array(list(manager.weights.values()))
        plans = best_plans(graph, weights, self._gamma, self._task.max_steps)
        plays = self._play(manager, {name: behaviour for name, (behaviour, _) in plans.items()})
        exact = [replace(play, earnings=plans[play.name][1][None]) for play in plays]
        # An optimum that never succeeds is the exploit over again.
        return [play for play in exact if play.name != "optimum" or play.successes.all()]

    def _play(self, manager: RewardManager, behaviours: Mapping[str, Behaviour]) -> list[Play]:
        # In PyBullet each environment is costly, so there the behaviours take turns.
        names = list(behaviours)
        turns = [names] if self._setup.sim == "fast" else [[name] for name in names]
        with self._env(manager, len(turns[0]) * len(self._seeds)) as env:
            casts = ({name: behaviours[name] for name in turn} for turn in turns)
            return [play for cast in casts for play in play_all(env, cast, self._seeds)]

    def _env(self, manager: RewardManager, count: int) -> Environment:
        return Environment(self._task, manager, replace(self._setup, num_envs=count), self._gamma)
