"""Starts workers by forking a server, which imports what they need only once.

The server is a fresh process, so a fork inherits no thread, lock or state of the user's program.
"""

import atexit
import gc
import os
import pickle
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, NoReturn

from navsim.workers import child

# Elsewhere, system libraries do not survive a fork.
CAN_FORK = sys.platform == "linux"
# The server outlives these, so that its workers can save their work.
GROUP_SIGNALS = ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2")
NUMBER = struct.Struct("i")
STDERR = 2


class _Request(NamedTuple):
    """What a new process would have taken from its parent."""

    modules: Sequence[str]
    variables: Mapping[str, str]
    folder: Path
    cores: set[int]
    ignored_signals: list[str]  # among GROUP_SIGNALS


class ForkedProcess:
    """The part of `subprocess.Popen` that a worker needs."""

    def __init__(self, modules: Sequence[str], variables: Mapping[str, str]) -> None:
        child_stdin, stdin = os.pipe()
        stdout, child_stdout = os.pipe()
        self._status, server_status = os.pipe()
        self.stdin = os.fdopen(stdin, "wb")
        self.stdout = os.fdopen(stdout, "rb")
        self._pid: int | None = None
        self._returncode: int | None = None
        self._lock = threading.Lock()
        request = _Request(
            modules=modules,
            variables=dict(variables),
            folder=Path.cwd(),
            cores=os.sched_getaffinity(0),
            ignored_signals=[name for name in GROUP_SIGNALS if _is_ignored(name)],
        )
        try:
            _server.send(request, [child_stdin, child_stdout, STDERR, server_status])
        finally:
            for descriptor in (child_stdin, child_stdout, server_status):
                os.close(descriptor)

    def poll(self) -> int | None:
        """Return the exit status, or None while it runs.

        The server sends the process's id, and later that status.
        """
        with self._lock:
            if self._pid is None:
                self._pid = self._read()
            if self._returncode is None and _is_readable(self._status):
                self._returncode = self._read()
                os.close(self._status)
            return self._returncode

    def wait(self) -> int:
        status = self.poll()
        while status is None:
            _is_readable(self._status, 0.05)
            status = self.poll()
        return status

    def terminate(self) -> None:
        self._signal(signal.SIGTERM)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        if self.poll() is None and self._pid and self._pid > 0:
            with suppress(ProcessLookupError):
                os.kill(self._pid, number)

    def _read(self) -> int:
        """Read the server's next number. If the server was killed, its workers end with it."""
        data = os.read(self._status, NUMBER.size)
        return int(NUMBER.unpack(data)[0]) if data else -signal.SIGKILL


class _Server:
    """The fork server, as seen from the process that asks it for workers."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def send(self, request: _Request, descriptors: list[int]) -> None:
        """Ask for a worker, and start the server first if it is not running."""
        with self._lock:
            if not self._process or self._process.poll() is not None:
                self._start(request.variables)
            data = pickle.dumps(request)
            socket.send_fds(self._socket, [NUMBER.pack(len(data))], descriptors)
            self._socket.sendall(data)

    def stop(self) -> None:
        """Stop the server, and any workers that are left. The next worker starts another server."""
        if self._process:
            self._socket.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
        self._process = None

    def _start(self, variables: Mapping[str, str]) -> None:
        self._socket, server_end = socket.socketpair()
        with server_end:
            command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
            self._process = subprocess.Popen(
                command, stdin=server_end.fileno(), stdout=subprocess.DEVNULL, env=variables
            )


_server = _Server()
stop_server = _server.stop
atexit.register(stop_server)
if CAN_FORK:  # a fork of the user's program needs a server of its own
    os.register_at_fork(after_in_child=_server.__init__)  # type: ignore[misc]


def serve() -> NoReturn:
    """Fork a worker for each request, until the socket on standard input closes."""
    requests = socket.socket(fileno=0)
    parent = os.getppid()
    status_pipes: dict[int, int] = {}  # by a worker's process id, where its exit status goes
    gc.disable()  # imports make no garbage, and looking for it is a sixth of their time
    for name in GROUP_SIGNALS:
        signal.signal(signal.Signals[name], signal.SIG_IGN)
    while os.getppid() == parent:
        if _is_readable(0, 0.01 if status_pipes else 0.2):
            header, descriptors, *_ = socket.recv_fds(requests, NUMBER.size, 4)
            if not header:
                break
            (size,) = NUMBER.unpack(header)
            request = pickle.loads(requests.recv(size, socket.MSG_WAITALL))
            for name in request.modules:
                with suppress(Exception):  # the worker will fail to import it too, and say why
                    import_module(name)
            *streams, status_pipe = descriptors
            pid = os.fork()
            if pid == 0:
                requests.detach()
                _become_worker(request, streams, [status_pipe, *status_pipes.values()])
            for descriptor in streams:
                os.close(descriptor)
            status_pipes[pid] = status_pipe
            _send(status_pipe, pid)
        _report_exits(status_pipes)
    os._exit(0)


def _report_exits(status_pipes: dict[int, int]) -> None:
    """Send the exit status of each worker that has ended, and forget that worker."""
    while status_pipes:
        pid, wait_status = os.waitpid(-1, os.WNOHANG)
        if pid == 0:
            return
        status_pipe = status_pipes.pop(pid)
        _send(status_pipe, os.waitstatus_to_exitcode(wait_status))
        os.close(status_pipe)


def _become_worker(request: _Request, streams: list[int], others: list[int]) -> NoReturn:
    """Make a fresh fork into the process that was asked for, and serve its parent.

    `streams` become its standard input, output and error. The `others` are closed.
    """
    try:
        for number, descriptor in enumerate(streams):
            os.dup2(descriptor, number)
        for descriptor in (*streams, *others):
            os.close(descriptor)
        for name in set(GROUP_SIGNALS[1:]) - set(request.ignored_signals):
            signal.signal(signal.Signals[name], signal.SIG_DFL)
        os.environ.clear()
        os.environ.update(request.variables)
        os.chdir(request.folder)
        os.sched_setaffinity(0, request.cores)
        _reseed_global_generators()
        gc.freeze()
        gc.enable()
        child.serve()
    finally:
        os._exit(1)


def _reseed_global_generators() -> None:
    """Seed NumPy and torch afresh, or all workers would draw the same numbers."""
    numpy_random = sys.modules.get("numpy.random")
    if numpy_random:
        numpy_random.seed()
    torch = sys.modules.get("torch")
    if torch:
        torch.default_generator.seed()


def _is_ignored(signal_name: str) -> bool:
    return signal.getsignal(signal.Signals[signal_name]) is signal.SIG_IGN


def _send(descriptor: int, number: int) -> None:
    with suppress(OSError):  # no one is listening any more
        os.write(descriptor, NUMBER.pack(number))


def _is_readable(descriptor: int, seconds: float = 0) -> bool:
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    return bool(poller.poll(1000 * seconds))
