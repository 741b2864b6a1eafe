"""Runs many jobs, each in a worker. One that raises or dies costs the others nothing."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import Queue
from typing import Any

from navsim.pool.child import report_progress
from navsim.pool.worker import Worker, available_cores

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Job(ABC):
    @abstractmethod
    def run(self, on_progress: Callable[[float], None]) -> Any:
        """In a worker. `on_progress` takes the share done."""

    def prepare(self, worker: Worker) -> None:  # noqa: B027
        """In the parent, before it is sent."""

    def fail(self, error: Exception) -> None:
        """In the parent. Unless this is overridden, a failure ends the whole batch."""
        raise error


def run_jobs(
    jobs: Sequence[Job],
    workers: int | None = None,
    on_progress: Callable[[float, str], None] = lambda share, status: None,
) -> list[Any]:
    """Each job's result, or None if it failed. A worker runs one job after another."""
    count = max(1, min(workers or available_cores(), len(jobs)))
    idle: Queue[Worker | None] = Queue()
    started: list[Worker] = []
    shares, stopping = [0.0] * len(jobs), False

    def advance(index: int, share: float) -> None:
        shares[index] = share
        on_progress(sum(shares) / len(jobs), f"{shares.count(1)} of {len(jobs)} jobs")

    def run(index: int) -> Any:
        if not (worker := idle.get()) or not worker.is_alive:
            started.append(worker := Worker(ONE_THREAD))
        try:
            jobs[index].prepare(worker)
            worker.submit(jobs[index].run, report_progress)
            return worker.result(lambda share: advance(index, min(share, 0.99)))
        except Exception as error:
            if not stopping:
                jobs[index].fail(error)
        finally:
            idle.put(worker)
            if not stopping:
                advance(index, 1)

    for _ in range(count):
        idle.put(None)
    threads = ThreadPoolExecutor(count)
    try:
        return list(threads.map(run, range(len(jobs))))
    finally:
        stopping = True
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in started:
            worker.stop()
