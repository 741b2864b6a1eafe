"""Text, tables and warnings in a terminal."""

import logging
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from tqdm import tqdm

from navsim.common.log import libraries_warning_through_log, log, status, warn
from navsim.reports.formatting import Table, in_parts

WIDTH = 100
_shown: set[str] = set()  # the warnings that this command has printed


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
            is_text = index in table.words
            drawn.add_column(column, justify="left" if is_text else "right", overflow="fold")
        for row in table.rows:
            drawn.add_row(*row)
        say("")
        if table.title:
            say(table.title, style="bold")
        _console().print(drawn)
        say(*textwrap.wrap(table.note, WIDTH), style="dim")


def show_unwrapped(tables: Iterable[Table]) -> None:
    """Show each table in as many parts as it takes for no cell to wrap."""
    for table in tables:
        show(in_parts(table, _console().width))


def show_warnings(texts: Iterable[str]) -> int:
    """Print the warnings that were not printed as the command ran. Return the number of all."""
    unique = dict.fromkeys(texts)
    for text in unique:
        # A sweep's result says which variants have it, and a page may have more detail.
        if not any(shown in text or text in shown for shown in _shown):
            warn(text)
    return len(unique)


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if hasattr(record, "table"):
            show([record.table])
            say("")
        elif record.name == status.name:
            say(message)
        elif message not in _shown:
            _shown.add(message)
            prefix = "warning: " if record.levelno >= logging.WARNING else ""
            tqdm.write(prefix + message, sys.stderr)


@contextmanager
def printing_messages() -> Iterator[None]:
    """Print navsim's status lines, and each warning once, those of libraries too."""
    handler = _Printer()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    _shown.clear()
    try:
        with libraries_warning_through_log():
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = True
