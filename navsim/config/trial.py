"""Tries a recipe for a few steps, so that its faults show before anything is written."""

import math
import warnings

import torch

from navsim.config.recipe import Recipe
from navsim.env.environment import Environment
from navsim.env.task import Setup
from navsim.errors import ConfigError, RewardError
from navsim.learn.settings import QLearningSettings
from navsim.reward.manager import RewardManager

BATCH = 3  # unlike the size of any usual quantity, so that a wrong axis shows


def try_out(recipe: Recipe, may_be_empty: bool = False) -> list[str]:
    """Raise a ConfigError if the recipe cannot run. Return warnings about it."""
    config, manager = recipe.config, recipe.manager()
    if not may_be_empty and not any(entry.ever_pays for entry in recipe.table.terms.values()):
        raise ConfigError("Every weight is 0, so there is nothing to learn. Give one a value.")
    if isinstance(config.learner, QLearningSettings) and not recipe.task.actions().choices:
        raise ConfigError("learner=q_learning needs a task with few actions. Use learner=ppo.")
    parts = len(recipe.task.actions().names)
    if len(getattr(config.learner, "initial_action", ())) not in (0, parts):
        raise ConfigError(f"learner.initial_action needs {parts} values, or none.")
    for sim in {config.sim, recipe.eval_sim} - {recipe.quickest_sim}:
        recipe.task.simulation(Setup(sim, 1)).close()
    try:
        with Environment(
            recipe.task, manager, Setup(recipe.quickest_sim, BATCH), config.gamma
        ) as env:
            return _exercise(env, manager)
    except RewardError as error:
        raise ConfigError(str(error)) from error


def _exercise(env: Environment, manager: RewardManager) -> list[str]:
    action = torch.linspace(-1, 1, BATCH)[:, None].repeat(1, len(env.actions.names))
    try:
        with warnings.catch_warnings(action="ignore"):  # the run itself will give them, once
            for env_steps in (0, math.inf):
                manager.set_step(env_steps)
                env.step(action)
            return _paid_failures(env, manager)
    except RewardError as error:
        if (
            isinstance(error.__cause__, KeyError)
            and error.__cause__.args[0] in env.derived.unavailable
        ):
            raise RewardError(env.derived.unavailable[error.__cause__.args[0]]) from error
        raise


def failure_pay(env: Environment, manager: RewardManager) -> dict[str, dict[str, float]]:
    """What each term pays for each kind of failure: found by what terms do, not by their names."""
    usual = manager(env.standstill()).weighted
    payers = [name for name, term in manager.terms.items() if term.kind != "difference"]
    failed = {failure: manager(env.standstill(failure)).weighted for failure in env.outcomes[1:-1]}
    return {
        failure: {name: (paid[name] - usual[name]).mean().item() for name in payers}
        for failure, paid in failed.items()
    }


def _paid_failures(env: Environment, manager: RewardManager) -> list[str]:
    return [
        f"The failure '{failure}' now pays {sum(pay.values()):+g}, through the term "
        f"'{max(pay, key=pay.__getitem__)}'. A penalty needs a minus sign."
        for failure, pay in failure_pay(env, manager).items()
        if sum(pay.values()) > 0
    ]


def check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).cpu()
    except Exception:  # which kind depends on the device and on how torch was built
        raise ConfigError(f"torch cannot use device={device} here. Use device=cpu.") from None
