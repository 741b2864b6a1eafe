"""The environments and rollouts that a recipe describes."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from navsim.agents.training import Learner, make_learner
from navsim.config.curriculum import ramps_of
from navsim.config.run_config import Recipe
from navsim.env.curriculum import Curricula, Parts
from navsim.env.environment import Rollout, Scorer
from navsim.env.task_env import Environment
from navsim.env.types import Setup, Split
from navsim.reward.manager import RewardManager
from navsim.runs.checkpoint import Checkpoint
from navsim.workers.worker import available_cores

ENVS_A_WORKER = 6  # with fewer, passing messages costs more than it saves


def environment(recipe: Recipe, setup: Setup | None = None, resumed_at: int = 0) -> Environment:
    """By default a single one in the quickest simulator, to look into."""
    config, setup = recipe.config, setup or Setup(recipe.quickest_sim, 1)
    useful = 1 if setup.sim == "fast" else max(1, setup.num_envs // ENVS_A_WORKER)
    useful = setup.num_envs if recipe.task.is_external else useful
    workers = config.workers or min(useful, available_cores())
    seed = (config.seed, resumed_at)
    return Environment(
        recipe.task, setup, config.gamma, seed, workers, recipe.derived, recipe.rules
    )


def training_rollout(
    recipe: Recipe,
    saved: Checkpoint | None = None,
    manager: RewardManager | None = None,
    curves: bool = True,
) -> Rollout:
    """Its clock runs, from where a `saved` training stopped."""
    resumed_at, curricula = saved.steps if saved else 0, None
    if ramps := ramps_of(recipe):
        stages, count = saved.stages if saved else {}, recipe.config.num_envs
        curricula = Curricula(ramps, partial(_parts_at, recipe), recipe.last_step, count, stages)
    env = environment(recipe, Setup(recipe.config.sim, recipe.config.num_envs), resumed_at)
    scorer = Scorer(manager or RewardManager(recipe.reward), resumed_at, training=True)
    return _rollout(recipe, env, scorer, curricula, curves)


def fixed_rollout(recipe: Recipe, setup: Setup, env_steps: float) -> Rollout:
    """Its clock stands at `env_steps`, and every setting at its configured value."""
    scorer = Scorer(RewardManager(recipe.reward), env_steps)
    return _rollout(recipe, environment(recipe, setup), scorer)


def learner_for(recipe: Recipe, rollout: Rollout, saved: Checkpoint | None = None) -> Learner:
    """As `saved` left it, or with the policy in `init`, or else new."""
    config = recipe.config
    run = None if saved else recipe.init
    earlier = Checkpoint.load(run.checkpoint) if run else saved
    settings = config.learner, config.steps, config.seed, config.device
    learner = make_learner(rollout, *settings, earlier.policy_state if earlier else None)
    if saved:
        learner.load_state_dict(saved.learner)
    elif run and earlier:
        then, now = run.config(), recipe.to_dict()
        same_reward = all(then[key] == now[key] for key in ("rewards", "gamma"))
        learner.warm_start(earlier.learner, same_reward)
    return learner


def evaluation_setup(recipe: Recipe, sim: str, split: Split, unseen: bool = False) -> Setup:
    return Setup(sim, recipe.evaluation_batch(sim), split, unseen)


def viewing_setup(recipe: Recipe, unseen: bool = False) -> Setup | None:
    """For eval.video or eval.gui, if either was asked for."""
    wanted = recipe.config.eval
    if not (wanted.video or wanted.gui):
        return None
    return Setup(recipe.eval_sim, 1, wanted.split, unseen, "window" if wanted.gui else "camera")


def _rollout(
    recipe: Recipe,
    env: Environment,
    scorer: Scorer,
    curricula: Curricula | None = None,
    curves: bool = False,
) -> Rollout:
    try:
        return Rollout(env, scorer, recipe.disturbances, recipe.config.metrics, curricula, curves)
    except BaseException:
        env.close()
        raise


def _parts_at(recipe: Recipe, values: Mapping[str, Any]) -> Parts:
    staged = recipe.with_values(values)
    return staged.task, staged.reward, staged.disturbances
