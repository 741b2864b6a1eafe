"""The environments and the trainer that a config describes."""

import copy
from collections.abc import Mapping
from functools import partial
from typing import Any

from navsim.agents.learner import Trainer
from navsim.config.curriculum import curricula_of
from navsim.config.run_config import RunConfig
from navsim.env.curriculum import Curricula, StagedParts
from navsim.env.environment import Environment
from navsim.env.scoring import Scorer
from navsim.env.task_env import EnvSpec, TaskEnv
from navsim.env.types import Setup, Split
from navsim.reward.manager import RewardManager
from navsim.storage.checkpoint import Checkpoint
from navsim.storage.folder import RunFolder
from navsim.storage.migrations import state_for_init
from navsim.workers.worker import available_cores

ENVS_A_WORKER = 6  # with fewer, passing messages costs more than it saves


def task_env(cfg: RunConfig, setup: Setup | None = None) -> TaskEnv:
    """Return an environment with no reward: by default, a single one in the quickest simulator."""
    return TaskEnv(_spec(cfg, setup or Setup(cfg.quickest_sim, 1)))


def training_env(
    cfg: RunConfig,
    saved: Checkpoint | None = None,
    manager: RewardManager | None = None,
    curves: bool = True,
) -> Environment:
    """Return the environment for training. Its count of steps goes on from a `saved` training's."""
    settings = cfg.settings
    resumed_at = saved.steps if saved else 0
    curricula = None
    stages = curricula_of(cfg)
    if stages:
        reached = saved.stages if saved else {}
        parts_at = partial(_parts_at, cfg)
        curricula = Curricula(stages, parts_at, cfg.last_step, settings.num_envs, reached)
    spec = _spec(cfg, Setup(settings.sim, settings.num_envs), resumed_at)
    scorer = Scorer(manager or RewardManager(cfg.reward), resumed_at, training=True)
    return Environment(spec, scorer, cfg.noise, settings.metrics, curricula, curves)


def evaluation_env(cfg: RunConfig, setup: Setup, env_steps: float) -> Environment:
    """Return an environment with schedules fixed at `env_steps`, and no curriculum."""
    scorer = Scorer(RewardManager(cfg.reward), env_steps)
    return Environment(_spec(cfg, setup), scorer, cfg.noise, cfg.settings.metrics)


def trainer_for(cfg: RunConfig, env: Environment, saved: Checkpoint | None = None) -> Trainer:
    """Return the trainer as `saved` left it, or with the policy in `init`, or else new."""
    trainer = cfg.learner.trainer(env, cfg.training_setup)
    if saved:
        trainer.load_state_dict(saved.learner)
    elif cfg.init:
        run = RunFolder(cfg.init)
        init_config = run.config()
        config = cfg.to_dict()
        same_reward = all(init_config[key] == config[key] for key in ("rewards", "gamma"))
        had_costs = bool(init_config.get("require"))
        state = state_for_init(vars(Checkpoint.load(run.checkpoint)))
        trainer.warm_start(state, same_reward and not had_costs)
    return trainer


def checkpoint_of(cfg: RunConfig, env: Environment, trainer: Trainer, seconds: float) -> Checkpoint:
    # A copy, since the next update changes the networks in place.
    policy, state = copy.deepcopy((trainer.policy_state(), trainer.state_dict()))
    return Checkpoint(
        learner_name=cfg.learner_name,
        policy_state=policy,
        observed=env.observed,
        actions=env.actions,
        dt=env.task.dt,
        steps=env.env_steps,
        learner=state,
        seconds=seconds,
        stages=dict(env.curricula.stages) if env.curricula else {},
    )


def evaluation_setup(cfg: RunConfig, sim: str, split: Split, unseen: bool = False) -> Setup:
    return Setup(sim, cfg.evaluation_batch(sim), split, unseen)


def viewing_setup(cfg: RunConfig, unseen: bool = False) -> Setup | None:
    """Return the setup for eval.video or eval.gui, if either was asked for."""
    wanted = cfg.settings.eval
    if not (wanted.video or wanted.gui):
        return None
    return Setup(cfg.eval_sim, 1, wanted.split, unseen, "window" if wanted.gui else "camera")


def _spec(cfg: RunConfig, setup: Setup, resumed_at: int = 0) -> EnvSpec:
    settings = cfg.settings
    simulator = cfg.task.simulator_spec(setup.sim)
    if simulator.has_own_processes:
        useful_workers = setup.num_envs
    elif simulator.is_vectorised:
        useful_workers = 1
    else:
        useful_workers = max(1, setup.num_envs // ENVS_A_WORKER)
    workers = settings.workers or min(useful_workers, available_cores())
    seed = (settings.seed, resumed_at)
    return EnvSpec(cfg.task, setup, settings.gamma, seed, workers, cfg.derived, cfg.rules)


def _parts_at(cfg: RunConfig, values: Mapping[str, Any]) -> StagedParts:
    """Return the task, the reward and the noise at these values of the curricula's keys."""
    staged = cfg.with_values(values)
    return staged.task, staged.reward, staged.noise
