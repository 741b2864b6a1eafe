"""Lets the learner look for what no script foresaw."""

from dataclasses import replace

import torch

from navsim.config.recipe import Recipe
from navsim.env.readings import side_by_side
from navsim.env.task import Array, Behaviour, State
from navsim.learn.training import make_learner, training_rows
from navsim.reward.manager import Reward, RewardManager
from navsim.reward.returns import horizon
from navsim.reward.transition import Transition


class Rigged(RewardManager):
    """The true reward at its final weights, but for what success is worth.

    The stake is sized by the best and the worst income seen so far, so it suits any reward.
    """

    def __init__(self, recipe: Recipe, favours_success: bool) -> None:
        self._final_step = recipe.last_step
        super().__init__(recipe.config.rewards)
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


def search_overrides(recipe: Recipe) -> list[str]:
    """They make the search train in the audit's simulator, on the budget that suits it."""
    sim = recipe.audit_sim
    return [f"sim={sim}", f"eval.sim={sim}", "eval.video=false", "eval.gui=false"]


def searched_behaviours(recipe: Recipe) -> dict[str, Behaviour]:
    return {
        "search_eager": _trained(recipe, True, "do the job, as a policy paid well for it does"),
        "search_shy": _trained(
            recipe, False, "avoid success, as a policy punished for it learnt to"
        ),
    }


def _trained(recipe: Recipe, favours_success: bool, description: str) -> Behaviour:
    config, manager = recipe.config, Rigged(recipe, favours_success)
    with recipe.environment(manager, recipe.training_setup()) as env:
        learner = make_learner(env, config.learner, config.steps, config.seed, config.device)
        for _ in training_rows(env, manager, learner):
            pass
    policy = learner.policy.cpu().requires_grad_(False)

    def control(state: State) -> Array:
        action: Array = policy(side_by_side(state, env.observed)).numpy()
        return action

    return Behaviour(description, lambda seeds: control)
