"""The memory that a run will need, worked out before it starts."""

import math
from itertools import pairwise

import psutil

from navsim.config.recipe import Recipe
from navsim.errors import ConfigError
from navsim.learn.hyperparameters import PPOSettings

LIBRARIES = 500e6  # bytes, once torch and the simulators are loaded
NUMBER = 4  # bytes


def check_memory(recipe: Recipe) -> None:
    """Refuse a run that this machine cannot hold."""
    parts, present = memory_parts(recipe), psutil.virtual_memory().total
    if (needed := LIBRARIES + sum(parts.values())) > present:
        raise ConfigError(
            f"This run would need about {needed / 1e9:,.0f} GB of memory, and this machine has "
            f"{present / 1e9:,.0f} GB. Most of that is for {max(parts, key=parts.__getitem__)}."
        )


def memory_parts(recipe: Recipe) -> dict[str, float]:
    """Bytes at the run's peak, by what they are for and what lessens them."""
    config, task, learner = recipe.config, recipe.task, recipe.config.learner
    sizes = {name: math.prod(quantity.shape) for name, quantity in task.quantities().items()}
    inputs = sum(sizes.get(name, 1) for name in task.observations or sizes)
    readings = sum(sizes.values())
    # Only the steps that are played take memory. An environment's own limit may be far off.
    batch = max(recipe.evaluation_batch(sim) for sim in (config.sim, recipe.eval_sim))
    recorded = 0 if task.is_external else batch * task.max_steps * readings
    evaluation = {"recording the evaluation. Lower eval.num_envs": recorded}
    training = {"the environments. Lower num_envs": 4 * config.num_envs * readings}
    if isinstance(learner, PPOSettings):
        rows = min(config.num_envs * learner.rollout, (config.steps or 0) + config.num_envs)
        layers = [inputs, *learner.hidden]
        weights = 2 * sum(a * b for a, b in pairwise(layers))  # the actor's and the critic's
        activations = min(rows, learner.minibatch) * (sum(layers) + 2 * max(layers))
        training |= {
            # Step by step, as one table, and twice more while its variance is taken.
            "one rollout. Lower num_envs or learner.rollout, or observe less": 4 * rows * inputs,
            # With their gradients, Adam's moments, and a checkpoint of those.
            "the networks. Lower learner.hidden or learner.minibatch": 8 * weights + activations,
        }
    larger = max(training, evaluation, key=lambda parts: sum(parts.values()))
    return {purpose: NUMBER * count for purpose, count in larger.items()}
