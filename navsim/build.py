"""The environments and rollouts that a recipe describes."""

from navsim.config.recipe import Recipe
from navsim.env.environment import Environment
from navsim.env.types import Setup, Split
from navsim.learn.training import Learner, make_learner
from navsim.pool.worker import available_cores
from navsim.reward.manager import RewardManager
from navsim.rollout.rollout import Rollout
from navsim.rollout.scoring import Scorer

ENVS_A_WORKER = 6  # with fewer, passing messages costs more than it saves


def environment(recipe: Recipe, setup: Setup | None = None, resumed_at: int = 0) -> Environment:
    """By default a single one in the quickest simulator, to look into."""
    config, setup = recipe.config, setup or Setup(recipe.quickest_sim, 1)
    useful = 1 if setup.sim == "fast" else max(1, setup.num_envs // ENVS_A_WORKER)
    workers = config.workers or min(useful, available_cores())
    seed = (config.seed, resumed_at)
    return Environment(recipe.task, setup, config.gamma, seed, workers, recipe.derived)


def training_rollout(
    recipe: Recipe, resumed_at: int = 0, manager: RewardManager | None = None, curves: bool = True
) -> Rollout:
    """Its clock runs."""
    env = environment(recipe, Setup(recipe.config.sim, recipe.config.num_envs), resumed_at)
    scorer = Scorer(manager or RewardManager(recipe.reward), resumed_at, training=True)
    return Rollout(env, scorer, curves)


def fixed_rollout(recipe: Recipe, setup: Setup, env_steps: float) -> Rollout:
    """Its clock stands at `env_steps`."""
    return Rollout(environment(recipe, setup), Scorer(RewardManager(recipe.reward), env_steps))


def learner_for(recipe: Recipe, rollout: Rollout) -> Learner:
    config = recipe.config
    return make_learner(rollout, config.learner, config.steps, config.seed, config.device)


def evaluation_setup(recipe: Recipe, sim: str, split: Split, unseen: bool = False) -> Setup:
    """The batch is of a fixed size, since a network's last digits depend on it."""
    return Setup(sim, min(recipe.config.eval.episodes, 200 if sim == "fast" else 16), split, unseen)


def viewing_setup(recipe: Recipe, unseen: bool = False) -> Setup | None:
    """For eval.video or eval.gui, if either was asked for."""
    wanted = recipe.config.eval
    if not (wanted.video or wanted.gui):
        return None
    return Setup(recipe.eval_sim, 1, wanted.split, unseen, "window" if wanted.gui else "camera")
