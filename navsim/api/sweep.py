"""navsim.sweep and navsim.ablate"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from navsim.api.messages import (
    before_training,
    loophole_warnings,
    resumable,
    say_where_wandb_is,
    warn_of_loopholes,
)
from navsim.api.options import Output
from navsim.audits.audit import Audit
from navsim.common.errors import SweepError
from navsim.common.log import progress_bar, status
from navsim.common.records import Record
from navsim.config.overrides import Overrides
from navsim.reports.pages.live import LivePage, live_page
from navsim.reports.sweep_files import answer_tables, difference_chart, summary_rows, write_summary
from navsim.runs.memory import workers_for
from navsim.storage.command import Command
from navsim.storage.composing import Folder, Folders, RunComposer, composer_for
from navsim.storage.out import claim_for
from navsim.sweeps.evaluation_plan import EvaluationPlan
from navsim.sweeps.grid import sweep_texts
from navsim.sweeps.jobs import SweepJob, showing_first_seeds
from navsim.sweeps.launchers import launch, needs_hydra
from navsim.sweeps.manifest import Manifest
from navsim.sweeps.naming import wandb_group
from navsim.sweeps.plan import SweepPlan
from navsim.sweeps.preflight import check_plan
from navsim.sweeps.scores import return_under, scoring_of
from navsim.sweeps.summary import Summary, Variants
from navsim.tracking.tracker import Tracker, publish_summary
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
    """Train each combination of the swept values, and compare them.

    Args:
        overrides: Command-line strings, or a dict in which a list holds the values to sweep.
        progress: Whether to show a progress bar. By default, in a terminal or a notebook.
        config_dir: One or more folders with your own config files.
        config_name: The primary config file, in place of navsim's.
        from_run: A saved run whose config to start from.
        trust: Whether to run the code that someone else's run or file holds.

    Returns:
        The content of summary.json, and its folder as the key "out".

    Raises:
        SweepError: If any job failed. The others are finished first.
    """
    composer = composer_for(config_dir, config_name, from_run, trust)
    return json_or_error(run_sweep(composer, overrides, ablate=False, progress=progress))


def ablate(
    overrides: Overrides = (),
    *,
    progress: bool | None = None,
    config_dir: Folders = None,
    config_name: str | None = None,
    from_run: Folder | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Train the full reward and the reward with each term zeroed in turn, and compare them.

    Args:
        overrides: Command-line strings, or a dict in which a list holds the values to sweep.
        progress: Whether to show a progress bar. By default, in a terminal or a notebook.
        config_dir: One or more folders with your own config files.
        config_name: The primary config file, in place of navsim's.
        from_run: A saved run whose config to start from.
        trust: Whether to run the code that someone else's run or file holds.

    Returns:
        The content of summary.json, and its folder as the key "out".

    Raises:
        SweepError: If any job failed. The others are finished first.
    """
    composer = composer_for(config_dir, config_name, from_run, trust)
    return json_or_error(run_sweep(composer, overrides, ablate=True, progress=progress))


def run_locally(
    jobs: Sequence[SweepJob],
    workers: int,
    label: str,
    progress: bool | None,
    page: LivePage | None = None,
) -> None:
    """Run the jobs in worker processes on this machine, with a progress bar."""
    if not jobs:
        return
    status.info(f"Running {len(jobs)} jobs in {jobs[0].out}")
    with progress_bar(label, progress) as advance, Pool(workers) as pool:

        def watch(done: float, note: str) -> None:
            advance(done, note)
            if page:
                page.refresh(done)

        list(pool.start(jobs, watch))


def run_evaluations(
    plan: EvaluationPlan, command: Command, progress: bool | None
) -> Output[Summary]:
    """Run a sweep that only evaluates, and summarise it."""
    out = plan.manifest.folder
    with claim_for(out, "a sweep"), resumable(out):
        plan.manifest.write()
        command.save(out)
        run_locally(plan.jobs, workers_for(plan.configs, trains=False), "evaluating", progress)
        return Output(summarise(plan.manifest), out)


def summarise(manifest: Manifest) -> Summary:
    """Write a sweep's summary, once its jobs have run."""
    manifest.check_success_was_reported()
    summary = manifest.summary()
    write_summary(manifest.folder, summary, manifest.variants(), manifest.is_comparison)
    return summary


