"""Plays each behaviour once, and ranks them all under any reward."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from navsim.audits.candidates import Role, Trial, free_behaviours, run_trials
from navsim.audits.exact import best_plans, explore
from navsim.audits.ranking import Ranking
from navsim.config.run_config import Recipe
from navsim.env.environment import Rollout
from navsim.env.types import SEEDS, Behaviour, Setup
from navsim.reward.config import RewardTable
from navsim.runs.build import fixed_rollout

STARTS, QUICK_STARTS = 32, 16
OWN_NAMES = r"idle|random|run|audit\.solve|learner_\d+|search_(eager|shy|roaming)"


class TrialRunner:
    def __init__(self, recipe: Recipe, quick: bool) -> None:
        # Scripts steer by the truth, and would fail under a delay that a learner could master.
        self._recipe, task = recipe.undisturbed().replace(workers=1, metrics={}), recipe.task
        self._setup, settings = Setup(recipe.audit_sim, 1, "validation"), recipe.config.audit
        starts = settings.starts or (QUICK_STARTS if quick else STARTS)
        self._seeds = SEEDS["validation"][: 1 if task.finite else starts]
        scripts = task.behaviours(self._setup) if settings.scripts else {}
        self.behaviours: dict[str, Behaviour] = {}
        self.roles: dict[str, Role] = {}
        for name, behaviour in free_behaviours(task.actions()).items():
            self.add(name, behaviour, "free")
        taken = f"{OWN_NAMES}|optimum|exploit" if task.finite else OWN_NAMES
        for name, script in scripts.items():
            shown = f"script_{name}" if re.fullmatch(taken, name.partition("/")[0]) else name
            self.add(shown, script, "solve" if name == "solve" else "script")
        self.last_step = recipe.last_step  # for schedules. Q-learning may stop sooner
        self._trials: dict[str, dict[str, Trial]] = defaultdict(dict)

    def add(self, name: str, behaviour: Behaviour, role: Role) -> None:
        self.behaviours[name], self.roles[name] = behaviour, role

    def ranking(self, reward: RewardTable) -> Ranking:
        recipe = self._recipe.with_reward(reward)
        weights = {name: e.weight_at(self.last_step) for name, e in reward.entries.items()}
        # A behaviour does not look at the reward, so new weights need no new trial.
        terms = repr([reward.scale_by_dt, *((n, e.definition) for n, e in reward.entries.items())])
        played = self._trials[terms]
        if new := {name: b for name, b in self.behaviours.items() if name not in played}:
            played |= {t.name: replace(t, role=self.roles[t.name]) for t in self._run(recipe, new)}
        plans = self._plan(recipe, list(weights.values())) if recipe.task.finite else []
        others = [t for t in played.values() if t.name not in {plan.name for plan in plans}]
        return Ranking([*plans, *others], weights, not recipe.rules.change_outcomes)

    def _plan(self, recipe: Recipe, weights: list[float]) -> list[Trial]:
        task = recipe.task
        graph = explore(lambda n: self._rollout(recipe, n), np.array(task.actions().choices))
        plans = best_plans(graph, np.array(weights), recipe.config.gamma, task.max_steps)
        trials = self._run(recipe, {name: plan.behaviour for name, plan in plans.items()})
        trials = [replace(trial, role=plans[trial.name].role) for trial in trials]
        if all(plans[trial.name].foresees(trial.episodes[0]) for trial in trials):
            trials = [
                replace(t, raw_returns=plans[t.name].raw_returns[None], is_exact=True)
                for t in trials
            ]
        # An optimum that never succeeds is the exploit over again.
        return [trial for trial in trials if trial.role != "optimum" or trial.successes.all()]

    def _run(self, recipe: Recipe, behaviours: Mapping[str, Behaviour]) -> list[Trial]:
        # In PyBullet each environment is costly, so there the behaviours take turns.
        together = self._setup.sim == "fast"
        batches = [behaviours] if together else [dict([pair]) for pair in behaviours.items()]
        count = len(batches[0]) * len(self._seeds)
        if recipe.task.is_external:
            count = min(count, recipe.config.eval.num_envs or recipe.config.num_envs)
        with self._rollout(recipe, count) as rollout:
            return [t for batch in batches for t in run_trials(rollout, batch, self._seeds)]

    def _rollout(self, recipe: Recipe, count: int) -> Rollout:
        return fixed_rollout(recipe, replace(self._setup, num_envs=count), self.last_step)
