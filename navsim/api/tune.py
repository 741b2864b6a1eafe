"""navsim.tune"""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from navsim.agents.training import one_thread
from navsim.api.audit import audit_in
from navsim.api.messages import (
    before_training,
    first_message,
    resumable,
    say_where_wandb_is,
    show_table,
)
from navsim.api.options import Output
from navsim.common.files import read_json, write_json
from navsim.common.log import Advance, progress_bar, status
from navsim.config.overrides import Overrides, as_texts, literal
from navsim.config.run_config import RunConfig
from navsim.reports.audit_record import AuditRecord
from navsim.reports.pages.tune import write_tune_page
from navsim.reports.tune import progress_note, space_table, trial_rows
from navsim.runs.memory import workers_for
from navsim.storage.command import Command
from navsim.storage.composing import Folder, Folders, RunComposer, composer_for
from navsim.storage.folder import find_runs
from navsim.storage.out import claim_for
from navsim.sweeps.jobs import SweepJob
from navsim.sweeps.launchers import launch, needs_hydra
from navsim.sweeps.naming import wandb_group
from navsim.tracking.tracker import Tracker, publish_summary
from navsim.tuning.defaults import scale_term
from navsim.tuning.journal import Journal, Trial
from navsim.tuning.plan import TunePlan
from navsim.tuning.preset import write_preset
from navsim.tuning.result import TuneResult, tune_result
from navsim.tuning.search import Progress, Search, TrialAudit
from navsim.workers.pool import Pool


def tune(
    overrides: Overrides = (),
    *,
    progress: bool | None = None,
    config_dir: Folders = None,
    config_name: str | None = None,
    from_run: Folder | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Search for weights that meet `tune.require`.

    Args:
        overrides: Command-line strings, or a flat or nested dict.
        progress: Whether to show a progress bar. By default, in a terminal or a notebook.
        config_dir: One or more folders with your own config files.
        config_name: The primary config file, in place of navsim's.
        from_run: A saved run whose config to start from.
        trust: Whether to run the code that someone else's run or file holds.

    Returns:
        The content of tune.json, and its folder as the key "out". `unmet` is a `status`, not an
        error.
    """
    composer = composer_for(config_dir, config_name, from_run, trust)
    return run_tune(composer, as_texts(overrides), progress).to_json()


def run_tune(
    composer: RunComposer, texts: Sequence[str], progress: bool | None = None
) -> Output[TuneResult]:
    """Run the search, and write the winner's preset, tune.json and the page."""
    plan = TunePlan.of(composer, texts, first_message)
    out = plan.out
    _introduce(plan)
    with claim_for(out, "a tune"), resumable(out), one_thread():
        Command.of(["tune"], composer, texts).save(out)
        with progress_bar("tuning", progress) as advance, Pool(workers_for([plan.cfg])) as pool:
            search = _search_for(plan, pool, advance)
            outcome = search.run()
        winner = outcome.winner
        first_run = plan.runs.ids(winner, "confirm")[0]
        tuned = plan.runs.config_of(winner, first_run, "confirm")
        write_preset(out, tuned)
        result = tune_result(search, outcome, plan.warnings, plan.overrules_preset(tuned))
        result.write(out / "tune.json")
        write_tune_page(out, result)
        record = _publish(plan.cfg, out, result)
    say_where_wandb_is(out, record, find_runs(out))
    return Output(result, out)


def _introduce(plan: TunePlan) -> None:
    """Show the reward, and the ranges that will be searched."""
    cfg = plan.cfg
    before_training(cfg, plan.warnings)
    held = "" if cfg.settings.tune.space else scale_term(cfg)
    show_table(space_table(plan.space.dimensions, plan.space.added, held))
    if cfg.settings.sim != cfg.quickest_sim:
        status.info(f"Every trial trains in {cfg.settings.sim}. sim=fast is many times quicker.")


def _search_for(plan: TunePlan, pool: Pool, advance: Advance) -> Search:
    """Return the search, which trains on `pool` or by Hydra's launcher and shows its progress."""

    def train(jobs: Sequence[SweepJob], on_progress: Advance) -> None:
        if needs_hydra(plan.draft):
            launch(plan.composer, plan.draft, plan.out, jobs)
        else:
            list(pool.start(jobs, on_progress))

    def show(now: Progress) -> None:
        advance(now.done, progress_note(now, plan.goal))

    journal = Journal.open(plan.out, plan.space)  # again, now that no one else can write
    audit = partial(_audit, plan, pool)
    return Search(
        plan.goal, plan.space, plan.screen, journal, plan.runs, train, audit, plan.batch_size, show
    )


def _audit(plan: TunePlan, pool: Pool, trial: Trial) -> TrialAudit:
    """Audit a trial's reward in full, unless the tune's folder already holds that audit."""
    folder = plan.out / f"audit_{trial.number}"
    record = folder / "settings.json"
    settings = asdict(plan.cfg.settings.audit)
    is_done = record.is_file() and (folder / "audit.json").is_file()
    if not (is_done and read_json(record)["audit"] == settings):
        shutil.rmtree(folder, ignore_errors=True)  # it is unfinished, or has other settings
        overrides = [*plan.runs.overrides(trial), "audit.mends=false", f"out={literal(folder)}"]
        run = plan.runs.finished(trial, "search")[0]
        audit_in(pool, plan.composer, [*plan.texts, *overrides], run)
        write_json(record, {"audit": settings})
    audit = AuditRecord.read(folder)
    findings = [finding.message for finding in audit.findings if finding.severity != "note"]
    return TrialAudit(audit.verdict, audit.searched or audit.exact, findings, folder.name)


def _publish(cfg: RunConfig, out: Path, result: TuneResult) -> dict[str, Any]:
    """Log the result as a W&B run, and return where it went."""

    def log(tracker: Tracker) -> None:
        tracker.log_media({"trials": trial_rows(result), "report": out / "report.html"})
        tracker.summarise({"status": result.status, "audit/verdict": result.audit.verdict})

    config = cfg.to_dict()
    return publish_summary(cfg.settings.wandb, out, wandb_group(out), config, result.to_json(), log)
