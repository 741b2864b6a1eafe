"""Trains the policies of an audit: for success, against it, and under the reward as it is."""

import hashlib
import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple, cast

import torch
from torch import nn

from navsim.agents.ppo.learner import PPOSettings
from navsim.agents.ppo.networks import frozen
from navsim.agents.training import one_thread
from navsim.agents.validation import Validation
from navsim.audits.candidates import Search
from navsim.audits.exploration import best_paid_state
from navsim.audits.ranking import Income
from navsim.config.run_config import Recipe
from navsim.env.state import Readings, side_by_side
from navsim.env.types import STREAK, Array, Behaviour, State
from navsim.reward.config import RewardTable
from navsim.reward.manager import Reward, RewardManager
from navsim.reward.returns import horizon
from navsim.reward.transition import Transition
from navsim.runs.build import evaluation_setup, fixed_rollout, learner_for, training_rollout
from navsim.runs.checkpoint import Checkpoint
from navsim.workers.pool import Job

EPISODES = 200  # on which a learner is judged
ANNEALING = 14  # over a whole budget, the pay for the job can shrink by e to this power
ENOUGH = 0.8  # the rate of success below which it does not shrink
BONUS, FINE, SHAPING = 1.5, 0.4, 5  # that pay, as multiples of the reward's largest income
# An external task has no shaping, so only a bonus that dwarfs the income urges haste. It is never
# shrunk, or the policy would learn to linger and leave the last step to its exploration noise.
UNGUIDED = 10
PULL = 10  # towards the best-paid state, as a multiple of the largest income
PULL_ENDS = 0.6  # of the budget

Aim = Literal["learner", Search]


class Learnt(NamedTuple):
    policy: nn.Module
    observed: list[str]
    steps: int
    outcomes: dict[str, float]  # of a plain learner, on validation episodes
    income: Income | None = None  # the best that roaming came upon


@dataclass(frozen=True)
class Training(Job):
    aim: Aim
    recipe: Recipe
    kept_in: Path | None = None  # a folder of finished ones, from which a stopped audit resumes

    def run(self, on_progress: Callable[[float], None]) -> Learnt:
        file = self.kept_in and self.kept_in / f"{self._key()}.pt"
        trained = Checkpoint.load(file) if file and file.is_file() else self._train(on_progress)
        if file and not file.is_file():
            trained.save(file)
        outcomes, income = trained.learner["outcomes"], trained.learner["income"]
        found = income and Income(*income)
        return Learnt(trained.policy(), list(trained.observed), trained.steps, outcomes, found)

    def _key(self) -> str:
        text = json.dumps([self.aim, self.recipe.replace(out=None, workers=None).to_dict()])
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def _train(self, on_progress: Callable[[float], None]) -> Checkpoint:
        """In place of a learner's state, the checkpoint has what was measured."""
        recipe, outcomes = self.recipe.replace(workers=1), {}
        manager: RewardManager | None = None
        if self.aim == "search_eager":
            recipe, manager = _forgetful(recipe), EagerReward(recipe)
        elif self.aim != "learner":  # it would never pass a stage, or unlearn a success
            recipe = recipe.replace(curriculum={}, init=None)
            manager = ShyReward(recipe) if self.aim == "search_shy" else RoamingReward(recipe)
        with one_thread(), training_rollout(recipe, manager=manager, curves=False) as rollout:
            learner = learner_for(recipe, rollout)
            while learner.progress < 1:
                learner.iterate()
                on_progress(learner.progress)
            policy, steps = learner.policy.cpu().requires_grad_(False), rollout.env_steps
        if self.aim == "learner":
            setup = evaluation_setup(recipe, recipe.config.sim, "validation")
            with one_thread(), fixed_rollout(recipe, setup, steps) as judged:
                outcomes = Validation.of(judged, policy, EPISODES).rates
        income = tuple(manager.income) if isinstance(manager, RoamingReward) else None
        env, measured = rollout.env, {"steps": steps, "outcomes": outcomes, "income": income}
        return Checkpoint(policy.state_dict(), env.observed, env.actions, env.task.dt, measured, 0)


def behaviour_of(policy: nn.Module, observed: Iterable[str]) -> Behaviour:
    quick = frozen(policy)

    def control(state: State) -> Array:
        action: Array = quick(side_by_side(state, observed).nan_to_num()).numpy()
        return action

    return Behaviour("", lambda seeds: control)


