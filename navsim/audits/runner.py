"""Plays a task's behaviours once, and ranks them under any reward."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from navsim.audits.exact import best_plans
from navsim.audits.graph import explore
from navsim.audits.ranking import Ranking
from navsim.audits.trials import Trial, free_behaviours, run_trials
from navsim.build import fixed_rollout
from navsim.config.recipe import Recipe
from navsim.env.seeds import SEEDS
from navsim.env.types import Behaviour, Setup
from navsim.rollout.rollout import Rollout


class TrialRunner:
    def __init__(self, recipe: Recipe, searched: Mapping[str, Behaviour]) -> None:
        self._task, self._setup = recipe.task, Setup(recipe.audit_sim, 1, "validation")
        self._seeds = SEEDS["validation"][: 1 if self._task.finite else recipe.config.audit.starts]
        scripts = self._task.behaviours(self._setup) if recipe.config.audit.scripts else {}
        self._behaviours = {**free_behaviours(self._task.actions()), **scripts, **searched}
        self._trials: dict[str, list[Trial]] = {}

    def ranking(self, recipe: Recipe) -> Ranking:
        entries = recipe.reward.entries
        weights = {name: entry.weight_at(recipe.last_step) for name, entry in entries.items()}
        # A behaviour does not look at the reward, so new weights need no new trial.
        terms = repr([(name, entry.definition) for name, entry in entries.items()])
        if terms not in self._trials:
            self._trials[terms] = self._run(recipe, self._behaviours)
        plans = self._plan(recipe, list(weights.values())) if self._task.finite else []
        scripted = [t for t in self._trials[terms] if t.name not in {plan.name for plan in plans}]
        return Ranking([*plans, *scripted], weights, not recipe.rules.change_outcomes)

    def _plan(self, recipe: Recipe, weights: list[float]) -> list[Trial]:
        graph = explore(lambda n: self._rollout(recipe, n), np.array(self._task.actions().choices))
        plans = best_plans(graph, np.array(weights), recipe.config.gamma, self._task.max_steps)
        trials = self._run(recipe, {name: plan.behaviour for name, plan in plans.items()})
        if all(plans[trial.name].foresees(trial.episodes[0]) for trial in trials):
            trials = [
                replace(t, raw_returns=plans[t.name].raw_returns[None], is_exact=True)
                for t in trials
            ]
        # An optimum that never succeeds is the exploit over again.
        return [trial for trial in trials if trial.name != "optimum" or trial.successes.all()]

    def _run(self, recipe: Recipe, behaviours: Mapping[str, Behaviour]) -> list[Trial]:
        # In PyBullet each environment is costly, so there the behaviours take turns.
        together = self._setup.sim == "fast"
        batches = [behaviours] if together else [dict([pair]) for pair in behaviours.items()]
        with self._rollout(recipe, len(batches[0]) * len(self._seeds)) as rollout:
            return [t for batch in batches for t in run_trials(rollout, batch, self._seeds)]

    def _rollout(self, recipe: Recipe, count: int) -> Rollout:
        setup = replace(self._setup, num_envs=count)
        return fixed_rollout(recipe.undisturbed().replace(workers=1), setup, recipe.last_step)
