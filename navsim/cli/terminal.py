"""Tables, notices and progress: live in a terminal, and plain lines when piped."""

import logging
import shlex
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich import box, progress
from rich.console import Console
from rich.table import Table as RichTable

from navsim.report.tables import Table

Advance = Callable[[float, str], None]  # the share done, and a word on how it is going


def _console() -> Console:
    # Without markup, so that a user's [brackets] stay text.
    width = None if sys.stdout.isatty() else 200
    return Console(markup=False, highlight=False, emoji=False, width=width)


def say(*lines: str, style: str | None = None) -> None:
    for line in lines:
        _console().print(line, style=style, soft_wrap=True)


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr, flush=True)


def show(tables: Iterable[Table]) -> None:
    for table in tables:
        drawn = RichTable(box=box.SIMPLE_HEAD if sys.stdout.isatty() else None, show_edge=False)
        for index, column in enumerate(table.columns):
            drawn.add_column(
                column, justify="left" if index in table.words else "right", overflow="fold"
            )
        for row in table.rows:
            drawn.add_row(*row)
        say("", table.title, style="bold")
        _console().print(drawn)
        say(*filter(None, [table.note]), style="dim")


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._seen:
            self._seen.add(message)
            prefix = "warning: " if record.levelno >= logging.WARNING else ""
            print(prefix + message, file=sys.stderr, flush=True)


@contextmanager
def showing_notices() -> Iterator[None]:
    """navsim's log and Python's warnings, each once and in one line."""
    log, handler = logging.getLogger("navsim"), _Notices()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where, **more: log.warning("%s", message)
            yield
    finally:
        log.removeHandler(handler)
        log.propagate = True


@contextmanager
def resumable(out: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(
            f"To go on, run the same command with {shlex.quote(f'out={out}')}"
        ) from None


@contextmanager
def progress_bar(label: str) -> Iterator[Advance]:
    if not sys.stdout.isatty():
        yield _plain_progress(label)
        return
    columns = (
        progress.TextColumn(label),
        progress.BarColumn(30),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
    )
    with progress.Progress(*columns, refresh_per_second=2) as bar:
        task = bar.add_task("", total=1)
        yield lambda done, status: bar.update(task, completed=done, description=status)


def _plain_progress(label: str) -> Advance:
    began, first, printed = time.monotonic(), None, 0

    def advance(done: float, status: str) -> None:
        nonlocal began, first, printed
        if first is None:
            began, first = time.monotonic(), done
        if int(done * 10) > printed:
            printed, spent = int(done * 10), time.monotonic() - began
            left = f", {spent * (1 - done) / (done - first):.0f} s left" if first < done < 1 else ""
            print(f"{label} {done:4.0%}  {status}{left}", flush=True)

    return advance
