"""Text, tables and notices in a terminal."""

import logging
import shutil
import sys
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from tqdm import tqdm

from navsim.common.log import log, status
from navsim.reports.formatting import Table

WIDTH = 100


def _console() -> Console:
    # Without markup, so that a user's [brackets] stay text.
    width = min(shutil.get_terminal_size().columns, WIDTH) if sys.stdout.isatty() else WIDTH
    return Console(markup=False, highlight=False, emoji=False, width=width)


def say(*lines: str, style: str | None = None) -> None:
    for line in lines:
        _console().print(line, style=style, soft_wrap=True)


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
        say(*textwrap.wrap(table.note, WIDTH), style="dim")


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.closing: list[str] = []
        self._seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if hasattr(record, "table"):
            show([record.table])
            say("")
        elif hasattr(record, "closing"):
            self.closing.append(message)
        elif record.name == status.name:
            say(message)
        elif message not in self._seen:
            self._seen.add(message)
            prefix = "warning: " if record.levelno >= logging.WARNING else ""
            tqdm.write(prefix + message, sys.stderr)


@contextmanager
def showing_notices() -> Iterator[None]:
    """navsim's log and Python's warnings, each once and in one line."""
    handler, level = _Notices(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where, **more: log.warning("%s", message)
            yield
        say(*handler.closing)
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = True
