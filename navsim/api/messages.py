"""What train, ablate and audit say before and after their work."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from navsim.audits.audit import Audit
from navsim.audits.quick import quick_audits
from navsim.common.log import status, warn
from navsim.common.secrets import concealed
from navsim.config.overrides import literal
from navsim.config.run_config import RunConfig
from navsim.reports.findings import finding_message
from navsim.reports.formatting import Table, listed, number
from navsim.runs.requirements.adaptation import cost_names
from navsim.storage.folder import RunFolder
from navsim.tracking.upload import whereabouts
from navsim.workers.signals import raising_on_sigterm

STATES = {"loophole": "has a loophole", "fragile": "is fragile"}
PLURAL_STATES = {"loophole": "have a loophole", "fragile": "are fragile"}


def show_reward(cfg: RunConfig) -> None:
    """Show the table of the reward's terms, and any notes on the task and its defaults."""
    rows = []
    for name, entry in cfg.reward.entries.items():
        weights = [entry.weight, entry.schedule.to] if entry.schedule else [entry.weight]
        parameters = ", ".join(
            f"{key}={value}" for key, value in concealed(entry.parameters).items()
        )
        kind = "difference" if name in cfg.reward.differenced else cfg.reward.terms[name].kind
        rows.append([name, entry.type, kind, " to ".join(map(number, weights)), parameters])
    columns = ["term", "type", "kind", "weight", "parameters"]
    show_table(Table(f"Reward for {cfg.task_name}", columns, rows, words=(0, 1, 2, 4)))
    for note in cfg.task.model_notes():
        status.info(note)
    kept = cfg.origin.inherited
    if kept:
        settings = " ".join(f"{key}={literal(value)}" for key, value in kept.items())
        status.info(f"Keeping the defaults that the work in out began with: {settings}")


def show_table(table: Table) -> None:
    status.info(table.title, extra={"table": table})


def before_training(cfg: RunConfig, warnings: Sequence[str]) -> None:
    """Show the reward, what `require` adds to it, and the warnings."""
    show_reward(cfg)
    costs = ", ".join(cost_names(cfg))
    if costs:
        status.info(f"Training adds a term for each requirement, and adapts its weight: {costs}.")
    limit = cfg.settings.require_steps
    if limit:
        status.info(f"Training continues until they hold, for at most {limit:,} steps.")
    for note in warnings:
        warn(note)


def warn_of_loopholes(variants: Mapping[str, RunConfig]) -> dict[str, Audit]:
    """Warn briefly of what the quick audit finds. A single run is the variant with no name."""
    audits = dict(quick_audits(variants))
    for brief, _ in loophole_warnings(audits):
        warn(brief)
    return audits


def loophole_warnings(by_variant: Mapping[str, Audit]) -> Iterator[tuple[str, str]]:
    """Yield each warning of a loophole, in brief and in full."""
    alike: dict[tuple[str, str | None], dict[str, Audit]] = {}
    for name, audit in by_variant.items():
        if not audit.findings:
            continue
        finding = audit.findings[0]
        if finding.severity in STATES or finding.kind == "rules_changed":
            behaviour = finding.candidate.name if finding.candidate else None
            alike.setdefault((finding.kind, behaviour), {})[name] = audit
    for audits in alike.values():
        audit = next(iter(audits.values()))
        brief = detail = first_message(audit)
        finding = audit.findings[0]
        if finding.candidate:
            state = _state(list(audits), finding.severity)
            would = "would" if finding.severity == "loophole" else "is close to preferring to"
            brief = (
                f"By the quick audit, {state}: the robot {would} "
                f"{finding.candidate.description}. `navsim audit` checks this and suggests fixes."
            )
            detail = f"{brief} In detail: {detail}"
        yield brief, detail


def _state(variants: Sequence[str], severity: str) -> str:
    """Say that the variants' rewards are fragile, or have a loophole. A lone run has no name."""
    if len(variants) > 1:
        return f"the rewards of {listed(variants)} {PLURAL_STATES[severity]}"
    subject = f"the reward of {variants[0]}" if variants[0] else "the reward"
    return f"{subject} {STATES[severity]}"


def first_message(audit: Audit) -> str:
    """Return the message of the audit's first finding."""
    return finding_message(audit.findings[0], audit.ranking)


def say_where_wandb_is(
    folder: Path, record_of_folder: Mapping[str, Any], jobs: Iterable[RunFolder] = ()
) -> None:
    """Say where the W&B runs of the folder and its jobs went."""
    records = {folder: record_of_folder}
    for run in jobs:
        record = run.result().wandb if run.is_finished else None
        if record:
            records[run.path] = record
    for line in whereabouts(folder, records):
        status.info(f"W&B:    {line}")


@contextmanager
def resumable(out: Path) -> Iterator[None]:
    """Inside, SIGTERM stops the work as Ctrl-C does."""
    try:
        with raising_on_sigterm():
            yield
    except KeyboardInterrupt as interruption:
        fix = f"To resume, run the same command with {shlex.quote(f'out={out}')}"
        raise type(interruption)(fix) from None
