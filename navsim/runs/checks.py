"""Tries a config for a few steps, so that its faults show before anything is written."""

import math
import os
import sys
from dataclasses import replace
from itertools import islice, product

import numpy as np
import torch

from navsim.common.errors import ConfigError, RewardError
from navsim.common.log import muted
from navsim.config.curriculum import curricula_of
from navsim.config.run_config import RunConfig
from navsim.env.environment import Environment
from navsim.env.scoring import failure_rewards
from navsim.env.task import Task
from navsim.env.task_env import TaskEnv
from navsim.env.types import Setup
from navsim.reward.manager import RewardManager
from navsim.reward.reading import check_pure
from navsim.runs.build import evaluation_env, task_env, viewing_setup
from navsim.runs.compatibility import check_init
from navsim.runs.memory import check_memory
from navsim.storage.folder import RunFolder

BATCH = 3  # unlike the size of any usual quantity, so that a wrong axis shows
MOST_STAGES = 64  # combinations of curricula's stages that are tried
METRIC_FIELDS = {
    "shares": "is_fraction=True",
    "tails": "has_tail=True",
    "success_metrics": "presumes_success=True",
    "beside_success": "is_headline=True",
    "metrics_by_step": "by_step",
    "metric_units": "a unit",
}


def check_training(
    cfg: RunConfig, may_be_empty: bool = False, trains_here: bool = True
) -> list[str]:
    """Check a config as `check_config` does, and that it can be learnt from. Return warnings."""
    settings = cfg.settings
    if not may_be_empty and not cfg.reward.active:
        raise ConfigError("Every weight is 0, so there is nothing to learn. Give one a value.")
    cfg.learner.check(cfg.task.actions(), cfg.training_setup)
    if settings.eval.checkpoint != "last":
        raise ConfigError(
            "Training evaluates its last policy, since the best one could hide reward hacking. "
            "Leave eval.checkpoint out, and give it to navsim eval afterwards."
        )
    if trains_here:  # a launched job checks the machine that it is given
        check_memory(cfg)
    try:
        torch.zeros(1, device=settings.device).cpu()
    except Exception:  # which kind depends on the device and on how torch was built
        raise ConfigError(
            f"torch cannot use device={settings.device} here. Use device=cpu."
        ) from None
    warnings = check_config(cfg, settings.sim, cfg.eval_sim)
    if cfg.init:
        warnings += check_init(cfg, RunFolder(cfg.init))
    return warnings + late_schedules(cfg, cfg.last_step)


def late_schedules(cfg: RunConfig, steps: float) -> list[str]:
    """Return a warning for each schedule that a training of so many steps never reaches."""
    return [
        f"The schedule of {name} starts at step {entry.schedule.start:,.0f}, and training ends at "
        f"{steps:,.0f}, so it teaches nothing. Start it earlier, or train for longer."
        for name, entry in cfg.reward.entries.items()
        if entry.schedule and entry.schedule.start >= steps
    ]


def check_config(cfg: RunConfig, *sims: str) -> list[str]:
    """Raise a ConfigError if the config cannot run in these simulators. Return warnings."""
    if cfg.rules.success is None:
        question = cfg.task.missing_success()
        if question:
            raise ConfigError(question)
    for sim in set(sims) - {cfg.quickest_sim}:
        cfg.task.simulation(Setup(sim, 1)).close()
    warnings = check_reward(cfg)
    _check_viewing(cfg)
    return [*warnings, *_unread_members(cfg.task), *cfg.task.preflight_warnings(sims)]


def _unread_members(task: Task) -> list[str]:
    """Return a warning for each member of the task that looks as if it described its metrics."""
    return [
        f"navsim does not read {type(task).__name__}.{member}. In its metric_table, give those "
        f"metrics {field}."
        for member, field in METRIC_FIELDS.items()
        if hasattr(task, member)
    ]


def check_reward(cfg: RunConfig) -> list[str]:
    """Raise a ConfigError if a term, a rule, a metric or a curriculum fails. Return warnings."""
    is_costly = cfg.task.simulator_spec(cfg.quickest_sim).has_costly_instances
    batch = min(BATCH, cfg.settings.num_envs) if is_costly else BATCH
    try:
        with evaluation_env(cfg.replace(workers=1), Setup(cfg.quickest_sim, batch), 0) as env:
            warnings = _exercise(env)
            _check_curricula(cfg, env)
    except RewardError as error:
        raise ConfigError(str(error)) from error
    return warnings


def _check_viewing(cfg: RunConfig) -> None:
    """Refuse eval.video or eval.gui where there is no camera or no display."""
    setup = viewing_setup(cfg)
    if not setup:
        return
    # Without a display, opening PyBullet's window ends the whole process.
    if setup.view == "window" and sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise ConfigError("There is no display to open a window on. Use eval.video=true.")
    with task_env(cfg, replace(setup, view="camera")) as env:
        if env.simulation.photograph() is None:
            raise ConfigError(
                f"eval.sim={setup.sim} has no camera and no window. Use eval.sim=pybullet "
                "if the task has it, or see the replays in report.html."
            )


def _check_curricula(cfg: RunConfig, env: TaskEnv) -> None:
    """Check each curriculum at its first stage and its last, wherever the others are."""
    curricula = curricula_of(cfg).values()
    if not curricula:
        return
    keys = [curriculum.key for curriculum in curricula]
    ends = [(curriculum.values[0], curriculum.values[-1]) for curriculum in curricula]
    for combination in islice(product(*ends), MOST_STAGES):
        values = dict(zip(keys, combination, strict=True))
        try:
            env.adopt(cfg.with_values(values).task)
            env.start_episodes()
        except ConfigError as error:
            stage = " and ".join(f"{key}={value}" for key, value in values.items())
            raise ConfigError(f"The curriculum would set {stage}. {error}") from None


def _exercise(env: Environment) -> list[str]:
    """Compute the reward at both ends of its schedules, and check its terms. Return warnings."""
    manager = env.manager
    levels = np.linspace(-1, 1, env.num_envs)[:, None]
    action = env.actions.spread(levels * np.ones(len(env.actions.names)))
    try:
        with muted():  # the run itself will give them, once
            for env_steps in (0, math.inf):
                manager.set_step(env_steps)
                manager(env.step(action, reset=False).transition)
            for name, term in manager.terms.items():
                check_pure(f"The term '{name}'", term, env.null_transition())
            return _rewarded_failures(env, manager)
    except RewardError as error:
        cause = error.__cause__
        if isinstance(cause, KeyError) and cause.args[0] in env.derived.unavailable:
            raise RewardError(env.derived.unavailable[cause.args[0]]) from error
        raise


def _rewarded_failures(env: TaskEnv, manager: RewardManager) -> list[str]:
    """Return a warning for each failure whose reward is positive."""
    warnings = []
    for failure, rewards in failure_rewards(env, manager).items():
        total = sum(rewards.values())
        if total > 0:
            largest = max(rewards, key=rewards.__getitem__)
            warnings.append(
                f"The failure '{failure}' now has a reward of {total:+g}, from the term "
                f"'{largest}'. A penalty needs a minus sign."
            )
    return warnings
