"""Plays a task's behaviours once, and ranks them under any reward."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from navsim.audit.exact import best_plans
from navsim.audit.graph import explore
from navsim.audit.plays import Play, free_behaviours, play_all
from navsim.audit.verdict import Standings
from navsim.config.recipe import Recipe
from navsim.env.environment import Environment
from navsim.env.seeds import SEEDS
from navsim.env.task import Behaviour, Setup
from navsim.reward.manager import RewardManager


class Referee:
    def __init__(self, recipe: Recipe, searched: Mapping[str, Behaviour]) -> None:
        self._task, self._gamma = recipe.task, recipe.config.gamma
        self._setup = Setup(recipe.audit_sim, 1, "validation")
        self._seeds = SEEDS["validation"][: 1 if self._task.finite else recipe.config.audit.starts]
        scripts = self._task.behaviours(self._setup) if recipe.config.audit.scripts else {}
        self._behaviours = {**free_behaviours(self._task.actions()), **scripts, **searched}
        self._played: dict[str, list[Play]] = {}

    def standings(self, recipe: Recipe) -> Standings:
        manager = recipe.manager(recipe.last_step)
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
        plays = self._play(manager, {name: plan.behaviour for name, plan in plans.items()})
        if all(plans[play.name].foresees(play.episodes[0]) for play in plays):
            plays = [
                replace(p, earnings=plans[p.name].earnings[None], is_exact=True) for p in plays
            ]
        # An optimum that never succeeds is the exploit over again.
        return [play for play in plays if play.name != "optimum" or play.successes.all()]

    def _play(self, manager: RewardManager, behaviours: Mapping[str, Behaviour]) -> list[Play]:
        # In PyBullet each environment is costly, so there the behaviours take turns.
        names = list(behaviours)
        turns = [names] if self._setup.sim == "fast" else [[name] for name in names]
        with self._env(manager, len(turns[0]) * len(self._seeds)) as env:
            casts = ({name: behaviours[name] for name in turn} for turn in turns)
            return [play for cast in casts for play in play_all(env, cast, self._seeds)]

    def _env(self, manager: RewardManager, count: int) -> Environment:
        return Environment(self._task, manager, replace(self._setup, num_envs=count), self._gamma)
