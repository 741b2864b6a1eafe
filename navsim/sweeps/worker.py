"""A process that runs one job after another, so that torch is imported once and not for each.

Whatever happens to it, the sweep goes on. It ends as soon as its parent does.
"""

import logging
import os
import queue
import sys
import threading
import traceback
import warnings
from contextlib import suppress
from typing import Any

from navsim.child import Link, link_to_parent
from navsim.plugins.blame import describe
from navsim.plugins.loading import plugin_roots
from navsim.sweeps.jobs import Job, Sweep


class _Forwarder(logging.Handler):
    def __init__(self, parent: Link) -> None:
        super().__init__(logging.WARNING)
        self._parent = parent

    def emit(self, record: logging.LogRecord) -> None:
        self._parent.send(("warning", record.getMessage()))


def _listen(parent: Link, requests: queue.Queue[tuple[Sweep, Job]]) -> None:
    """Even in the middle of a job, this notices that the parent has gone."""
    try:
        while True:
            requests.put(parent.receive())
    finally:
        os._exit(0)


def _serve(parent: Link) -> None:
    """Each reply is "progress", "warning", "done" or "failed", and a value."""
    from navsim.sweeps.perform import run_job  # seconds of imports, which Ctrl-C must not land in

    requests: queue.Queue[tuple[Sweep, Job]] = queue.Queue()
    threading.Thread(target=_listen, args=(parent, requests), daemon=True).start()
    logging.getLogger("navsim").addHandler(_Forwarder(parent))
    warnings.showwarning = lambda message, *where, **more: parent.send(("warning", str(message)))
    while True:
        sweep, job = requests.get()
        sys.argv = sweep.command  # for the provenance
        reply: tuple[str, Any]
        try:
            with job.log(sweep.out).open("wb") as log:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)
            reply = "done", run_job(sweep, job, lambda row, done: parent.send(("progress", done)))
        except BaseException as error:  # sys.exit in a plugin, too
            with suppress(OSError):
                traceback.print_exc()
            reply = "failed", describe(error, plugin_roots())
        with suppress(OSError):
            sys.stdout.flush()
        parent.send(reply)


if __name__ == "__main__":
    _serve(link_to_parent())
