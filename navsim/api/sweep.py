"""navsim.sweep and navsim.ablate"""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from navsim.api.messages import (
    before_training,
    resumable,
    say_where_wandb_is,
    warn_of_loopholes,
)
from navsim.api.options import Folder, Folders, composer_for
from navsim.common.errors import SweepError
from navsim.common.log import progress_bar, status
from navsim.config.composer import Composer
from navsim.config.overrides import Overrides
from navsim.runs.memory import workers_for
from navsim.runs.out import claim_for
from navsim.runs.tracking.charts import difference_chart
from navsim.runs.tracking.tracker import Tracker, publish_summary
from navsim.sweeps.grid import sweep_texts
from navsim.sweeps.jobs import SweepJob
from navsim.sweeps.launchers import launch, needs_hydra
from navsim.sweeps.manifest import Manifest
from navsim.sweeps.naming import wandb_group
from navsim.sweeps.plan import Plan
from navsim.sweeps.preflight import check_plan
from navsim.sweeps.scores import return_under, scoring_of
from navsim.sweeps.summary import Variants, summary_rows
from navsim.workers.pool import Pool


def sweep(
    overrides: Overrides = (),
    *,
    progress: bool | None = None,
    config_dir: Folders = None,
    config_name: str | None = None,
    from_run: Folder | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Train each combination of the swept values. Returns summary.json, with `out`.

    In a dict, a list holds the values to sweep. If any job fails, it raises a SweepError.
    """
    composer = composer_for(config_dir, config_name, from_run, trust)
    return _train_all(composer, overrides, False, progress)


def ablate(
    overrides: Overrides = (),
    *,
    progress: bool | None = None,
    config_dir: Folders = None,
    config_name: str | None = None,
    from_run: Folder | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """As `sweep`, over the full reward and each term zeroed in turn."""
    composer = composer_for(config_dir, config_name, from_run, trust)
    return _train_all(composer, overrides, True, progress)


def run_locally(jobs: Sequence[SweepJob], workers: int, label: str, progress: bool | None) -> None:
    if jobs:
        status.info(f"Running {len(jobs)} jobs in {jobs[0].out}")
        with progress_bar(label, progress) as advance, Pool(workers) as pool:
            list(pool.start(jobs, advance))


def concluded(summary: dict[str, Any], out: Path) -> dict[str, Any]:
    summary = {**summary, "out": str(out)}
    if failed := summary["failed"]:
        first = f"{failed[0]['name']}, seed {failed[0]['seed']}: {failed[0]['error']}"
        raise SweepError(
            f"{len(failed)} of the jobs in {out} failed. The first is {first}", summary
        )
    return summary


def _train_all(
    composer: Composer, overrides: Overrides, ablate: bool, progress: bool | None
) -> dict[str, Any]:
    plan = Plan.of(composer, sweep_texts(composer, overrides), ablate)
    notes, out, config = check_plan(plan, ablate), plan.out, plan.recipe.config
    scoring = scoring_of(plan.recipe.to_dict(), plan.recipe.hashes)
    before_training(plan.recipe, notes)
    found, verdicts = warn_of_loopholes(plan.variants or {"": plan.recipe})
    missing = [
        SweepJob.of(job, out, recipe, plan.recipe, verdicts.get(job.variant))
        for job, recipe in plan.jobs
        if not job.folder(out).is_finished or return_under(scoring, job.folder(out)) is None
    ]
    ids = [job for job, _ in plan.jobs]
    manifest = Manifest(out, ids, plan.baseline or config.baseline, config.compare, notes + found)
    with claim_for(out, "a sweep"), resumable(out):
        manifest.write()
        if len(missing) < len(ids):
            status.info(f"{len(ids) - len(missing)} of {len(ids)} jobs are already done.")
        if needs_hydra(plan.first) and (missing or not ids):
            launch(composer, plan.first, out, missing or plan.grid)
        else:
            workers = workers_for([plan.recipe, *plan.variants.values()])
            run_locally(missing, workers, "training", progress)
        summary, variants = manifest.summarise(), manifest.variants()
        record = _publish(plan, summary, variants)
    say_where_wandb_is(out, record, (run for runs in variants.values() for run in runs))
    return concluded(summary, out)


def _publish(plan: Plan, summary: dict[str, Any], variants: Variants) -> dict[str, Any]:
    """The summary as a W&B run. Returns where it went."""

    def log(tracker: Tracker) -> None:
        chart, page = difference_chart(summary), plan.out / "report.html"
        tracker.log_media({"summary": summary_rows(summary), "difference": chart, "report": page})
        if runs := variants.get(summary["baseline"]):  # for an agent that asked for several seeds
            key = "validation_success_rate"
            tracker.summarise({key: fmean(run.result()[key] for run in runs)})

    config, group = plan.recipe.to_dict() | {"variants": list(variants)}, wandb_group(plan.out)
    return publish_summary(plan.recipe.config.wandb, plan.out, group, config, summary, log)
