"""The page of work in progress."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from navsim.common.errors import ConfigError
from navsim.reports.page import LivePage
from navsim.reports.unfinished import write_unfinished_page


@contextmanager
def live_page(folder: Path) -> Iterator[LivePage]:
    """Yield a page that follows the work.

    If the work stops, the page says so and stops following.
    """
    page = LivePage(partial(write_unfinished_page, folder, is_live=True))
    try:
        yield page
    except BaseException:
        if page.has_started:
            with suppress(OSError, ConfigError):
                write_unfinished_page(folder)
        raise
