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
OWN_NAMES = r"idle|random|run|audit\.solve|learner_\d+|search_(eager|shy|roaming)"


class CandidateRunner:
    def __init__(self, cfg: RunConfig, quick: bool) -> None:
        # Scripts steer by the truth, and would fail under a delay that a learner could master.
        self._cfg, task = cfg.for_inspection(), cfg.task
        self._setup = Setup(cfg.audit_sim, 1, "validation")
        settings = cfg.settings.audit
        starts = settings.starts or (QUICK_STARTS if quick else STARTS)
        self._seeds = SEEDS["validation"][: 1 if task.finite else starts]
        scripts = task.behaviours(self._setup) if settings.scripts else {}
        self.entrants: dict[str, Entrant] = {}
        for name, behaviour in free_behaviours(task.actions()).items():
            self.entrants[name] = Entrant.scripted(behaviour, "free")
        taken = f"{OWN_NAMES}|optimum|exploit" if task.finite else OWN_NAMES
        for name, script in scripts.items():
            shown = f"script_{name}" if re.fullmatch(taken, name.partition("/")[0]) else name
            self.entrants[shown] = Entrant.scripted(
                script, "solve" if name.partition("/")[0] == "solve" else "script"
            )
        self.last_step = cfg.last_step  # for schedules. Q-learning may stop sooner
        self._candidates: dict[str, dict[str, Candidate]] = defaultdict(dict)

    def ranking(self, reward: RewardConfig) -> Ranking:
        cfg = self._cfg.with_reward(reward)
        weights = {name: e.weight_at(self.last_step) for name, e in reward.entries.items()}
        # A behaviour does not look at the reward, so new weights need no new episodes.
        terms = repr([reward.scale_by_dt, *((n, e.definition) for n, e in reward.entries.items())])
        played = self._candidates[terms]
        new = {name: e for name, e in self.entrants.items() if name not in played}
        if new:
            played |= {t.name: t for t in self._run(cfg, new)}
        plans = self._plan(cfg, list(weights.values())) if cfg.task.finite else []
        others = [t for t in played.values() if t.name not in {plan.name for plan in plans}]
        return Ranking([*plans, *others], weights, not cfg.rules.change_outcomes)

    def _plan(self, cfg: RunConfig, weights: list[float]) -> list[Candidate]:
        task = cfg.task
        graph = explore(lambda n: self._env(cfg, n), np.array(task.actions().choices))
        plans = best_plans(graph, np.array(weights), cfg.settings.gamma, task.max_steps)
        candidates = self._run(
            cfg, {n: Entrant.scripted(p.behaviour, p.role) for n, p in plans.items()}
        )
        if all(plans[candidate.name].foresees(candidate.episodes[0]) for candidate in candidates):
            candidates = [
                replace(t, raw_returns=plans[t.name].raw_returns[None], is_exact=True)
                for t in candidates
            ]
        # An optimum that never succeeds is the exploit over again.
        return [
            candidate
            for candidate in candidates
            if candidate.role != "optimum" or candidate.successes.all()
        ]

    def _run(self, cfg: RunConfig, entrants: Mapping[str, Entrant]) -> list[Candidate]:
        simulator = cfg.task.simulator_spec(self._setup.sim)
        # Elsewhere each environment is costly, so the behaviours take turns.
        batches = [entrants] if simulator.is_vectorised else [{n: e} for n, e in entrants.items()]
        count = len(batches[0]) * len(self._seeds)
        if simulator.has_costly_instances:
            count = min(count, cfg.settings.eval.num_envs or cfg.settings.num_envs)
        with self._env(cfg, count) as env:
            return [c for batch in batches for c in play_candidates(env, batch, self._seeds)]

    def _env(self, cfg: RunConfig, count: int) -> Environment:
        return evaluation_env(cfg, replace(self._setup, num_envs=count), self.last_step)
