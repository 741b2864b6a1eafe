"""report.html: one file, which asks nothing of the network."""

import json
import re
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

from navsim.common.files import write_text

SCRIPTS = ("dom.js", "charts.js", "replay.js", "weights.js", "trials.js", "page.js")


def write_page(folder: Path, **data: Any) -> Path:
    own = files(__package__) / "web"
    parts = {
        "title": escape(data["title"]),
        "data": _as_script(data),
        "plotly": (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        "style": (own / "page.css").read_text("utf-8"),
        "scripts": "\n".join((own / name).read_text("utf-8") for name in SCRIPTS),
    }
    template = (own / "page.html").read_text("utf-8")
    write_text(folder / "report.html", re.sub(r"\{\{(\S+?)\}\}", lambda m: parts[m[1]], template))
    return folder / "report.html"


def _as_script(data: Any) -> str:
    """JSON that no text inside can break out of."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
