"""navsim.audit"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, NamedTuple

from navsim.agents.training import one_thread
from navsim.api.messages import resumable, show_reward
from navsim.api.options import Output
from navsim.audits.audit import Audit
from navsim.audits.budget import estimate_duration
from navsim.audits.plan import AuditPlan
from navsim.common.log import Advance, log, progress_bar, warn
from navsim.config.overrides import Overrides, as_texts
from navsim.reports.audit import duration_line
from navsim.reports.audit_record import AuditRecord
from navsim.reports.pages.audit import write_audit_page
from navsim.runs.memory import workers_for
from navsim.storage.command import Command
from navsim.storage.composing import Folder, Folders, RunComposer, composer_for
from navsim.storage.folder import RunFolder
from navsim.storage.out import claim_for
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
        The content of audit.json, and its folder as the key "out". A loophole is a `verdict`, not
        an error.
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
    """Run an audit on a pool of workers that is started for it."""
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
    plan = AuditPlan.of(composer, texts, run)
    out = plan.out
    settings = plan.cfg.settings.audit

    def bar(label: str) -> AbstractContextManager[Advance]:
        if listener:
            return progress_bar(label, listener.progress)
        return nullcontext(lambda *_: None)

    resume_hint = resumable(out) if listener else nullcontext()
    with claim_for(out, "an audit"), resume_hint, one_thread():
        plan.check_out()  # again, now that no one else can write
        Command.of(["audit"], composer, texts).save(out)
        if listener:
            show_reward(plan.cfg)
        for note in plan.task_warnings:
            warn(note)
        if settings.search:
            training = plan.start_search()
            duration = estimate_duration(training)
            if duration:
                log.info(duration_line(duration, plan.training.settings.steps))
            attacker = plan.attacker(training, pool)
            with bar("searching") as advance:
                ranking, forecast = attacker.attack(advance)
            verdict = plan.conclude(ranking, forecast)
        else:
            verdict = plan.audit_by_scripts()

        tries_fixes = settings.search and settings.mends and verdict.needs_fixes
        result = _save(plan, verdict, is_partial=tries_fixes)
        if listener:
            listener.on_verdict(result)
        if tries_fixes:
            result = _save(plan, verdict.with_fixes(attacker, partial(bar, "testing fixes")))
        plan.discard_trainings()
    return result


def _save(plan: AuditPlan, audit: Audit, is_partial: bool = False) -> Output[AuditRecord]:
    """Write audit.json and the page. They are partial while fixes are still being tested."""
    record = AuditRecord.of(audit, [*plan.policy_warnings, *plan.task_warnings], is_partial)
    record.write(plan.out / "audit.json")
    write_audit_page(plan.out, record, audit)
    return Output(record, plan.out)
