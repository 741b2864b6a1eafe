"""The memory that a run will need, and the limits on this process's memory."""

import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from navsim.common.errors import ConfigError
from navsim.config.run_config import RunConfig
from navsim.env.task import Task
from navsim.workers.worker import available_cores

OWN_GROUPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")
LIBRARIES = 500e6  # bytes, once torch and the simulators are loaded
UNLOADED = 1000e6  # of address space that the simulators and the compiler have yet to take


class Limit(NamedTuple):
    size: float  # bytes
    taken: float  # of that, before a run's own arrays
    holder: str  # comes before its size, in a message
    is_shared: bool = True  # by all of its processes


def memory_limits() -> Iterator[Limit]:
    """Yield the limits that the machine, a container or job, and `ulimit` set on memory."""
    yield Limit(psutil.virtual_memory().total, LIBRARIES, "this machine has")
    for size in _group_limits():
        yield Limit(size, LIBRARIES, "this container or job may use")
    process = psutil.Process()
    if hasattr(process, "rlimit"):
        now = process.memory_info()
        for kind, taken, flag in (
            (psutil.RLIMIT_AS, now.vms, "v"),
            (psutil.RLIMIT_DATA, now.data, "d"),
        ):
            size = process.rlimit(kind)[0]
            if size != psutil.RLIM_INFINITY:
                yield Limit(size, taken + UNLOADED, f"ulimit -{flag} allows", is_shared=False)


def _group_limits() -> Iterator[int]:
    """Yield the memory limits of this control group and its parents, in cgroups 1 or 2."""
    if not OWN_GROUPS.is_file():
        return
    for line in OWN_GROUPS.read_text().splitlines():
        _, controllers, place = line.split(":", 2)
        if not controllers:  # cgroups 2
            root = GROUPS
            name = "memory.max"
        elif "memory" in controllers.split(","):
            root = GROUPS / "memory"
            name = "memory.limit_in_bytes"
        else:
            continue
        own_group = Path(place.lstrip("/"))
        for group in (own_group, *own_group.parents):
            with suppress(OSError, ValueError):  # it is not mounted here, or says "max"
                yield int((root / group / name).read_text())


BYTES_PER_FLOAT = 4
STATE_COPIES = 4  # of each environment, that a step holds at once

MemoryUse = dict[str, float]  # bytes, by what they are for and what lessens them


def check_memory(cfg: RunConfig, trains: bool = True) -> None:
    """Refuse a run, or an evaluation alone, that this process has no room for."""
    parts = _peak(cfg, trains)
    limit = min(memory_limits(), key=lambda limit: limit.size - limit.taken)
    needed = limit.taken + sum(parts.values())
    if needed > limit.size:
        if limit.taken < limit.size:
            cause = max(parts, key=parts.__getitem__)
        else:
            cause = "libraries. Raise the limit"
        raise ConfigError(
            f"This would need about {needed / 1e9:,.1f} GB of memory, and {limit.holder} "
            f"{limit.size / 1e9:,.1f} GB. Most of that is for {cause}."
        )


def workers_for(cfgs: Collection[RunConfig], trains: bool = True) -> int:
    """Return how many jobs run at once: `workers`, or else one for each core that memory allows."""
    requested = next(iter(cfgs)).settings.workers
    if requested:
        return requested
    bytes_per_job = LIBRARIES + max(sum(_peak(cfg, trains).values()) for cfg in cfgs)
    room = min(limit.size for limit in memory_limits() if limit.is_shared) - LIBRARIES
    return max(min(available_cores(), int(room // bytes_per_job)), 1)


def _peak(cfg: RunConfig, trains: bool) -> MemoryUse:
    """Return the memory use of the stage of a run that needs the most."""
    stages = [evaluation_memory(cfg, cfg.eval_sim)]
    if trains:
        stages += [evaluation_memory(cfg, cfg.settings.sim), training_memory(cfg)]
    return max(stages, key=lambda stage: sum(stage.values()))


def training_memory(cfg: RunConfig) -> MemoryUse:
    """Estimate the bytes that training needs. Each key names a use, and how to lower it."""
    task = cfg.task
    sizes = _sizes(task)
    simulator = task.simulator_spec(cfg.settings.sim)
    bytes_per_env = simulator.bytes_per_env + STATE_COPIES * BYTES_PER_FLOAT * sum(sizes.values())
    observed = task.observations or sizes.keys()  # with none listed, it observes them all
    # A derived quantity has no size until it is built, and is most often one number.
    observation_size = sum(sizes.get(name, 1) for name in observed)
    observation_size *= cfg.rules.history
    return {
        "the environments. Lower num_envs": cfg.settings.num_envs * bytes_per_env,
        **cfg.learner.memory(observation_size, cfg.training_setup),
    }


def evaluation_memory(cfg: RunConfig, sim: str) -> MemoryUse:
    task = cfg.task
    simulator = cfg.task.simulator_spec(sim)
    # Only the steps that are played take memory, and another's environment may state no limit.
    steps = 1 if task.ends_episodes() else task.max_steps
    bytes_per_env = simulator.bytes_per_env + BYTES_PER_FLOAT * steps * sum(_sizes(task).values())
    return {"the evaluation. Lower eval.num_envs": cfg.evaluation_batch(sim) * bytes_per_env}


def _sizes(task: Task) -> dict[str, int]:
    """Return how many numbers each of the task's quantities holds."""
    return {name: math.prod(quantity.shape) for name, quantity in task.quantities().items()}
