"""Runs jobs in worker processes. A job that raises or dies costs no other job anything."""

import os
import pickle
import queue
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from navsim.storage import write_text
from navsim.sweeps.jobs import Job, Sweep

Listener = Callable[[Job, str, Any], None]  # a job, and a worker's message about it

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Worker:
    """Starts its process when it is first needed, and another if that one dies."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False

    def run(self, sweep: Sweep, job: Job, listen: Callable[[str, Any], None]) -> float | None:
        """Returns the job's validation success rate. An error is left beside its log."""
        job.log(sweep.out).parent.mkdir(parents=True, exist_ok=True)
        job.error(sweep.out).unlink(missing_ok=True)
        process = self._process = self._process or _start()
        assert process.stdout
        try:
            _send(process, (sweep, job))
            while (message := pickle.load(process.stdout))[0] not in ("done", "failed"):
                listen(*message)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            message, self._process = ("failed", _cause_of_death(process.wait())), None
        if self._stopped:
            return None
        if message[0] == "failed":
            with suppress(OSError):  # a full disk may be why it failed
                write_text(job.error(sweep.out), message[1])
        listen(*message)
        return message[1] if message[0] == "done" else None

    def stop(self) -> None:
        self._stopped = True
        if process := self._process:
            process.kill()
            process.wait()


def _start() -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-P", "-m", "navsim.sweeps.worker"]
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | ONE_THREAD)
    _send(process, sys.path)
    return process


def _send(process: "subprocess.Popen[bytes]", message: Any) -> None:
    assert process.stdin
    # Pickled twice: the worker's listening thread takes it in without importing anything.
    process.stdin.write(pickle.dumps(pickle.dumps(message)))
    process.stdin.flush()


def _cause_of_death(status: int) -> str:
    how = f"was ended by {signal.Signals(-status).name}" if status < 0 else f"exited with {status}"
    return f"Its process {how}."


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
