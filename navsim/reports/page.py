"""report.html: one file, which asks nothing of the network."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from html import escape
from importlib.resources import files
from math import inf
from pathlib import Path
from threading import Lock
from time import monotonic, thread_time
from typing import Any

from navsim.common.errors import ConfigError
from navsim.common.files import write_text
from navsim.common.log import status

SCRIPTS = (
    "dom",
    "charts",
    "curves",
    "scene",
    "replay",
    "episodes",
    "map",
    "weights",
    "trials",
    "page",
)
FEWEST_SECONDS = 2  # between two versions of a live page
COST = 0.015  # of the time, that those may take


def write_page(folder: Path, **data: Any) -> Path:
    """Write the folder's page, and return its path.

    With `live`, an open page keeps reading its own file, until one comes without it.
    """
    parts = {"title": escape(data["title"]), "data": _as_script(data), **_fixed_parts()}
    html = re.sub(r"\{\{(\S+?)\}\}", lambda placeholder: parts[placeholder[1]], parts["page"])
    path = folder / "report.html"
    write_text(path, html)
    return path


class LivePage:
    """Writes a page again as work goes on, as often as that stays cheap."""

    def __init__(self, write: Callable[[], Path]) -> None:
        self._write = write
        self._lock = Lock()  # a pool reports from several threads
        self._began = monotonic()
        self._due = inf
        self.has_started = False

    def start(self) -> None:
        status.info(f"Report: {self._write()} (it follows the training)")
        self._due = monotonic() + FEWEST_SECONDS / 2
        self.has_started = True

    def refresh(self) -> None:
        """Write the page again, if that is due and no other thread is writing it."""
        if monotonic() < self._due or not self._lock.acquire(blocking=False):
            return
        before = thread_time()
        with suppress(OSError, ConfigError):  # no page is worth stopping the work for
            self._write()
        now = monotonic()
        patience = min((now - self._began) / 50, 60)  # a long run changes slowly
        writing_time = thread_time() - before
        self._due = now + max(FEWEST_SECONDS, patience, writing_time / COST)
        self._lock.release()


@cache
def _fixed_parts() -> dict[str, str]:
    assets = files(__package__) / "web"
    return {
        "page": (assets / "page.html").read_text("utf-8"),
        "plotly": (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        "style": (assets / "page.css").read_text("utf-8"),
        "scripts": "\n".join((assets / f"{name}.js").read_text("utf-8") for name in SCRIPTS),
    }


def _as_script(data: Any) -> str:
    """Return JSON for a script element, which no text inside can break out of."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
