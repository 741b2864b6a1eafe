"""A process that runs one job after another, so that torch is imported once and not for each.

Whatever happens to it, the sweep goes on. It ends as soon as its parent does.
"""

import logging
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from navsim.plugins import describe

Send = Callable[[str, Any], None]  # "progress", "warning", "done" or "failed", and its value


class _Forwarder(logging.Handler):
    def __init__(self, send: Send) -> None:
        super().__init__(logging.WARNING)
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        self._send("warning", record.getMessage())


def _listen(descriptor: int, requests: "queue.Queue[bytes]") -> None:
    with os.fdopen(descriptor, "rb") as pipe:
        try:
            while True:
                requests.put(pickle.load(pipe))
        finally:
            os._exit(0)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    requests: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=(os.dup(0), requests), daemon=True).start()
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)

    def send(kind: str, value: Any) -> None:
        replies.write(pickle.dumps((kind, value)))

    sys.path[:] = pickle.loads(requests.get())
    from navsim.sweeps.work import run_job  # only now, so that the import can be cut short too

    logging.getLogger("navsim").addHandler(_Forwarder(send))
    warnings.showwarning = lambda message, *where, **more: send("warning", str(message))
    while True:
        sweep, job = pickle.loads(requests.get())
        sys.argv = sweep.command  # for the provenance
        reply: tuple[str, Any]
        try:
            with job.log(sweep.out).open("wb") as log:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)
            reply = "done", run_job(sweep, job, lambda row, progress: send("progress", progress))
        except BaseException as error:  # sys.exit in a plugin, too
            with suppress(OSError):
                traceback.print_exc()
            reply = "failed", describe(error)
        with suppress(OSError):
            sys.stdout.flush()
        send(*reply)


if __name__ == "__main__":
    _serve()
