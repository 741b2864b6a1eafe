"""The page of unfinished work, which is written again as the work goes on."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path
from threading import Lock

from navsim.common.errors import ConfigError
from navsim.common.log import status
from navsim.reports.bands import Band
from navsim.reports.formatting import number, roughly
from navsim.reports.pages import blocks
from navsim.reports.pages.page import Headline, Page, Progress
from navsim.reports.unfinished import Unfinished, curves_so_far
from navsim.runs.trends import VALIDATION_SUCCESS
from navsim.storage.command import Command
from navsim.storage.folder import RunFolder, find_runs

FEWEST_SECONDS = 2  # between two versions of a live page
MOST_SECONDS = 60  # unless writing it is slow
COST = 0.015  # of the time, that writing it may take
MOST_VARIANTS = 5  # whose success is a headline
RESUME = "It has stopped. Run its command again, with this folder as out, to resume it."


class LivePage:
    """Writes a folder's page as often as that stays cheap."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = Lock()  # a pool reports from several threads
        self._began = time.monotonic()
        self._due = inf
        self._writing_time = 0.0
        self._first_report: tuple[float, float] | None = None  # its time, and the fraction done
        self.has_started = False

    def start(self) -> None:
        path = write_unfinished_page(self._folder, is_running=True, interval=FEWEST_SECONDS)
        status.info(f"Report: {path} (it follows the training)")
        self._due = time.monotonic() + FEWEST_SECONDS / 2
        self.has_started = True

    def refresh(self, done: float) -> None:
        """Write the page again, if that is due. `done` is the fraction of the work."""
        now = time.monotonic()
        self._first_report = self._first_report or (now, done)
        if now < self._due or not self._lock.acquire(blocking=False):
            return
        patience = min((now - self._began) / 50, MOST_SECONDS)  # a long run changes slowly
        interval = max(FEWEST_SECONDS, patience, self._writing_time / COST)
        first_time, first_done = self._first_report
        seconds_left = None
        if first_done < done < 1:
            seconds_left = (now - first_time) * (1 - done) / (done - first_done)
        before = time.thread_time()
        with suppress(OSError, ConfigError):  # no page is worth stopping the work for
            write_unfinished_page(
                self._folder, is_running=True, interval=interval, seconds_left=seconds_left
            )
        self._writing_time = time.thread_time() - before
        self._due = time.monotonic() + interval
        self._lock.release()


@contextmanager
def live_page(folder: Path) -> Iterator[LivePage]:
    """Yield a page that follows the work. If the work stops, the page says so."""
    page = LivePage(folder)
    try:
        yield page
    except BaseException:
        if page.has_started:
            with suppress(OSError, ConfigError):
                write_unfinished_page(folder, is_running=False)
        raise


def write_unfinished_page(
    folder: Path,
    out: Path | None = None,
    *,
    is_running: bool,
    interval: float = MOST_SECONDS,
    seconds_left: float | None = None,
) -> Path:
    """Write the page of the work in `folder`, there or into `out`. Return its path."""
    is_run = RunFolder(folder).is_started
    runs = find_runs(folder)
    config = runs[0].config() if runs else None
    unfinished = Unfinished.of(folder)
    curves = curves_so_far(folder)
    if is_run:  # whose curves need no name
        curves = {"": next(iter(curves.values()), {})}
    headlines = [Headline("steps so far", f"{unfinished.steps:,}"), *_success_so_far(curves)]
    if seconds_left is not None:
        headlines.insert(0, Headline("time left", roughly(seconds_left), "roughly"))
    lines = [unfinished.message] if is_running else [unfinished.message, RESUME]
    page = Page(
        kind="Run" if is_run else "Sweep",
        name=folder.absolute().name,
        subtitle=f"{config['task']['name']}, training in {config['sim']}." if config else "",
        command=str(Command.load(folder) or ""),
        headlines=headlines,
        overview=[blocks.answer(lines)],
        sections={"Training": blocks.curves(curves, {})},
        progress=Progress(is_running, time.time(), interval),
    )
    return page.write(out or folder)


def _success_so_far(curves: Mapping[str, Mapping[str, Band]]) -> Iterator[Headline]:
    """Yield the latest success rates: a run's two kinds, or the first variants' in training."""
    kinds = {"outcome/success": "in training"}
    if len(curves) == 1:
        kinds[VALIDATION_SUCCESS] = "in validation"
    for name, by_key in list(curves.items())[:MOST_VARIANTS]:
        for key, where in kinds.items():
            if key in by_key:
                rate = number(float(by_key[key].mean[-1]), as_percent=True)
                yield Headline(name or "success", rate, f"success {where}" if name else where)
