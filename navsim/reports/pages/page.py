"""report.html: one file, which asks nothing of the network."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

from navsim.common.files import write_text
from navsim.reports.formatting import Tone

# In the order in which they need each other.
SCRIPTS = (
    "dom",
    "tables",
    "charts",
    "curves",
    "library",
    "scene",
    "stage",
    "choosers",
    "episodes",
    "map",
    "weights",
    "trials",
    "live",
    "page",
)

Block = Mapping[str, Any]  # its "kind" names the function in page.js that draws it


@dataclass(frozen=True)
class Headline:
    """One of the large figures at the top of a page."""

    label: str
    value: str
    detail: str = ""
    tone: Tone | None = None


@dataclass(frozen=True)
class Notice:
    """A line under the headlines, which opens to its whole text."""

    message: str
    severity: str = "warning"


@dataclass(frozen=True)
class Progress:
    """What an open page needs in order to follow unfinished work."""

    is_running: bool
    written: float  # in seconds since 1970
    interval: float  # seconds until the page should be written again


@dataclass(frozen=True, kw_only=True)
class Page:
    kind: str  # such as Run or Audit
    name: str
    subtitle: str
    command: str = ""
    headlines: Sequence[Headline] = ()
    notices: Sequence[Notice] = ()
    overview: Sequence[Block] = ()  # the answer, which stands beside the robot
    sections: Mapping[str, Sequence[Block]] = field(default_factory=dict)  # by title
    replays: Mapping[str, Any] | None = None
    variants: Sequence[str] = ()  # in the order in which they get their colours
    progress: Progress | None = None

    def write(self, folder: Path) -> Path:
        """Write the page into the folder, without its empty sections. Return its path."""
        sections = {title: blocks for title, blocks in self.sections.items() if blocks}
        parts = {
            **_fixed_parts(),
            "title": escape(f"{self.kind}: {self.name}"),
            "data": _as_script(vars(self) | {"sections": sections}),
        }
        html = re.sub(r"\{\{(\S+?)\}\}", lambda placeholder: parts[placeholder[1]], parts["page"])
        path = folder / "report.html"
        write_text(path, html)
        return path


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
    return json.dumps(data, separators=(",", ":"), default=asdict).replace("<", "\\u003c")
