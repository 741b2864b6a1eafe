"""A child process that runs the functions sent to it, in order."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import cloudpickle

from navsim.common.log import warn
from navsim.plugins.loading import load_plugins, loaded_plugins
from navsim.workers.forking import CAN_FORK, ForkedProcess

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Worker:
    """A child process that runs the functions sent to it, in order."""

    def __init__(self, modules: Sequence[str] = ()) -> None:
        """Start the process. `modules` are those of navsim or its libraries that it will need."""
        self._process = _start_process(modules)
        assert self._process.stdin and self._process.stdout
        self._requests = self._process.stdin
        self._replies = self._process.stdout
        self._pending = 0
        self._send((sys.path, sys.argv))

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def is_idle(self) -> bool:
        return not self._pending

    def submit(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Start a call without waiting. What a script or a notebook defined is sent by value."""
        self._send(cloudpickle.dumps((function, arguments)))
        self._pending += 1

    def result(self, on_progress: Callable[[float], None] = lambda fraction: None) -> Any:
        """Wait for all that was submitted, and return the last result. Failures are raised here."""
        value = None
        while self._pending:
            kind, value = self._receive()
            if kind == "progress":
                on_progress(value)
            elif kind == "warning":
                warn(value, even_if_muted=True)  # the worker will not give it again
            else:
                self._pending -= 1
                if kind == "error":
                    raise value
        return value

    def interrupt(self) -> None:
        """Give a running job the chance to save its work."""
        self._process.terminate()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in (self._requests, self._replies):
            with suppress(OSError):
                pipe.close()

    def _send(self, message: Any) -> None:
        with suppress(OSError, ValueError):  # the process has gone, which `result` will say
            pickle.dump(message, self._requests)
            self._requests.flush()

    def _receive(self) -> Any:
        try:
            return pickle.load(self._replies)
        except (EOFError, pickle.UnpicklingError, ValueError):  # also half a message, or stopped
            status = self._process.wait()
        if status < 0:
            names = {known.value: known.name for known in signal.Signals}
            signal_name = names.get(-status, f"signal {-status}")
            raise ChildProcessError(f"Its worker process was ended by {signal_name}.")
        raise ChildProcessError(f"Its worker process exited with {status}.")


def _start_process(modules: Sequence[str]) -> "ForkedProcess | subprocess.Popen[bytes]":
    variables = {**os.environ, **ONE_THREAD}
    if CAN_FORK:
        return ForkedProcess(modules, variables)
    command = [sys.executable, "-P", "-c", "from navsim.workers.child import serve; serve()"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables)


def with_plugins(worker: Worker) -> Worker:
    """Have a worker load the plugins that this process has, and return it."""
    for plugin in loaded_plugins():
        if plugin.root.is_dir():
            worker.submit(load_plugins, [plugin.name], plugin.root)
    return worker
