"""What a command says while it works: warnings, status lines and progress.

Every warning goes through `warn`. Status lines go to the logger `navsim.status`. The command line
prints both; in Python the status lines are silent unless logging is set to INFO.
"""

import logging
import sys
import time
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

from navsim.common.secrets import hidden

log = logging.getLogger("navsim")
status = logging.getLogger("navsim.status")

Advance = Callable[[float, str], None]  # the fraction done, and a word on how it is going

BAR = "{desc} {percentage:3.0f}% |{bar:30}| {elapsed}<{remaining}{postfix}"


_recordings: list[dict[str, None]] = []
_muted = ContextVar("muted", default=False)
log.addHandler(logging.NullHandler())  # or Python would print each warning twice


class NavsimWarning(UserWarning):
    """Something that a reader of the result should know."""


def warn(text: str, even_if_muted: bool = False) -> None:
    """Give a warning, to the logger `navsim` and to Python's `warnings`."""
    if _muted.get() and not even_if_muted:
        return
    text = hidden(text)
    for recorded in _recordings:
        recorded[text] = None
    log.warning("%s", text)
    warnings.warn(text, NavsimWarning, stacklevel=2)


@contextmanager
def libraries_warning_through_log() -> Iterator[None]:
    """Send Python's warnings to the logger, in a process that shows the logger's warnings."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NavsimWarning)
        warnings.showwarning = lambda message, *where, **more: warn(str(message))
        yield


@contextmanager
def collected_warnings() -> Iterator[Collection[str]]:
    """Collect the warnings given meanwhile, each once, so that a result can keep them."""
    recorded: dict[str, None] = {}
    _recordings.append(recorded)
    try:
        yield recorded
    finally:
        _recordings.pop()


@contextmanager
def muted() -> Iterator[None]:
    """Silence warnings, for a trial run of code whose real run will give the same warnings."""
    token = _muted.set(True)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        _muted.reset(token)


@contextmanager
def progress_bar(label: str, show: bool | None = None) -> Iterator[Advance]:
    """Show progress.

    By default that is a bar in a terminal or a notebook, and elsewhere a line for each tenth.
    """
    if show is None:
        show = sys.stdout.isatty() or "ipykernel" in sys.modules
    if not show:
        yield _status_lines(label)
        return
    with tqdm(desc=label, total=1, bar_format=BAR, file=sys.stdout, miniters=0) as bar:

        def advance(done: float, note: str) -> None:
            bar.set_postfix_str(note, refresh=False)
            bar.update(done - bar.n)

        yield advance


def _status_lines(label: str) -> Advance:
    """Return a function that logs a status line for each tenth of the work."""
    began = time.monotonic()
    done_at_start = None  # above 0 for resumed work
    tenths_printed = 0

    def advance(done: float, note: str) -> None:
        nonlocal began, done_at_start, tenths_printed
        if done_at_start is None:
            began = time.monotonic()
            done_at_start = done
        tenths = int(done * 10)
        if tenths <= tenths_printed:
            return
        tenths_printed = tenths
        line = f"{label} {done:4.0%}  {note}"
        if done_at_start < done < 1:
            seconds_spent = time.monotonic() - began
            seconds_left = seconds_spent * (1 - done) / (done - done_at_start)
            line += f", {seconds_left:.0f} s left"
        status.info(line)

    return advance
