"""What runs inside a worker. Its standard input and output carry pickles."""

import logging
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from navsim.common.errors import ConfigError, RewardError, SimulationError
from navsim.common.log import libraries_warning_through_log
from navsim.common.secrets import hidden
from navsim.plugins.loading import locate_error, plugin_roots

_replies: IO[bytes]
_has_log = False
on_leaving: list[Callable[[], None]] = []  # called once the parent has closed the pipe


def serve() -> None:
    """Run the parent's requests in order and reply to each, until it closes the pipe."""
    global _replies
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    requests = os.fdopen(os.dup(0), "rb")
    _replies = os.fdopen(os.dup(1), "wb")
    # On Windows, a library that looks at stdin as it loads waits for any read of it to end.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # a print must not corrupt the replies
    logging.getLogger("navsim").addHandler(_Forwarder(logging.WARNING))
    with libraries_warning_through_log(), suppress(EOFError, BrokenPipeError):
        sys.path[:], sys.argv[:] = pickle.load(requests)
        while True:
            kind, value = _run(pickle.load(requests))
            _reply(kind, value)
    with suppress(Exception):
        for function in on_leaving:
            function()
    os._exit(0)


def report_progress(fraction: float) -> None:
    _reply("progress", fraction)


def log_to(path: Path) -> None:
    """Send all further output to a file, that of C libraries too."""
    global _has_log
    _has_log = True
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)


def _run(request: bytes) -> tuple[str, Any]:
    """Call a pickled function. Return "result" and its value, or "error" and an exception."""
    try:
        function, arguments = pickle.loads(request)
        return "result", function(*arguments)
    except BaseException as error:  # sys.exit in a plugin, too
        is_expected = type(error) in (ConfigError, RewardError, SimulationError, FloatingPointError)
        if _has_log or not is_expected:
            with suppress(OSError):
                sys.stderr.write(hidden(traceback.format_exc()))
        if is_expected:
            return "error", error
        return "error", ChildProcessError(locate_error(error, plugin_roots()))
    finally:
        with suppress(OSError):
            sys.stdout.flush()


def _reply(kind: str, value: Any) -> None:
    _replies.write(pickle.dumps((kind, value)))
    _replies.flush()


def _end_with(parent: int) -> None:
    """Exit once the parent process has gone, even in the middle of a job."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


class _Forwarder(logging.Handler):
    """Sends the worker's warnings to the parent."""

    def emit(self, record: logging.LogRecord) -> None:
        _reply("warning", record.getMessage())
