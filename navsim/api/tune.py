"""navsim.tune"""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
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
from navsim.common.errors import ConfigError
from navsim.common.files import read_json, write_json
from navsim.common.log import Advance, progress_bar, status
from navsim.config.composer import Composer
from navsim.config.overrides import Overrides, as_texts, key_of, literal, parse_override
from navsim.config.run_config import RunConfig
from navsim.reports.audit_record import AuditRecord
from navsim.reports.tune import progress_note, space_table, trial_rows, write_tune_page
from navsim.runs.checks import check_config, check_training
from navsim.runs.memory import workers_for
from navsim.storage.command import Command
from navsim.storage.composing import Folder, Folders, RunComposer, composer_for
from navsim.storage.folder import find_runs
from navsim.storage.identity import check_same_run
from navsim.storage.out import check_free, choose_out, claim_for
from navsim.sweeps.jobs import SweepJob
from navsim.sweeps.launchers import launch, needs_hydra
from navsim.sweeps.naming import wandb_group
from navsim.sweeps.preflight import check_requirements
from navsim.tracking.tracker import Tracker, publish_summary
from navsim.tuning.defaults import default_space, held
from navsim.tuning.goal import Goal
from navsim.tuning.journal import Journal, Trial
from navsim.tuning.preset import write_preset
from navsim.tuning.result import TuneResult, result_of
from navsim.tuning.runs import Runs
from navsim.tuning.screening import Screen
from navsim.tuning.search import Progress, Search, TrialAudit
from navsim.tuning.space import Space
from navsim.workers.pool import Pool
from navsim.workers.worker import available_cores

