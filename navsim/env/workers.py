"""Shares a batch of environments among processes. The results do not depend on how many."""

import traceback
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from navsim.child import Child, Link, link_to_parent
from navsim.env.task import Array, Setup, Simulation, State, Task
from navsim.errors import ConfigError
from navsim.plugins.loading import load_plugins, loaded_plugins


def start_simulation(task: Task, setup: Setup, workers: int) -> Simulation:
    # A class from a script or a notebook cannot be imported by another process.
    workers = 1 if type(task).__module__ == "__main__" else min(workers, setup.num_envs)
    return SharedSimulation(task, setup, workers) if workers > 1 else task.simulation(setup)


class SharedSimulation(Simulation):
    """Simulates the first slice of the batch here, and each other slice in a worker."""

    def __init__(self, task: Task, setup: Setup, workers: int) -> None:
        self._edges = np.linspace(0, setup.num_envs, workers + 1).astype(int)
        setups = [replace(setup, num_envs=int(size)) for size in np.diff(self._edges)]
        self._workers = [_Worker(task, share) for share in setups[1:]]
        self._own = task.simulation(setups[0])

    def reset(self, envs: Array, seeds: Array) -> None:
        slices = zip(self._edges, self._edges[1:], strict=False)
        masks = [(low, (low <= envs) & (envs < high)) for low, high in slices]
        self._call("reset", [(envs[mask] - low, seeds[mask]) for low, mask in masks])

    def step(self, action: Array) -> None:
        self._call("step", [(part,) for part in np.split(action, self._edges[1:-1])])

    def advance(self) -> bool:
        return any([self._call("advance"), *(worker.receive() for worker in self._workers)])

    def read(self) -> State:
        parts = [self._call("read"), *(worker.receive() for worker in self._workers)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
        self._own.close()

    def _call(self, method: str, arguments: Sequence[tuple[Any, ...]] = ()) -> Any:
        own, *others = arguments or [()] * (len(self._workers) + 1)
        for worker, share in zip(self._workers, others, strict=True):
            worker.send((method, share))
        return getattr(self._own, method)(*own)


class _Worker(Child):
    def __init__(self, task: Task, setup: Setup) -> None:
        super().__init__(__name__)
        self.send([(plugin.name, plugin.root) for plugin in loaded_plugins()])
        self.send((task, setup))

    def receive(self) -> Any:
        try:
            reply = super().receive()
        except EOFError:
            raise ChildProcessError(f"A simulation worker {self.fate()}") from None
        if isinstance(reply, Exception):
            raise reply
        return reply


def _serve(parent: Link) -> None:
    try:
        for name, root in parent.receive():
            if root.is_dir():
                load_plugins([name], root)
        task, setup = parent.receive()
        simulation = task.simulation(setup)
        while True:
            method, arguments = parent.receive()
            result = getattr(simulation, method)(*arguments)
            if method in ("read", "advance"):
                parent.send(result)
    except ConfigError as error:
        parent.send(error)
    except Exception:  # or the parent has gone, and no one hears of it
        parent.send(RuntimeError(f"In a worker: {traceback.format_exc()}"))


if __name__ == "__main__":
    _serve(link_to_parent())
