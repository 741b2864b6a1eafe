"""What train, ablate and audit say before and after their work."""

import shlex
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from navsim.audits.findings import Finding
from navsim.audits.quick import quick_audits
from navsim.config.recipe import Recipe
from navsim.progress import log, status
from navsim.reports.tables import Table, number
from navsim.runs.tracking import sync_command

STATES = {"loophole": "has a loophole", "fragile": "is fragile"}


def show_reward(recipe: Recipe) -> None:
    rows = []
    for name, entry in recipe.reward.entries.items():
        weights = [entry.weight, entry.schedule.to] if entry.schedule else [entry.weight]
        parameters = ", ".join(f"{key}={value}" for key, value in entry.parameters.items())
        kind = recipe.reward.terms[name].kind
        rows.append([name, entry.type, kind, " to ".join(map(number, weights)), parameters])
    columns = ["term", "type", "kind", "weight", "parameters"]
    show_table(Table(f"Reward for {recipe.task_name}", columns, rows, words=(0, 1, 2, 4)))


def show_table(table: Table) -> None:
    status.info(table.title, extra={"table": table})


def before_training(recipe: Recipe, notes: Sequence[str]) -> None:
    show_reward(recipe)
    for note in notes:
        warnings.warn(note, stacklevel=3)


def warn_of_loopholes(variants: Mapping[str, Recipe]) -> list[str]:
    """A line for each thing that the quick audit finds. It returns them too.

    A single run is the variant with no name.
    """
    alike: dict[tuple[str, str | None], list[tuple[str, Finding]]] = {}
    for name, audit in quick_audits(variants):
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
    return lines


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
