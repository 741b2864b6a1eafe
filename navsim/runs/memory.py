"""The memory that a run will need, and the limits on this process's memory."""

import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import psutil

from navsim.agents.ppo.learner import PPOSettings
from navsim.common.errors import ConfigError
from navsim.config.run_config import Recipe
from navsim.env.task import Task
from navsim.workers.worker import available_cores

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
LIBRARIES = 500e6  # bytes, once torch and the simulators are loaded
UNLOADED = 1000e6  # of address space that the simulators and the compiler have yet to take


class Limit(NamedTuple):
    size: float  # bytes
    taken: float  # of that, before a run's own arrays
    holder: str  # comes before its size, in a message
    is_shared: bool = True  # by all of its processes


def memory_limits() -> Iterator[Limit]:
    yield Limit(psutil.virtual_memory().total, LIBRARIES, "this machine has")
    for size in _group_limits():
        yield Limit(size, LIBRARIES, "this container or job may use")
    if hasattr(process := psutil.Process(), "rlimit"):
        now = process.memory_info()
        for kind, taken, flag in (
            (psutil.RLIMIT_AS, now.vms, "v"),
            (psutil.RLIMIT_DATA, now.data, "d"),
        ):
            if (size := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield Limit(size, taken + UNLOADED, f"ulimit -{flag} allows", is_shared=False)


def _group_limits() -> Iterator[int]:
    """Of its control group and of those above, under either version of cgroups."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.is_file() else []:
        _, controllers, place = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        root, name = (
            (GROUPS / "memory", "memory.limit_in_bytes") if controllers else (GROUPS, "memory.max")
        )
        for group in (own := Path(place.lstrip("/")), *own.parents):
            with suppress(OSError, ValueError):  # it is not mounted here, or says "max"
                yield int((root / group / name).read_text())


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
