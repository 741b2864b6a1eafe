"""What the commands that run or read a sweep share."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from navsim.child import available_cores
from navsim.cli.briefing import say_where_wandb_is, show_config, show_reward, warn_of_loopholes
from navsim.cli.main import Arguments
from navsim.cli.terminal import progress_bar, resumable, say, show, warn
from navsim.config.compose import Composer
from navsim.report.tables import Table, sweep_answer, sweep_tables
from navsim.runs.tracking import Tracker
from navsim.storage import claim
from navsim.sweeps.jobs import Job, Sweep
from navsim.sweeps.launchers import launch
from navsim.sweeps.ledger import Ledger
from navsim.sweeps.plan import Plan
from navsim.sweeps.pool import run_locally
from navsim.sweeps.rescoring import return_under
from navsim.sweeps.summary import summary_rows

TRAINING = 0.7  # roughly the share of a job that comes before its evaluation


def train_sweep(composer: Composer, arguments: Arguments, ablate: bool) -> int:
    plan = Plan.of(composer, arguments.overrides, ablate)
    if arguments.show_config:
        return show_config(plan.recipe)
    notes = plan.try_out()
    plan = replace(plan, sweep=plan.pinned())
    sweep, config = plan.sweep, plan.recipe.config
    if plan.hydra:
        launch(plan, dry=True)
    missing = [job for job in plan.jobs if not _is_done(sweep, job)]
    show_reward(plan.recipe)
    for note in notes:
        warn(note)
    warn_of_loopholes(plan.recipe, f"The reward of {plan.baseline}" if plan.baseline else "")
    ledger = Ledger(sweep.out, plan.jobs, plan.baseline or config.baseline, config.compare)
    with claim(sweep.out), resumable(sweep.out):
        ledger.write()
        if len(missing) < len(plan.jobs):
            say(f"{len(plan.jobs) - len(missing)} of {len(plan.jobs)} jobs are already done.")
        if plan.hydra and (missing or not plan.jobs):
            launch(plan)
        else:
            run_jobs(sweep, missing, config.workers, "training")
        summary = ledger.summarise()
        records = [run.result()["wandb"] for runs in ledger.variants().values() for run in runs]
        if missing or not (sweep.out / "wandb").exists():
            names = {"name": "summary", "group": sweep.group, "job_type": "summary"}
            with Tracker(config.wandb, sweep.out, **names) as tracker:
                tracker.log_table("summary", summary_rows(summary))
            records.append(tracker.record)
    status = present(summary, sweep.out)
    urls = [record["url"] for record in records if record["url"]]
    url = f"{urls[0].partition('/runs/')[0]}/groups/{sweep.group}" if urls else None
    say_where_wandb_is({record["mode"] for record in records}, url, sweep.out, "*/seed_*/")
    return status


def _is_done(sweep: Sweep, job: Job) -> bool:
    run = job.folder(sweep.out)
    return run.is_finished and return_under(sweep.baseline or {}, run) is not None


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


def present(summary: Mapping[str, Any], folder: Path) -> int:
    """Print a summary, its answer last. Returns the exit status."""
    tables = sweep_tables(summary)
    described = [part for table in tables[1:] for part in _narrowed(table)]
    show([*described, *tables[:1]])
    say("", *sweep_answer(summary), style="bold")
    say(f"Files:  {folder}", f"Report: {folder / 'report.html'}")
    return 1 if summary["failed"] else 0


def _narrowed(table: Table) -> list[Table]:
    """A table with a column for each variant, in slices that fit a terminal."""
    if len(table.words) > 1:
        return [table]
    slices = [
        [0, *range(first, min(first + 3, len(table.columns)))]
        for first in range(1, len(table.columns), 3)
    ]
    return [
        replace(
            table,
            columns=[table.columns[k] for k in kept],
            rows=[[row[k] for k in kept] for row in table.rows],
            note=table.note if kept is slices[-1] else "",
        )
        for kept in slices
    ]
