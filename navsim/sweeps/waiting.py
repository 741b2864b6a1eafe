"""Hydra's submitit launcher raises at the first job that has died, while the others still run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def waiting_for_all(launcher: str) -> Iterator[None]:
    """It keeps its jobs to itself, so the waiting is done by the executor that it makes."""
    if "submitit" not in launcher:
        yield
        return
    import submitit

    usual = submitit.AutoExecutor

    class Waiting(submitit.AutoExecutor):
        def map_array(self, *arguments: Any) -> Any:
            for job in (jobs := super().map_array(*arguments)):
                job.wait()
            return jobs

    setattr(submitit, "AutoExecutor", Waiting)  # noqa: B010
    try:
        yield
    finally:
        setattr(submitit, "AutoExecutor", usual)  # noqa: B010
