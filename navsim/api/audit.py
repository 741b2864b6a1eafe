"""navsim.audit"""

import shutil
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from navsim.agents.training import one_thread
from navsim.api.messages import resumable, show_reward
from navsim.api.options import Output
from navsim.audits.attack import Attacker
from navsim.audits.audit import Audit
from navsim.audits.budget import duration_of, search_config, within_budget
from navsim.audits.candidates import Entrant
from navsim.audits.folder import (
    TRAININGS,
    Policies,
    check_same_audit,
    record_subject,
    recorded_steps,
)
from navsim.audits.reference import NAMED
from navsim.audits.runner import CandidateRunner
from navsim.common.errors import ConfigError
from navsim.common.files import file_hash
from navsim.common.log import Advance, collected_warnings, log, progress_bar, status, warn
from navsim.config.overrides import Overrides, as_texts
from navsim.config.run_config import RunConfig
from navsim.reports.audit import duration_line, write_audit_page
from navsim.reports.audit_record import AuditRecord
from navsim.runs.checks import check_config, check_training
from navsim.runs.compatibility import changed_meanings, check_readable
from navsim.runs.memory import workers_for
from navsim.storage.checkpoint import Checkpoint
from navsim.storage.command import Command
from navsim.storage.composing import Folder, Folders, RunComposer, composer_for
from navsim.storage.folder import RunFolder
from navsim.storage.out import choose_out, claim_for
from navsim.storage.warnings import warn_of
from navsim.workers.pool import Pool


def audit(
    overrides: Overrides = (),
    *,
    progress: bool | None = None,
    config_dir: Folders = None,
    config_name: str | None = None,
    from_run: Folder | None = None,
    trust: bool = False,
    on_verdict: Callable[[dict[str, Any]], object] = lambda result: None,
) -> dict[str, Any]:
    """Look for loopholes in the reward, and test fixes for them.

    Args:
        overrides: Command-line strings, or a flat or nested dict.
        progress: Whether to show a progress bar. By default, in a terminal or a notebook.
        config_dir: One or more folders with your own config files.
        config_name: The primary config file, in place of navsim's.
        from_run: A saved run whose config to start from.
        trust: Whether to run the code that someone else's run or file holds.
        on_verdict: Called with the result as soon as there is a verdict, before any fix.

    Returns:
        The content of audit.json, with its folder under `out`. A loophole is a `verdict`, not an
        error.
    """
    composer = composer_for(config_dir, config_name, from_run, trust)
    texts = as_texts(overrides)
    listener = Listener(progress, lambda output: on_verdict(output.to_json()))
    return run_audit(composer, texts, listener).to_json()


class Listener(NamedTuple):
    progress: bool | None
    on_verdict: Callable[[Output[AuditRecord]], object]


def run_audit(
    composer: RunComposer, texts: Sequence[str], listener: Listener
) -> Output[AuditRecord]:
    with Pool(workers_for([composer.compose(texts)])) as pool:
        return audit_in(pool, composer, texts, composer.run, listener)


def audit_in(
    pool: Pool,
    composer: RunComposer,
    texts: Sequence[str],
    run: RunFolder | None,
    listener: Listener | None = None,
) -> Output[AuditRecord]:
    """Run an audit on the workers of `pool`.

    The policy of `run` joins the behaviours. With no listener, it shows no progress.
    """
    cfg = composer.compose(texts)
    settings = cfg.settings.audit
    sim = cfg.audit_sim
    check_config(cfg, sim)
    of_task = cfg.task.preflight_warnings([sim])
    out = choose_out(cfg.settings.out, "audit")
    runner = CandidateRunner(cfg, not settings.search)
    with collected_warnings() as said:
        policies = _add_policies(runner, cfg, run)
    check_same_audit(out, cfg, policies)
    if settings.search:
        # It trains in the audit's simulator, on the budget that suits that.
        more = [f"sim={sim}", f"eval.sim={sim}", "eval.video=false", "eval.gui=false"]
        training = composer.compose([*texts, *more])
        check_training(training, may_be_empty=True)
    warnings = [*said, *of_task]

    def bar(label: str) -> AbstractContextManager[Advance]:
        return progress_bar(label, listener.progress) if listener else nullcontext(lambda *_: None)

    with claim_for(out, "an audit"), resumable(out) if listener else nullcontext(), one_thread():
        check_same_audit(out, cfg, policies)  # again, now that no one else can write
        Command.of(["audit"], composer, texts).save(out)
        if listener:
            show_reward(cfg)
        for note in of_task:
            warn(note)
        if settings.search:
            training = _start_search(out, cfg, policies, training)
            searching = search_config(composer, [*texts, *more], training)
            attacker = Attacker(training, runner, pool, (out / TRAININGS).absolute(), searching)
            with bar("searching") as advance:
                ranking, forecast = attacker.attack(advance)
        else:
            record_subject(out, cfg, policies, None)
            ranking = runner.ranking(cfg.reward)
            forecast = None
        unreported = cfg.task.unreported_success(cfg.rules.success_inputs)
        if unreported and not ranking.reference:
            shutil.rmtree(out / TRAININGS, ignore_errors=True)  # `out` is free for the fix
            raise ConfigError(unreported)
        found = Audit.of(cfg, ranking, forecast)
        tries_fixes = settings.search and settings.mends and found.needs_fixes
        result = _save(found, out, warnings, is_partial=tries_fixes)
        if listener:
            listener.on_verdict(result)
        if tries_fixes:
            result = _save(found.with_fixes(attacker, partial(bar, "testing fixes")), out, warnings)
        shutil.rmtree(out / TRAININGS, ignore_errors=True)
    return result


def _start_search(out: Path, cfg: RunConfig, policies: Policies, training: RunConfig) -> RunConfig:
    """Return `training` within its budget, which a resumed audit keeps whatever today's speed."""
    full_steps = training.settings.steps
    training = within_budget(training)
    finished = list((out / TRAININGS).glob("*.pt"))
    if finished:
        status.info(f"Resuming: {len(finished)} of its trainings are already done.")
        training = training.replace(steps=recorded_steps(out))
    record_subject(out, cfg, policies, training.settings.steps)
    duration = duration_of(training)
    if duration:
        log.info(duration_line(duration, full_steps))
    return training


def _add_policies(runner: CandidateRunner, cfg: RunConfig, source: RunFolder | None) -> Policies:
    """Add the policies of --from and of audit.solve, and return them."""
    policies = {}
    solve = cfg.settings.audit.solve
    runs = {"run": source} if source and source.checkpoint.is_file() else {}
    for name, run in (runs | ({NAMED: RunFolder(Path(solve))} if solve else {})).items():
        try:
            trained = Checkpoint.load(run.checkpoint)
            check_readable(cfg, trained)
        except ConfigError as error:
            if name == NAMED:
                raise ConfigError(f"audit.solve: {error}") from None
            warn(f"The run's policy is left out. {error}")
            continue
        warn_of(run)
        for note in changed_meanings(cfg, run, trained):
            warn(note)
        runner.entrants[name] = Entrant.trained(trained, "named" if name == NAMED else "run")
        policies[name] = file_hash(run.checkpoint)
    return policies


def _save(
    found: Audit, out: Path, warnings: list[str], is_partial: bool = False
) -> Output[AuditRecord]:
    record = AuditRecord.of(found, warnings, is_partial)
    record.write(out / "audit.json")
    write_audit_page(out, record, found)
    return Output(record, out)