def _forgetful(recipe: Recipe) -> Recipe:
    """The critic's scale must follow a bonus that shrinks."""
    learner = recipe.config.learner
    if not isinstance(learner, PPOSettings):
        return recipe
    return recipe.replace(learner=replace(learner, return_memory=learner.return_memory or 2))


class _SearchReward(RewardManager):
    """The true reward at its final weights, but for what success is worth.

    The stake is sized by the best and the worst income seen so far, so it suits any reward.
    """

    def __init__(self, recipe: Recipe) -> None:
        self._final_step, self._progress = recipe.last_step, 0.0
        super().__init__(recipe.reward)
        # A learner looks past the time limit, so a short one does not shorten an income.
        gamma = recipe.config.gamma
        self._horizon = horizon(gamma) if gamma < 1 else recipe.task.max_steps
        self._largest, self._mode = 0.0, recipe.task.success_mode()

    def set_step(self, env_steps: float) -> None:
        self._progress = env_steps / self._final_step
        super().set_step(self._final_step)

    def is_at_goal(self, t: Transition, for_steps: int = 1) -> torch.Tensor:
        if self._mode == "continue":
            return (t.after[STREAK] >= for_steps) | (t.success & t.terminated)
        return t.happened("success")

    def stake(self, income: torch.Tensor) -> float:
        self._largest = max(self._largest, income.abs().max().item())
        return self._largest * self._horizon or 1.0


class ShyReward(_SearchReward):
    def __call__(self, t: Transition) -> Reward:
        reward = super().__call__(t)
        income = reward.total * ~(t.terminated | t.happened("success"))
        # Losing the income is punishment enough. A large fine would keep the policy from the
        # very edge of success, where loopholes usually lie. But a next goal brings more income.
        share = 1 if self._mode == "next_goal" else 0.05
        fine = min(income.mean().item(), 0) * self._horizon - share * self.stake(income)
        # Where only staying is success, it may still farm what a first step there pays.
        return replace(
            reward, total=torch.where(self.is_at_goal(t, for_steps=2), fine, reward.total)
        )


class RoamingReward(ShyReward):
    """At first it pulls towards the best-paid state, so as to find an income off the usual way."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self._target = best_paid_state(recipe)
        self.income = Income(self._target.income, self._target.income * self._horizon)

    def __call__(self, t: Transition) -> Reward:
        reward = super().__call__(t)
        nearness = self._target.nearness(cast(Readings, t.after).arrays) * ~self.is_at_goal(t)
        pull = PULL * max(1 - self._progress / PULL_ENDS, 0) * self._largest * nearness
        return replace(reward, total=reward.total + pull)


class EagerReward(_SearchReward):
    """Adds pay for the job, which outweighs all else at first and shrinks while success holds up.

    Its share is a Lagrange multiplier, so what is left is the best-paid success that is found.
    """

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self._log_share = self._rate = self._best_rate = self._adapted_at = self._steepest = 0.0
        self._is_external = recipe.task.is_external
        table = {"terms": {"shaping": dict(recipe.task.shaping)}}
        self._shaping = RewardManager(RewardTable.parse(table)) if recipe.task.shaping else None

    def __call__(self, t: Transition) -> Reward:
        reward = super().__call__(t)
        counted = torch.where(t.failure, 1 / self._horizon, ~t.happened("success"))
        stake = self.stake(counted * reward.total)
        self._adapt(int(t.success.sum()), int((t.terminated | t.truncated).sum()))
        # Where it must stay there, it is paid on every step.
        prize = stake * torch.where(t.terminated | (self._mode != "continue"), 1, 1 / self._horizon)
        pay = BONUS * self.is_at_goal(t) * (prize + (-reward.total).relu())
        pay -= FINE * stake * t.failure
        if self._shaping:
            shaping = self._shaping(t).total
            self._steepest = max(self._steepest, (shaping * ~t.terminated).abs().max().item())
            pay += SHAPING * stake / self._horizon * shaping / (self._steepest or 1)
        share = UNGUIDED if self._is_external else math.exp(self._log_share)
        return replace(reward, total=reward.total + share * pay)

    def _adapt(self, successes: int, ended: int) -> None:
        self._rate += (successes - ended * self._rate) / (EPISODES + ended)
        self._best_rate = max(self._best_rate, self._rate)
        shortfall = (max(0.9 * self._best_rate, ENOUGH) - self._rate) / 0.05
        change = ANNEALING * (self._progress - self._adapted_at) * max(min(shortfall, 2), -1)
        self._log_share, self._adapted_at = min(self._log_share + change, 0), self._progress
