"""The look of a figure in print, and saving it."""

import io
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.figure import Figure

# From Okabe and Ito, dark and light in turn. Dashes and markers tell them apart in grey too.
COLOURS = ("#000000", "#e69f00", "#0072b2", "#cc79a7", "#d55e00", "#56b4e9", "#009e73")
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1)), (0, (2, 2)), (0, (7, 1.5)))
MARKERS = "osD^v"
CHARACTER = 0.058  # inches, on average
SETTINGS: dict[Any, Any] = {
    "font.size": 7.5,
    "axes.titlesize": 7.5,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.hashsalt": "navsim",
    "text.parse_math": False,  # a label with two $ in it stays text
}
UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


@contextmanager
def print_style() -> Iterator[None]:
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(SETTINGS)
        yield


def line_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}


def wrapped(text: str, inches: float) -> str:
    return textwrap.fill(text, max(int(inches / CHARACTER), 8))


def add_legend(figure: Figure, handles: Mapping[str, Artist]) -> None:
    """Add a legend below the axes. The figure grows by its height."""
    width = figure.get_figwidth()
    texts = [wrapped(label, width - 0.6) for label in handles]
    longest = max(len(line) for text in texts for line in text.split("\n"))
    columns = min(max(int(width / (0.55 + CHARACTER * longest)), 1), len(texts))

    legend = figure.legend(
        list(handles.values()),
        texts,
        loc="outside lower center",
        ncols=columns,
        handlelength=2.8,
        columnspacing=1,
    )
    figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)


def rendered(figure: Figure, format: str) -> bytes:
    """Return the bytes of the figure's file, with no date in it."""
    file = io.BytesIO()
    figure.savefig(file, format=format, metadata=UNDATED.get(format))
    return file.getvalue()
