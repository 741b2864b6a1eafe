"""The memory that a run will need, worked out before it starts."""

import math
from collections.abc import Collection
from itertools import pairwise

from navsim.config.recipe import Recipe
from navsim.env.task import Task
from navsim.errors import ConfigError
from navsim.learn.hyperparameters import PPOSettings
from navsim.pool.worker import available_cores
from navsim.runs.memory_limits import LIBRARIES, memory_limits

NUMBER = 4  # bytes

Parts = dict[str, float]  # bytes, by what they are for and what lessens them


def check_memory(recipe: Recipe, trains: bool = True) -> None:
    """Refuse a run, or an evaluation alone, that this process has no room for."""
    parts = _peak(recipe, trains)
    limit = min(memory_limits(), key=lambda each: each.size - each.taken)
    if (needed := limit.taken + sum(parts.values())) > limit.size:
        cause = (
            max(parts, key=parts.__getitem__)
            if limit.taken < limit.size
            else "libraries. Raise the limit"
        )
        raise ConfigError(
            f"This would need about {needed / 1e9:,.1f} GB of memory, and {limit.holder} "
            f"{limit.size / 1e9:,.1f} GB. Most of that is for {cause}."
        )


def workers_for(recipes: Collection[Recipe], trains: bool = True) -> int:
    """How many jobs run at once: `workers`, or else one for each core that memory allows."""
    if given := next(iter(recipes)).config.workers:
        return given
    each = LIBRARIES + max(sum(_peak(recipe, trains).values()) for recipe in recipes)
    room = min(limit.size for limit in memory_limits() if limit.is_shared) - LIBRARIES
    return max(min(available_cores(), int(room // each)), 1)


def _peak(recipe: Recipe, trains: bool) -> Parts:
    stages = [evaluation_memory(recipe, recipe.eval_sim)]
    stages += [evaluation_memory(recipe, recipe.config.sim), training_memory(recipe)] * trains
    return max(stages, key=lambda each: sum(each.values()))


def training_memory(recipe: Recipe) -> Parts:
    config, task, learner = recipe.config, recipe.task, recipe.config.learner
    sizes = _sizes(task)
    each = task.bytes_per_env.get(config.sim, 0) + 4 * NUMBER * sum(sizes.values())
    parts = {"the environments. Lower num_envs": config.num_envs * each}
    if not isinstance(learner, PPOSettings):
        return parts
    rows = min(config.num_envs * learner.rollout, (config.steps or 0) + config.num_envs)
    layers = [sum(sizes.get(name, 1) for name in task.observations or sizes), *learner.hidden]
    # Step by step, as one table, and twice more while their variance is taken.
    observations = 4 * rows * layers[0]
    # The actor's and the critic's, with gradients, Adam's moments, and a checkpoint of those.
    weights = 16 * sum(a * b for a, b in pairwise(layers))
    activations = min(rows, learner.minibatch) * (sum(layers) + 2 * max(layers))
    return parts | {
        "one rollout. Lower num_envs or learner.rollout, or observe less": NUMBER * observations,
        "the networks. Lower learner.hidden or learner.minibatch": NUMBER * (weights + activations),
    }


def evaluation_memory(recipe: Recipe, sim: str) -> Parts:
    task = recipe.task
    # Only the steps that are played take memory, and another's environment may state no limit.
    steps = 1 if task.is_external else task.max_steps
    each = task.bytes_per_env.get(sim, 0) + NUMBER * steps * sum(_sizes(task).values())
    return {"the evaluation. Lower eval.num_envs": recipe.evaluation_batch(sim) * each}


def _sizes(task: Task) -> dict[str, int]:
    return {name: math.prod(quantity.shape) for name, quantity in task.quantities().items()}
