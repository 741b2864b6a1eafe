"""What train, ablate and audit say before and after their work."""

import shlex
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from navsim.audits.findings import Finding
from navsim.audits.quick import quick_audits
from navsim.common.log import log, status
from navsim.common.secrets import concealed
from navsim.config.run_config import Recipe
from navsim.reports.formatting import Table, number
from navsim.runs.folder import RunFolder
from navsim.runs.tracking.upload import whereabouts
from navsim.workers.signals import raising_on_sigterm

STATES = {"loophole": "has a loophole", "fragile": "is fragile"}


def show_reward(recipe: Recipe) -> None:
    rows = []
    for name, entry in recipe.reward.entries.items():
        weights = [entry.weight, entry.schedule.to] if entry.schedule else [entry.weight]
        parameters = ", ".join(f"{k}={v}" for k, v in concealed(entry.parameters).items())
        kind = recipe.reward.terms[name].kind
        rows.append([name, entry.type, kind, " to ".join(map(number, weights)), parameters])
    columns = ["term", "type", "kind", "weight", "parameters"]
    show_table(Table(f"Reward for {recipe.task_name}", columns, rows, words=(0, 1, 2, 4)))
    for note in recipe.task.model_notes():
        status.info(note)


def show_table(table: Table) -> None:
    status.info(table.title, extra={"table": table})


def before_training(recipe: Recipe, notes: Sequence[str]) -> None:
    show_reward(recipe)
    for note in notes:
        warnings.warn(note, stacklevel=3)


def warn_of_loopholes(variants: Mapping[str, Recipe]) -> tuple[list[str], dict[str, str]]:
    """A line for each thing that the quick audit finds. Returns those, and each one's verdict.

    A single run is the variant with no name.
    """
    alike: dict[tuple[str, str | None], list[tuple[str, Finding]]] = {}
    verdicts: dict[str, str] = {}
    for name, audit in quick_audits(variants):
        verdicts[name] = audit.ranking.verdict
        for f in audit.findings[:1]:
            if f.severity in STATES or f.kind == "rules_changed":
                alike.setdefault((f.kind, f.behaviour), []).append((name, f))
    lines = []
    for (first, finding), *others in alike.values():
        line = finding.message
        if state := STATES.get(finding.severity):
            subject = f"the reward of {first}" if first else "the reward"
            likewise = f" Likewise {'; '.join(name for name, _ in others)}." * bool(others)
            line = (
                f"By the quick audit's scripts, {subject} {state}. {line}{likewise} "
                "`navsim audit` checks it by training, and offers mends."
            )
        log.warning(line)
        lines.append(line)
    return lines, verdicts


def say_where_wandb_is(
    folder: Path, own: Mapping[str, Any], jobs: Iterable[RunFolder] = ()
) -> None:
    """`own` is the record of the folder's tracker."""
    records = {folder: own} | {run.path: run.result()["wandb"] for run in jobs if run.is_finished}
    for line in whereabouts(folder, records):
        status.info(f"W&B:    {line}", extra={"closing": True})


@contextmanager
def resumable(out: Path) -> Iterator[None]:
    """Inside, SIGTERM stops the work as Ctrl-C does."""
    try:
        with raising_on_sigterm():
            yield
    except KeyboardInterrupt as interruption:
        fix = f"To resume, run the same command with {shlex.quote(f'out={out}')}"
        raise type(interruption)(fix) from None
