"""What a command says while it works.

Warnings go to the logger `navsim`, and running commentary to `navsim.status`. The command line
prints both; in Python the commentary is silent unless logging is set to INFO.
"""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from navsim.common.secrets import hidden

log, status = logging.getLogger("navsim"), logging.getLogger("navsim.status")

Advance = Callable[[float, str], None]  # the share done, and a word on how it is going

BAR = "{desc} {percentage:3.0f}% |{bar:30}| {elapsed}<{remaining}{postfix}"


@contextmanager
def hearing() -> Iterator[list[str]]:
    """Gathers the warnings that are given meanwhile, so that a page can repeat them."""
    said: list[str] = []

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING and (text := hidden(record.getMessage())) not in said:
            said.append(text)
        return True

    log.addFilter(note)  # A handler would keep Python from printing them by itself.
    try:
        yield said
    finally:
        log.removeFilter(note)


@contextmanager
def progress_bar(label: str, show: bool | None = None) -> Iterator[Advance]:
    """By default a bar in a terminal or a notebook, and elsewhere a status line for each tenth."""
    if not (sys.stdout.isatty() or "ipykernel" in sys.modules if show is None else show):
        yield _status_lines(label)
        return
    with tqdm(desc=label, total=1, bar_format=BAR, file=sys.stdout, miniters=0) as bar:

        def advance(done: float, note: str) -> None:
            bar.set_postfix_str(note, refresh=False)
            bar.update(done - bar.n)

        yield advance


def _status_lines(label: str) -> Advance:
    began, first, printed = time.monotonic(), None, 0

    def advance(done: float, note: str) -> None:
        nonlocal began, first, printed
        if first is None:
            began, first = time.monotonic(), done
        if int(done * 10) > printed:
            printed, spent = int(done * 10), time.monotonic() - began
            left = f", {spent * (1 - done) / (done - first):.0f} s left" if first < done < 1 else ""
            status.info(f"{label} {done:4.0%}  {note}{left}")

    return advance
