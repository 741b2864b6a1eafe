"""Plays each behaviour once, and ranks them all under any reward."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from navsim.audits.candidates import Candidate, Entrant, free_behaviours, play_candidates
from navsim.audits.exact import best_plans, explore
from navsim.audits.ranking import Ranking
from navsim.config.run_config import RunConfig
from navsim.env.environment import Environment
from navsim.env.types import SEEDS, Setup
from navsim.reward.config import RewardConfig
from navsim.runs.build import evaluation_env

STARTS = 32
QUICK_STARTS = 16
RESERVED_NAMES = r"idle|random|run|audit\.solve|learner_\d+|search_(eager|shy|roaming)"


class CandidateRunner:
    """Plays the entrants on the validation episodes, and keeps the episodes for later rewards."""

    def __init__(self, cfg: RunConfig, quick: bool) -> None:
        # Scripts steer by the truth, and would fail under a delay that a learner could master.
        self._cfg = cfg.for_inspection()
        self._setup = Setup(cfg.audit_sim, 1, "validation")
        self._seeds = SEEDS["validation"][: _episode_count(cfg, quick)]
        self.entrants = _scripted_entrants(cfg, self._setup)
        self.last_step = cfg.last_step  # for schedules. Q-learning may stop sooner
        self._played: dict[str, dict[str, Candidate]] = defaultdict(dict)  # by terms, then name

    def ranking(self, reward: RewardConfig) -> Ranking:
        """Rank every behaviour under this reward, playing those that have not been played."""
        cfg = self._cfg.with_reward(reward)
        weights = {name: entry.weight_at(self.last_step) for name, entry in reward.entries.items()}
        # A behaviour does not look at the reward, so new weights need no new episodes.
        definitions = [(name, entry.definition) for name, entry in reward.entries.items()]
        played = self._played[repr([reward.scale_by_dt, *definitions])]
        unplayed = {name: entrant for name, entrant in self.entrants.items() if name not in played}
        if unplayed:
            for candidate in self._run(cfg, unplayed):
                played[candidate.name] = candidate
        plans = self._plan(cfg, list(weights.values())) if cfg.task.finite else []
        plan_names = {plan.name for plan in plans}
        others = [candidate for candidate in played.values() if candidate.name not in plan_names]
        return Ranking([*plans, *others], weights, scripts_fit=not cfg.rules.change_outcomes)

    def _plan(self, cfg: RunConfig, weights: list[float]) -> list[Candidate]:
        """Solve a finite task by value iteration, and play its optimal plans."""
        task = cfg.task
        graph = explore(lambda n: self._env(cfg, n), np.array(task.actions().choices))
        plans = best_plans(graph, np.array(weights), cfg.settings.gamma, task.max_steps)
        entrants = {
            name: Entrant.scripted(plan.behaviour, plan.role) for name, plan in plans.items()
        }
        candidates = self._run(cfg, entrants)
        if all(plans[candidate.name].foresees(candidate.episodes[0]) for candidate in candidates):
            candidates = [
                replace(
                    candidate, raw_returns=plans[candidate.name].raw_returns[None], is_exact=True
                )
                for candidate in candidates
            ]
        # An optimum that never succeeds is the exploit over again.
        return [
            candidate
            for candidate in candidates
            if candidate.role != "optimum" or candidate.successes.all()
        ]

    def _run(self, cfg: RunConfig, entrants: Mapping[str, Entrant]) -> list[Candidate]:
        simulator = cfg.task.simulator_spec(self._setup.sim)
        if simulator.is_vectorised:
            batches = [entrants]
        else:  # each environment is costly, so the behaviours take turns
            batches = [{name: entrant} for name, entrant in entrants.items()]
        count = len(batches[0]) * len(self._seeds)
        if simulator.has_costly_instances:
            count = min(count, cfg.settings.eval.num_envs or cfg.settings.num_envs)
        with self._env(cfg, count) as env:
            return [c for batch in batches for c in play_candidates(env, batch, self._seeds)]

    def _env(self, cfg: RunConfig, count: int) -> Environment:
        return evaluation_env(cfg, replace(self._setup, num_envs=count), self.last_step)


def _episode_count(cfg: RunConfig, quick: bool) -> int:
    if cfg.task.finite:
        return 1
    if cfg.settings.audit.starts:
        return cfg.settings.audit.starts
    return QUICK_STARTS if quick else STARTS


def _scripted_entrants(cfg: RunConfig, setup: Setup) -> dict[str, Entrant]:
    """Return the idle and random behaviours, and the task's scripts.

    A script is renamed if the audit uses its name for something else.
    """
    task = cfg.task
    scripts = task.behaviours(setup) if cfg.settings.audit.scripts else {}
    entrants = {
        name: Entrant.scripted(behaviour, "free")
        for name, behaviour in free_behaviours(task.actions()).items()
    }
    reserved = f"{RESERVED_NAMES}|optimum|exploit" if task.finite else RESERVED_NAMES
    for name, script in scripts.items():
        family = name.partition("/")[0]
        shown_name = f"script_{name}" if re.fullmatch(reserved, family) else name
        entrants[shown_name] = Entrant.scripted(script, "solve" if family == "solve" else "script")
    return entrants
