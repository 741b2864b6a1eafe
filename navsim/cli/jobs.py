"""Runs a sweep's jobs on this machine, under one progress display."""

import logging
from collections.abc import Sequence
from typing import Any

from navsim.child import available_cores
from navsim.cli.terminal import progress_bar, say, warn
from navsim.sweeps.jobs import Job, Sweep
from navsim.sweeps.pool import run_locally

TRAINING = 0.7  # roughly the share of a job that comes before its evaluation


def run_jobs(sweep: Sweep, jobs: Sequence[Job], workers: int | None, label: str) -> None:
    if not jobs:
        return
    count = min(workers or available_cores(), len(jobs))
    shares: dict[tuple[str, int], float] = {}
    say(f"Running {len(jobs)} jobs, {count} at a time, in {sweep.out}")
    with progress_bar(label) as advance:

        def listen(job: Job, kind: str, value: Any) -> None:
            if kind == "warning":
                logging.getLogger("navsim").warning("%s", value)
                return
            if kind == "failed":
                warn(f"{job.variant}, seed {job.seed} failed: {value} See {job.log(sweep.out)}")
            shares[job.variant, job.seed] = TRAINING * value if kind == "progress" else 1
            known = list(shares.values())
            advance(sum(known) / len(jobs), f"{known.count(1)} of {len(jobs)} jobs")

        run_locally(sweep, jobs, count, listen)
