"""Runs jobs in worker processes. A job that raises or dies costs no other job anything."""

import queue
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from navsim.child import Child
from navsim.storage import write_text
from navsim.sweeps.jobs import Job, Sweep

Listener = Callable[[Job, str, Any], None]  # a job, and a worker's message about it

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Worker:
    """Starts its process when it is first needed, and another if that one dies."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self._stopped = False

    def run(self, sweep: Sweep, job: Job, listen: Callable[[str, Any], None]) -> float | None:
        """Returns the job's validation success rate. An error is left beside its log."""
        job.log(sweep.out).parent.mkdir(parents=True, exist_ok=True)
        job.error(sweep.out).unlink(missing_ok=True)
        child = self._child = self._child or Child("navsim.sweeps.worker", ONE_THREAD)
        child.send((sweep, job))
        try:
            while (message := child.receive())[0] not in ("done", "failed"):
                listen(*message)
        except EOFError:
            message, self._child = ("failed", f"Its process {child.fate()}."), None
            child.stop()
        if self._stopped:
            return None
        kind, value = message
        if kind == "failed":
            with suppress(OSError):  # a full disk may be why it failed
                write_text(job.error(sweep.out), value)
        listen(kind, value)
        return value if kind == "done" else None

    def stop(self) -> None:
        self._stopped = True
        if child := self._child:
            child.stop()


def run_locally(sweep: Sweep, jobs: Sequence[Job], count: int, listen: Listener) -> None:
    workers = [Worker() for _ in range(count)]
    idle: queue.Queue[Worker] = queue.Queue()
    for worker in workers:
        idle.put(worker)

    def run(job: Job) -> None:
        worker = idle.get()
        try:
            worker.run(sweep, job, partial(listen, job))
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(count)
    try:
        list(threads.map(run, jobs))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.stop()
