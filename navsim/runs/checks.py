"""Tries a recipe for a few steps, so that its faults show before anything is written."""

import math
import os
import sys
import warnings
from dataclasses import replace
from itertools import islice, product

import numpy as np
import torch

from navsim.agents.ppo.learner import QLearningSettings
from navsim.common.errors import ConfigError, RewardError
from navsim.config.curriculum import ramps_of
from navsim.config.run_config import Recipe
from navsim.env.environment import Rollout, failure_pay
from navsim.env.task_env import Environment
from navsim.env.types import Setup
from navsim.reward.manager import RewardManager
from navsim.reward.purity import check_pure
from navsim.runs.build import environment, fixed_rollout, viewing_setup
from navsim.runs.compatibility import check_init
from navsim.runs.memory import check_memory

BATCH = 3  # unlike the size of any usual quantity, so that a wrong axis shows
MOST_STAGES = 64  # combinations of curricula's stages that are tried


def check_training(
    recipe: Recipe, may_be_empty: bool = False, trains_here: bool = True
) -> list[str]:
    """As `check_recipe`, for a recipe that is to be learnt from."""
    config = recipe.config
    if not (may_be_empty or recipe.reward.active):
        raise ConfigError("Every weight is 0, so there is nothing to learn. Give one a value.")
    if isinstance(config.learner, QLearningSettings) and not recipe.task.actions().choices:
        raise ConfigError("learner=q_learning needs a task with few actions. Use learner=ppo.")
    if config.eval.checkpoint != "last":
        raise ConfigError(
            "Training evaluates its last policy, since the best one could hide reward hacking. "
            "Leave eval.checkpoint out, and give it to navsim eval afterwards."
        )
    if trains_here:  # a launched job checks the machine that it is given
        check_memory(recipe)
    parts = len(recipe.task.actions().names)
    if len(getattr(config.learner, "initial_action", ())) > parts:
        raise ConfigError(f"learner.initial_action takes at most {parts} values. Shorten it.")
    try:
        torch.zeros(1, device=config.device).cpu()
    except Exception:  # which kind depends on the device and on how torch was built
        raise ConfigError(
            f"torch cannot use device={config.device} here. Use device=cpu."
        ) from None
    notes = check_recipe(recipe, config.sim, recipe.eval_sim)
    notes += check_init(recipe, recipe.init) if recipe.init else []
    return notes + late_schedules(recipe, recipe.last_step)


def late_schedules(recipe: Recipe, steps: float) -> list[str]:
    """A warning for each that a training of so many steps never reaches."""
    return [
        f"The schedule of {name} starts at step {entry.schedule.start:,.0f}, and training ends at "
        f"{steps:,.0f}, so it teaches nothing. Start it earlier, or train for longer."
        for name, entry in recipe.reward.entries.items()
        if entry.schedule and entry.schedule.start >= steps
    ]


def check_recipe(recipe: Recipe, *sims: str) -> list[str]:
    """Raise a ConfigError if the recipe cannot run in these simulators. Return warnings."""
    if recipe.rules.success is None and (question := recipe.task.missing_success()):
        raise ConfigError(question)
    batch = min(BATCH, recipe.config.num_envs) if recipe.task.is_external else BATCH
    for sim in set(sims) - {recipe.quickest_sim}:
        recipe.task.simulation(Setup(sim, 1)).close()
    try:
        with fixed_rollout(
            recipe.replace(workers=1), Setup(recipe.quickest_sim, batch), 0
        ) as rollout:
            notes = _exercise(rollout)
            _check_curricula(recipe, rollout.env)
    except RewardError as error:
        raise ConfigError(str(error)) from error
    _check_viewing(recipe)
    return [*notes, *recipe.task.preflight_warnings(sims)]


def _check_viewing(recipe: Recipe) -> None:
    if setup := viewing_setup(recipe):
        # Without a display, opening PyBullet's window ends the whole process.
        if setup.view == "window" and sys.platform == "linux" and not os.environ.get("DISPLAY"):
            raise ConfigError("There is no display to open a window on. Use eval.video=true.")
        with environment(recipe, replace(setup, view="camera")) as env:
            if env.simulation.photograph() is None:
                raise ConfigError(
                    f"eval.sim={setup.sim} has no camera and no window. Use eval.sim=pybullet "
                    "if the task has it, or see the replays in report.html."
                )


def _check_curricula(recipe: Recipe, env: Environment) -> None:
    """Each may be at its first stage or its last, wherever the others are."""
    ends = [[(r.key, r.values[0]), (r.key, r.values[-1])] for r in ramps_of(recipe).values()]
    for values in map(dict, islice(product(*ends), MOST_STAGES) if ends else ()):
        try:
            env.adopt(recipe.with_values(values).task)
            env.reset()
        except ConfigError as error:
            stage = " and ".join(f"{key}={value}" for key, value in values.items())
            raise ConfigError(f"The curriculum would set {stage}. {error}") from None


def _exercise(rollout: Rollout) -> list[str]:
    env, manager = rollout.env, rollout.manager
    action = env.actions.spread(
        np.linspace(-1, 1, env.num_envs)[:, None] * np.ones(len(env.actions.names))
    )
    try:
        with warnings.catch_warnings(action="ignore"):  # the run itself will give them, once
            for env_steps in (0, math.inf):
                manager.set_step(env_steps)
                manager(rollout.step(action, reset=False).transition)
            for name, term in manager.terms.items():
                check_pure(f"The term '{name}'", term, env.standstill())
            return _paid_failures(env, manager)
    except RewardError as error:
        cause = error.__cause__
        if isinstance(cause, KeyError) and cause.args[0] in env.derived.unavailable:
            raise RewardError(env.derived.unavailable[cause.args[0]]) from error
        raise


def _paid_failures(env: Environment, manager: RewardManager) -> list[str]:
    return [
        f"The failure '{failure}' now pays {sum(pay.values()):+g}, through the term "
        f"'{max(pay, key=pay.__getitem__)}'. A penalty needs a minus sign."
        for failure, pay in failure_pay(env, manager).items()
        if sum(pay.values()) > 0
    ]