LAUNCHING = ("hydra/", "hydra.launcher")
LEAST_ROUNDS = 4  # with all trials in one batch, none could learn from another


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
        The content of tune.json, with its folder under `out`. `unmet` is a `status`, not an error.
    """
    composer = composer_for(config_dir, config_name, from_run, trust)
    return run_tune(composer, as_texts(overrides), progress).to_json()


def run_tune(
    composer: RunComposer, texts: Sequence[str], progress: bool | None = None
) -> Output[TuneResult]:
    typed = texts
    settings = composer.draft(texts).check_settings()
    if settings.require:  # a trial's weights are fixed
        asked = settings.require
        asked = f"({asked}) and ({settings.tune.require})" if settings.tune.require else asked
        texts = [*texts, f"tune.require={literal(asked)}", "require=null"]
    draft = composer.draft(texts)
    if draft.files.choices["hydra/sweeper"] != "basic" or "seeds" in draft.typed:
        raise ConfigError(
            "tune takes no hydra/sweeper and no seeds. Set tune.trials or tune.seeds."
        )
    # Merging leaves no trace of an empty table.
    if any(key_of(t) == "tune.space" and parse_override(t).value() == {} for t in texts):
        raise ConfigError("tune.space has 0 ranges. Give some, or leave it out for the default.")
    cfg = draft.check()
    texts = [t for t in texts if not key_of(t).startswith(LAUNCHING)]
    settings = cfg.settings
    goal = Goal.of(cfg.settings.tune)
    out = choose_out(settings.out, "tune")
    check_free(out, "a tune")
    warnings = check_training(cfg, trains_here=not needs_hydra(draft))
    screen = Screen(cfg, first_message)
    warnings += _check_goal(goal, cfg)
    space = _space(cfg, goal, screen)
    runs = Runs(space, out, partial(_with, composer, texts) if draft.referenced else None)
    _check_same_tune(out, space, runs)

    before_training(cfg, warnings)
    show_table(space_table(space.dimensions, space.added, "" if settings.tune.space else held(cfg)))
    if settings.sim != cfg.quickest_sim:
        status.info(f"Every trial trains in {settings.sim}. sim=fast is many times quicker.")
    batch = max(min(settings.workers or available_cores(), settings.tune.trials // LEAST_ROUNDS), 2)
    with claim_for(out, "a tune"), resumable(out), one_thread():
        Command.of(["tune"], composer, typed).save(out)
        with progress_bar("tuning", progress) as advance, Pool(workers_for([cfg])) as pool:

            def train(jobs: Sequence[SweepJob], advance: Advance) -> None:
                if needs_hydra(draft):
                    launch(composer, draft, out, jobs)
                else:
                    list(pool.start(jobs, advance))

            def show(now: Progress) -> None:
                advance(now.done, progress_note(now, goal))

            audit = partial(_audit, composer, texts, runs, out, pool)
            journal = Journal.open(out, space)  # again, now that no one else can write
            search = Search(goal, space, screen, journal, runs, train, audit, batch, show)
            outcome = search.run()
        found = runs.config_of(outcome.winner, runs.ids(outcome.winner, "confirm")[0], "confirm")
        write_preset(out, found)
        result = result_of(search, outcome, warnings, _is_overruled(composer, texts, out, found))
        result.write(out / "tune.json")
        write_tune_page(out, result)
        record = _publish(cfg, out, result)
    say_where_wandb_is(out, record, find_runs(out))
    return Output(result, out)


def _with(composer: Composer, texts: Sequence[str], more: Sequence[str]) -> RunConfig:
    return composer.compose([*texts, *more])


def _is_overruled(composer: Composer, texts: Sequence[str], out: Path, found: RunConfig) -> bool:
    """Return whether the preset gives another reward.

    An experiment and overrides both come after it.
    """
    with_preset = replace(composer, config_dirs=(*composer.config_dirs, (out / "conf").absolute()))
    try:
        reward = with_preset.compose([*texts, "rewards=tuned"]).reward
    except ConfigError:
        return True
    return reward.to_dict() != found.reward.to_dict()


def _publish(cfg: RunConfig, out: Path, result: TuneResult) -> dict[str, Any]:
    """Log the result as a W&B run, and return where it went."""

    def log(tracker: Tracker) -> None:
        tracker.log_media({"trials": trial_rows(result), "report": out / "report.html"})
        tracker.summarise({"status": result.status, "audit/verdict": result.audit.verdict})

    config = cfg.to_dict()
    return publish_summary(cfg.settings.wandb, out, wandb_group(out), config, result.to_json(), log)


def _check_same_tune(out: Path, space: Space, runs: Runs) -> None:
    users_trial = Trial(0, {})
    (first,) = runs.ids(users_trial, "search")
    if (out / first.variant).is_dir() and not first.folder(out).path.is_dir():
        raise ConfigError(f"{out} holds a tune from another seed. Choose another out.")
    check_same_run(first.folder(out), runs.config_of(users_trial, first, "search"))
    journal = Journal.open(out, space)
    for number in journal.confirmed:  # these alone show the evaluation's simulator
        trial = journal.trials[number]
        for job in runs.ids(trial, "confirm"):
            check_same_run(job.folder(out), runs.config_of(trial, job, "confirm"))


def _check_goal(goal: Goal, cfg: RunConfig) -> list[str]:
    """Refuse a goal that cannot be measured, and return any warnings about it."""
    check_requirements(cfg, goal.requirements, "tune", goal.objective)
    name = "training_sim_success_rate"
    if name in goal.metrics:
        raise ConfigError(f"tune: a trial has no {name} apart from its success_rate. Use that.")
    if not any(name.endswith("success_rate") for name in goal.metrics):
        return ["Nothing asks for success, so the search may trade it away. Require success_rate."]
    return []


def _space(cfg: RunConfig, goal: Goal, screen: Screen) -> Space:
    given = cfg.settings.tune.space
    space = default_space(cfg, goal.metrics, screen) if given is None else Space.of(cfg, given)
    middle = space.point_at([0.5] * len(space.dimensions))
    check_config(cfg.with_reward(space.reward_at(middle)))
    return space


def _audit(
    composer: RunComposer, texts: Sequence[str], runs: Runs, out: Path, pool: Pool, trial: Trial
) -> TrialAudit:
    folder = out / f"audit_{trial.number}"
    record = folder / "settings.json"
    settings = asdict(composer.compose(texts).settings.audit)
    is_done = record.is_file() and (folder / "audit.json").is_file()
    if not (is_done and read_json(record)["audit"] == settings):
        shutil.rmtree(folder, ignore_errors=True)  # it is unfinished, or has other settings
        more = [*runs.overrides(trial), "audit.mends=false", f"out={literal(folder)}"]
        audit_in(pool, composer, [*texts, *more], runs.finished(trial, "search")[0])
        write_json(record, {"audit": settings})
    audit = AuditRecord.read(folder)
    findings = [finding.message for finding in audit.findings if finding.severity != "note"]
    return TrialAudit(audit.verdict, audit.searched or audit.exact, findings, folder.name)
