"""Shares a batch of environments among processes. The results do not depend on how many."""

import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from navsim.env.task import Array, Setup, Simulation, State, Task
from navsim.errors import ConfigError
from navsim.plugins import load_plugins, loaded_plugins


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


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


class _Worker:
    """A child that ends when its pipe closes, so it cannot outlive a killed parent.

    multiprocessing would run the user's main script again in the child.
    """

    def __init__(self, task: Task, setup: Setup) -> None:
        command = [sys.executable, "-P", "-m", __name__]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.send((sys.path, [(plugin.name, plugin.root) for plugin in loaded_plugins()]))
        self.send((task, setup))

    def send(self, message: Any) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # `receive` says why the worker ended
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def receive(self) -> Any:
        assert self._process.stdout
        try:
            reply = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            status = self._process.wait()
            raise RuntimeError(f"A simulation worker died with status {status}.") from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def stop(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):
            self._process.communicate()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # a print in the task must not corrupt the replies
    try:
        sys.path[:], plugins = pickle.load(requests)
        for name, root in plugins:
            if root.is_dir():
                load_plugins([name], root)
        task, setup = pickle.load(requests)
        simulation = task.simulation(setup)
        while True:
            method, arguments = pickle.load(requests)
            result = getattr(simulation, method)(*arguments)
            if method in ("read", "advance"):
                replies.write(pickle.dumps(result))
    except (EOFError, BrokenPipeError):
        pass
    except ConfigError as error:
        replies.write(pickle.dumps(error))
    except Exception:
        replies.write(pickle.dumps(RuntimeError(f"In a worker: {traceback.format_exc()}")))


if __name__ == "__main__":
    _serve()
