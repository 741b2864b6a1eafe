"""What train, ablate and audit say before and after their work."""

import shlex
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from navsim.audits.auditor import quick_audit
from navsim.config.recipe import Recipe
from navsim.errors import ConfigError, RewardError
from navsim.progress import log, status
from navsim.reports.tables import Table, number
from navsim.runs.tracking import sync_command


def show_reward(recipe: Recipe) -> None:
    rows = []
    for name, entry in recipe.reward.entries.items():
        weights = [entry.weight, entry.schedule.to] if entry.schedule else [entry.weight]
        parameters = ", ".join(f"{key}={value}" for key, value in entry.parameters.items())
        kind = recipe.reward.terms[name].kind
        rows.append([name, entry.type, kind, " to ".join(map(number, weights)), parameters])
    columns = ["term", "type", "kind", "weight", "parameters"]
    table = Table(f"Reward for {recipe.task_name}", columns, rows, words=(0, 1, 2, 4))
    status.info(table.title, extra={"table": table})


def before_training(recipe: Recipe, notes: Sequence[str], label: str = "The reward") -> None:
    """The reward, the checks' warnings, and the quick audit in a line. It never stops a run."""
    show_reward(recipe)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    try:
        findings = quick_audit(recipe).findings if recipe.config.audit.enabled else []
    except (ConfigError, RewardError) as error:
        log.warning(f"The audit was skipped. {error}")
        return
    for finding in findings:
        if finding.kind == "rules_changed":
            log.warning(finding.message)
    states = {"loophole": "has a loophole", "fragile": "is fragile"}
    for f in [finding for finding in findings if finding.severity in states][:1]:
        log.warning(f"{label} {states[f.severity]}. {f.message} `navsim audit` offers mends.")


def say_where_wandb_is(modes: set[str], url: str | None, folder: Path, pattern: str = "") -> None:
    if url:
        status.info(f"W&B:    {url}", extra={"closing": True})
    if modes & {"offline", "interrupted"}:
        command = sync_command(folder, pattern)
        status.info(f"W&B:    not uploaded. To upload: {command}", extra={"closing": True})


@contextmanager
def resumable(out: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        mend = f"To go on, run the same command with {shlex.quote(f'out={out}')}"
        raise KeyboardInterrupt(mend) from None
