"""Runs many jobs, each in a worker. One that raises or dies costs the others nothing."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import LifoQueue
from typing import Any, Self

from navsim.common.log import Advance
from navsim.common.registry import built_in_modules, is_built_in
from navsim.workers.child import report_progress
from navsim.workers.worker import Worker, available_cores

SAVING_SECONDS = 5  # that interrupted jobs are given


class Job(ABC):
    """A piece of work that a pool sends to one of its workers."""

    @abstractmethod
    def run(self, on_progress: Callable[[float], None]) -> Any:
        """Do the job, in a worker. `on_progress` takes the fraction done."""

    def modules(self) -> list[str]:
        """Return what its worker should have imported already. None may be the user's own."""
        modules = built_in_modules()
        if is_built_in(type(self)):
            modules.append(type(self).__module__)
        return modules

    def prepare(self, worker: Worker) -> None:  # noqa: B027
        """Prepare the worker, in the parent, before the job is sent."""

    def fail(self, error: Exception) -> None:
        """Handle the job's failure, in the parent.

        Unless this is overridden, a failure ends the whole batch.
        """
        raise error


class Pool:
    """Workers that last from one batch to the next. Each runs one job after another."""

    def __init__(self, workers: int | None = None) -> None:
        count = workers or available_cores()
        self._threads = ThreadPoolExecutor(count)
        self._stopping = False
        self._started: list[Worker] = []
        self._idle: LifoQueue[Worker | None] = LifoQueue()
        for _ in range(count):
            self._idle.put(None)  # a place for a worker that starts when it is needed

    def start(self, jobs: Sequence[Job], on_progress: Advance) -> Iterator[Any]:
        """Start the jobs without waiting.

        The iterator yields each job's result in turn, or None if it failed.
        """
        fractions = [0.0] * len(jobs)

        def advance(index: int, fraction: float) -> None:
            fractions[index] = fraction
            on_progress(sum(fractions) / len(jobs), f"{fractions.count(1)} of {len(jobs)} jobs")

        advances = [partial(advance, index) for index in range(len(jobs))]
        return self._threads.map(self._run, jobs, advances)

    def _run(self, job: Job, advance: Callable[[float], None]) -> Any:
        """Run a job in an idle worker, or in a new one, and wait for its result."""
        worker = self._idle.get()
        if not worker or not worker.is_alive:
            worker = Worker(job.modules())
            self._started.append(worker)
        try:
            job.prepare(worker)
            worker.submit(job.run, report_progress)
            return worker.result(lambda fraction: advance(min(fraction, 0.99)))
        except Exception as error:
            if not self._stopping:
                job.fail(error)
        finally:
            self._idle.put(worker)
            if not self._stopping:
                advance(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        try:
            self._interrupt_jobs()
        finally:
            for worker in self._started:
                worker.stop()

    def _interrupt_jobs(self) -> None:
        """Interrupt the running jobs, and give them a few seconds to save their work."""
        busy = [worker for worker in self._started if not worker.is_idle]
        for worker in busy:
            worker.interrupt()
        deadline = time.monotonic() + SAVING_SECONDS
        while time.monotonic() < deadline:
            if not any(worker.is_alive and not worker.is_idle for worker in busy):
                return
            time.sleep(0.02)
