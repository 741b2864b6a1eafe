"""Shares a batch of environments among processes. The results do not depend on how many."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from navsim.common.registry import is_built_in
from navsim.env.simulation import Simulation
from navsim.env.task import Task
from navsim.env.types import Array, Setup, State
from navsim.workers.worker import Worker, with_plugins


def start_simulation(task: Task, setup: Setup, workers: int) -> Simulation:
    """Return the task's simulation, shared among up to `workers` processes."""
    if task.simulator_spec(setup.sim).has_own_processes:
        return task.simulation(replace(setup, workers=workers))
    # A class from a script or a notebook may hold what cannot be sent to a process.
    parts = [task, *(getattr(task, group) for group in task.config_groups)]
    is_local = any(type(part).__module__ == "__main__" for part in parts)
    workers = min(workers, setup.num_envs)
    if is_local or workers <= 1:
        return task.simulation(setup)
    return ShardedSimulation(task, setup, workers)


class ShardedSimulation(Simulation):
    """Simulates the first slice of the batch here, and each other slice in a worker."""

    def __init__(self, task: Task, setup: Setup, workers: int) -> None:
        self._edges = np.linspace(0, setup.num_envs, workers + 1).astype(int)
        setups = [replace(setup, num_envs=int(size)) for size in np.diff(self._edges)]
        self._workers = [_start_worker(task, shard) for shard in setups[1:]]
        self._local = task.simulation(setups[0])

    def reset(self, envs: Array, seeds: Array) -> None:
        self._call(
            "reset",
            [(envs[in_shard] - low, seeds[in_shard]) for low, in_shard in self._shards(envs)],
        )

    def next_goals(self, envs: Array) -> None:
        self._call("next_goals", [(envs[in_shard] - low,) for low, in_shard in self._shards(envs)])

    def skip_until_reset(self, envs: Array) -> None:
        self._call(
            "skip_until_reset", [(envs[in_shard] - low,) for low, in_shard in self._shards(envs)]
        )

    def step(self, action: Array) -> None:
        self._call("step", [(part,) for part in np.split(action, self._edges[1:-1])])

    def advance(self) -> bool:
        return any(self._gather("advance"))

    def read(self) -> State:
        parts = self._gather("read")
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def given_as_nan(self) -> Collection[str]:
        parts = self._gather("given_as_nan")
        return {name for part in parts for name in part}

    def place(self, points: Array, heading: float | None, speed: float) -> Array:
        shards = [(part, heading, speed) for part in np.split(points, self._edges[1:-1])]
        return np.concatenate(self._gather("place", shards))

    def photograph(self) -> Array | None:
        return self._local.photograph()

    def adopt(self, task: Any) -> None:
        self._call("adopt", [(task,)] * (len(self._workers) + 1))

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
        self._local.close()

    def _shards(self, envs: Array) -> list[tuple[int, Array]]:
        """Return each slice's first environment, and which of `envs` lie in it."""
        return [(low, (low <= envs) & (envs < high)) for low, high in pairwise(self._edges)]

    def _call(self, method: str, arguments: Sequence[tuple[Any, ...]] = ()) -> Any:
        """Call a method on every shard, each with its arguments, and return the local result."""
        if not arguments:
            arguments = [()] * (len(self._workers) + 1)
        for worker, shard_arguments in zip(self._workers, arguments[1:], strict=True):
            worker.submit(_call_shard, method, *shard_arguments)
        return getattr(self._local, method)(*arguments[0])

    def _gather(self, method: str, arguments: Sequence[tuple[Any, ...]] = ()) -> list[Any]:
        """Call a method on every shard, and wait for all of their results."""
        local_result = self._call(method, arguments)
        return [local_result, *(worker.result() for worker in self._workers)]


_shard: Simulation  # in a worker


def _start_worker(task: Task, setup: Setup) -> Worker:
    modules = [__name__]
    if is_built_in(type(task)):
        modules.append(type(task).__module__)
    worker = with_plugins(Worker(modules))
    worker.submit(_start_shard, task, setup)
    return worker


def _start_shard(task: Task, setup: Setup) -> None:
    global _shard
    _shard = task.simulation(setup)


def _call_shard(method: str, *arguments: Any) -> Any:
    return getattr(_shard, method)(*arguments)
