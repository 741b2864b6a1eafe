"""Moves the costs' weights during a training, by what validation episodes show."""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from navsim.agents.evaluation import Evaluation
from navsim.agents.summary import base_of
from navsim.config.requirements import Requirement, requirements_in
from navsim.config.run_config import RunConfig
from navsim.env.environment import Environment
from navsim.runs.requirements.costs import Aim, Costs, MetricCost, definition_of
from navsim.runs.requirements.measuring import Standing
from navsim.storage.checkpoint import Checkpoint
from navsim.storage.folder import Row
from navsim.storage.migrations import chosen_learner_state

ROUNDS = 24  # of adaptation, in the whole budget
FIRST = 0.05  # the strength at which a cost starts
MOST = 2.0  # the greatest strength of a cost
RISE = 0.5  # the most that the logarithm of a weight rises in a round
FALL = 0.125  # the most that it falls
FULL_RISE = 0.25  # the shortfall that gets the whole rise, in deviations among episodes
ENOUGH = 2  # the margin at which a requirement holds, in the test's standard errors
AIM = 3  # the margin that the weights aim at. It is higher, since the policy lags
LEARNT = 0.5  # the success from which costs begin
SLACK = 0.05  # the success that costs may take
BACK_OFF = 0.7  # the factor on their weights, for each round in which they take more


@dataclass
class CostState:
    """A cost's weight is -strength × unit. At a strength of 1, one deviation costs a return."""

    strength: float = 0.0
    unit: float = 0.0
    aims: dict[str, tuple[float, float, float]] = field(default_factory=dict)  # by metric
    formula: str = ""
    best_margin: float | None = None  # of a policy that kept its success
    held_back: int = 0  # rounds in which it was lowered, since success had fallen


@dataclass
class AdaptationState:
    costs: dict[str, CostState] = field(default_factory=dict)
    rounds: int = 0
    best_success: float = 0.0
    chosen: dict[str, Any] = field(default_factory=dict)  # the best policy that kept its success
    is_done: bool = False  # every requirement holds with enough of a margin, so training may end


def cost_names(cfg: RunConfig) -> dict[str, Requirement]:
    """Return the requirements by the name of the term that each adds to the reward."""
    named: dict[str, Requirement] = {}
    for requirement in requirements_in(cfg.settings.require):
        name = f"cost_{requirement.metrics[0].rpartition('/')[2]}"
        while name in named or name in cfg.reward.terms:
            name += "_"
        named[name] = requirement
    return named


def margin_key(cost: str) -> str:
    """Return the key under which the margin of a cost's requirement is logged."""
    return f"margin/{cost.removeprefix('cost_')}"


