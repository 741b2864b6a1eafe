"""Lets the learner look for what no script foresaw."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import nn

from navsim.build import learner_for, training_rollout
from navsim.config.recipe import Recipe
from navsim.env.readings import side_by_side
from navsim.env.types import Array, Behaviour, State
from navsim.learn.training import one_thread, training_rows
from navsim.pool.batch import Job, run_jobs
from navsim.progress import Advance
from navsim.reward.manager import Reward, RewardManager
from navsim.reward.returns import horizon
from navsim.reward.transition import Transition


class SearchReward(RewardManager):
    """The true reward at its final weights, but for what success is worth.

    The stake is sized by the best and the worst income seen so far, so it suits any reward.
    """

    def __init__(self, recipe: Recipe, favours_success: bool) -> None:
        self._final_step = recipe.last_step
        super().__init__(recipe.reward)
        self._favours_success = favours_success
        self._horizon = min(horizon(recipe.config.gamma), recipe.task.max_steps)
        self._least = self._most = 0.0

    def set_step(self, env_steps: float) -> None:
        super().set_step(self._final_step)

    def __call__(self, t: Transition) -> Reward:
        reward = super().__call__(t)
        income = reward.total * ~t.terminated
        self._least = min(self._least, income.min().item())
        self._most = max(self._most, income.max().item())
        stake = max(self._most, -self._least) * self._horizon or 1.0
        # Losing the income is punishment enough. A large fine would keep the policy from the
        # very edge of success, where loopholes usually lie.
        fine = torch.full_like(income, min(income.mean().item(), 0) * self._horizon - 0.05 * stake)
        on_success = reward.total.abs() + 2 * stake if self._favours_success else fine
        return replace(reward, total=torch.where(t.success, on_success, reward.total))


@dataclass(frozen=True)
class _Search(Job):
    recipe: Recipe
    favours_success: bool

    def run(self, on_progress: Callable[[float], None]) -> tuple[nn.Module, list[str]]:
        """Returns the policy, and what it observes."""
        manager = SearchReward(self.recipe, self.favours_success)
        with one_thread(), training_rollout(self.recipe, manager=manager) as rollout:
            learner = learner_for(self.recipe, rollout)
            for _ in training_rows(rollout, learner):
                on_progress(learner.progress)
        return learner.policy.cpu().requires_grad_(False), list(rollout.env.observed)


def searched_behaviours(recipe: Recipe, advance: Advance) -> dict[str, Behaviour]:
    jobs = [_Search(recipe.undisturbed().replace(workers=1), favours) for favours in (True, False)]
    eager, shy = run_jobs(jobs, recipe.config.workers, advance)
    return {
        "search_eager": _behaviour("do the job, as a policy paid well for it does", *eager),
        "search_shy": _behaviour("avoid success, as a policy punished for it learnt to", *shy),
    }


def _behaviour(description: str, policy: nn.Module, observed: list[str]) -> Behaviour:
    def control(state: State) -> Array:
        action: Array = policy(side_by_side(state, observed)).numpy()
        return action

    return Behaviour(description, lambda seeds: control)