def json_or_error(output: Output[Record]) -> dict[str, Any]:
    """Return a command's result as JSON, or raise a SweepError if any of its jobs failed."""
    if isinstance(output.result, Summary) and output.result.failed:
        failed = output.result.failed
        first = f"{failed[0].name}, seed {failed[0].seed}: {failed[0].error}"
        message = f"{len(failed)} of the jobs in {output.out} failed. The first is {first}"
        raise SweepError(message, output.to_json())
    return output.to_json()


def run_sweep(
    composer: RunComposer, overrides: Overrides, ablate: bool, progress: bool | None = None
) -> Output[Summary]:
    """Run `sweep` or `ablate`, and return its typed summary. Finished jobs do not run again."""
    texts = sweep_texts(composer, overrides)
    plan = SweepPlan.of(composer, texts, ablate)
    warnings = check_plan(plan, ablate)
    out = plan.out
    settings = plan.cfg.settings
    scoring = scoring_of(plan.cfg.to_dict(), plan.cfg.hashes)
    before_training(plan.cfg, warnings)
    audits = warn_of_loopholes(plan.variants or {"": plan.cfg})
    verdicts = {name: audit.ranking.verdict for name, audit in audits.items()}
    missing = [
        SweepJob.of(job, out, cfg, plan.cfg, verdicts.get(job.variant))
        for job, cfg in plan.jobs
        if not job.folder(out).is_finished or return_under(scoring, job.folder(out)) is None
    ]
    ids = [job for job, _ in plan.jobs]
    missing = showing_first_seeds(missing, ids)
    manifest = Manifest(out, ids, plan.baseline or settings.baseline, settings.compare, warnings)
    with claim_for(out, "a sweep"), resumable(out):
        _with_loopholes(manifest, audits).write()
        Command.of(["ablate"] if ablate else ["train", "-m"], composer, texts).save(out)
        with live_page(out) as page:
            page.start()
            if len(missing) < len(ids):
                status.info(f"{len(ids) - len(missing)} of {len(ids)} jobs are already done.")
            if needs_hydra(plan.first) and (missing or not ids):
                launch(composer, plan.first, out, missing or plan.grid)
            else:
                workers = workers_for([plan.cfg, *plan.variants.values()])
                run_locally(missing, workers, "training", progress, page)
            manifest = _with_loopholes(manifest, audits)
            manifest.write()
            summary = summarise(manifest)
        variants = manifest.variants()
        record = _publish(plan, summary, variants)
    say_where_wandb_is(out, record, (run for runs in variants.values() for run in runs))
    return Output(summary, out)


def _with_loopholes(manifest: Manifest, audits: Mapping[str, Audit]) -> Manifest:
    """Add the quick audit's warnings, except those that a variant's trained policy refutes."""
    refuted = set()
    for job in manifest.jobs:
        run = job.folder(manifest.folder)
        verdict = run.result().audit if run.is_finished else None
        if verdict and verdict.withdrawn:
            refuted.add(job.variant)
    standing = {name: audit for name, audit in audits.items() if name not in refuted}
    details = (detail for _, detail in loophole_warnings(standing))
    return replace(manifest, warnings=[*manifest.warnings, *details])


def _publish(plan: SweepPlan, summary: Summary, variants: Variants) -> dict[str, Any]:
    """Log the summary as a W&B run, and return where it went."""

    def log(tracker: Tracker) -> None:
        chart = difference_chart(summary)
        page = plan.out / "report.html"
        media = {"summary": summary_rows(summary), "difference": chart, "report": page}
        tracker.log_media(answer_tables(summary) | media)
        runs = variants.get(str(summary.baseline))
        if runs:  # for an agent that asked for several seeds
            rates = [run.result().validation_success_rate or 0 for run in runs]
            tracker.summarise({"validation_success_rate": fmean(rates)})

    config = plan.cfg.to_dict() | {"variants": list(variants)}
    group = wandb_group(plan.out)
    return publish_summary(plan.cfg.settings.wandb, plan.out, group, config, summary.to_json(), log)