class Adaptation:
    """Sets the weight of each requirement's cost, and chooses the policy that a run reports."""

    def __init__(self, cfg: RunConfig, env: Environment, saved: dict[str, Any]) -> None:
        self._cfg = cfg
        self._requirements = cost_names(cfg)
        parts = {
            name: {metric: _cost_of(metric, cfg, env) for metric in requirement.metrics}
            for name, requirement in self._requirements.items()
        }
        saved_costs = saved.get("costs", {})
        costs = {name: CostState(**saved_costs.get(name, {})) for name in self._requirements}
        self.state = replace(AdaptationState(**saved), costs=costs)
        self.costs = Costs(parts)
        self._apply()

    @property
    def learning_config(self) -> RunConfig:
        """Return the config with the whole budget, and a learner for a changing reward."""
        cfg = self._cfg
        settings = self._cfg.settings
        longer = cfg.replace(steps=settings.require_steps or settings.steps)
        return replace(longer, learner=cfg.learner.for_changing_reward())

    def is_due(self, progress: float) -> bool:
        return int(progress * ROUNDS) > self.state.rounds

    def adapt(self, policy: Checkpoint, validated: Evaluation, progress: float) -> Row:
        """Adapt the costs' weights, and return each requirement's margin for the log."""
        state = self.state
        success = validated.summary.success_rate
        standings = {
            name: Standing.of(requirement, validated)
            for name, requirement in self._requirements.items()
        }
        state.rounds = int(progress * ROUNDS)
        state.best_success = max(state.best_success, success)
        has_fallen = success < self._least_success(validated.summary.episodes)
        # Costs would keep a robot that cannot do the task yet from ever learning it.
        is_learnt = state.best_success >= LEARNT or (progress >= 0.25 and success > 0)
        return_size = sum(abs(term.weighted) for term in validated.summary.terms.values()) or 1.0
        known = {
            name: standing
            for name, standing in standings.items()
            if not math.isnan(standing.margin)
        }
        for name, standing in known.items():
            cost = state.costs[name]
            if "success_rate" in standing.metrics or (is_learnt and not has_fallen):
                self._follow(cost, standing, return_size)
            elif has_fallen and cost.strength:
                cost.strength *= BACK_OFF
                cost.held_back += 1
        self._apply()
        if is_learnt and not has_fallen:
            holds = all(map(self._holds, standings.values()))
            state.is_done = holds and self._may_end(progress)
            self._consider(policy, success, standings)
        return {margin_key(name): standing.margin for name, standing in known.items()}

    def final(self, last: Checkpoint) -> Checkpoint:
        """Return the last checkpoint with the chosen policy, and the learner's state for `init`."""
        chosen = self.state.chosen
        if not chosen:
            return last
        learner = chosen_learner_state(chosen, last.learner)
        return replace(last, policy_state=chosen["policy_state"], learner=learner)

    def row(self) -> Row:
        return {f"weight/{name}": weight for name, weight in self.costs.weights.items()}

    def state_dict(self) -> dict[str, Any]:
        costs = {name: asdict(cost) for name, cost in self.state.costs.items()}
        return {**vars(self.state), "costs": costs}

    def _consider(self, policy: Checkpoint, success: float, standings: dict[str, Standing]) -> None:
        """Choose the policy that meets most requirements, and then comes nearest on its worst."""
        state = self.state
        costs = self.state.costs
        margins = {
            name: np.nan_to_num(standing.margin, nan=-np.inf)
            for name, standing in standings.items()
        }
        for name, cost in costs.items():
            margin = standings[name].margin
            if math.isfinite(margin):
                best = cost.best_margin
                cost.best_margin = margin if best is None else max(best, margin)
        scaled = [float(margins[name] * cost.unit) for name, cost in costs.items() if cost.unit]
        met = sum(standing.requirement.holds(standing.means) for standing in standings.values())
        rank = [met, min(scaled, default=0.0)]
        chosen = state.chosen
        is_outdone = not chosen or chosen["success"] < self._least_success(chosen["episodes"])
        if state.is_done or is_outdone or rank >= chosen["rank"]:
            episodes = next(iter(standings.values())).episodes
            state.chosen = {
                "steps": policy.steps,
                "policy_state": policy.policy_state,
                "learner": policy.learner,
                "rank": rank,
                "success": success,
                "episodes": episodes,
            }

    def _follow(self, cost: CostState, standing: Standing, return_size: float) -> None:
        """Raise the weight while the margin is short of the aim, and lower it slowly beyond."""
        shortfall = AIM * self._test_error(standing) - standing.margin
        deviation = max(standing.error * math.sqrt(standing.episodes), abs(shortfall), 1e-12)
        cost.aims = {
            metric: (slope, standing.means[metric], standing.means[metric] + shortfall / slope)
            for metric, slope in standing.slopes().items()
            if slope
        }
        if cost.strength:
            change = min(max(RISE * shortfall / (FULL_RISE * deviation), -FALL), RISE)
            cost.strength = min(cost.strength * math.exp(change), MOST)
        elif shortfall > 0:
            cost.strength = FIRST
            cost.unit = return_size / deviation

    def _may_end(self, progress: float) -> bool:
        """Return whether training may end.

        That is only after the usual budget, by which schedules and curricula are meant to be done.
        """
        limit = self._cfg.settings.require_steps
        usual = self._cfg.last_step
        return bool(limit and progress * limit >= usual)

    def _holds(self, standing: Standing) -> bool:
        return standing.margin >= ENOUGH * self._test_error(standing)

    def _test_error(self, standing: Standing) -> float:
        """Return the standard error that the margin will have on the test's episodes."""
        return standing.error * math.sqrt(standing.episodes / self._cfg.settings.eval.episodes)

    def _least_success(self, episodes: int) -> float:
        """Return the success rate below which a policy has lost its success.

        That is a little under the best so far, or under what the user requires if that is less.
        """
        wanted = self.state.best_success
        for requirement in self._requirements.values():
            if requirement.metrics == ["success_rate"]:
                bound = requirement.bound or {}
                wanted = min(wanted, bound.get("low", 1))
        return wanted - max(SLACK, 2 * math.sqrt(wanted * (1 - wanted) / episodes))

    def _apply(self) -> None:
        """Give the current weights and aims to the costs that the environment adds."""
        for name, cost in self.state.costs.items():
            self.costs.weights[name] = 0.0 - cost.strength * cost.unit
            self.costs.aim(name, {metric: Aim(*aim) for metric, aim in cost.aims.items()})
            if cost.aims:
                cost.formula = self.costs.formula(name)


def _cost_of(metric: str, cfg: RunConfig, env: Environment) -> MetricCost:
    base = metric if metric in cfg.settings.metrics else base_of(metric)
    return MetricCost(definition_of(base, cfg, env), env.num_envs)
