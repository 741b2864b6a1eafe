"""Numbers, units and tables as text. The terminal, the pages and the figures share them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from navsim.agents.intervals import Estimate
from navsim.agents.summary import base_of, scene_and_metric
from navsim.env.types import Array

TIE = 1e-12
GUTTER = 3  # characters between two columns, in a terminal

Tone = Literal["good", "bad", "doubt", "faint", "strong"]


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    words: tuple[int, ...] = (0,)  # the columns that hold words, and so align left
    note: str = ""
    tones: Mapping[tuple[int, int], Tone] = field(default_factory=dict)  # by row and column


def in_parts(table: Table, width: int) -> list[Table]:
    """Cut a table into the fewest equal parts that fit so many characters across.

    Each part repeats the columns of words.
    """
    columns = zip(table.columns, *table.rows, strict=True)
    widths = [GUTTER + max(map(len, "\n".join(cells).split("\n"))) for cells in columns]
    others = [index for index in range(len(widths)) if index not in table.words]
    for count in range(1, len(others) + 1):
        groups = [sorted([*table.words, *part]) for part in np.array_split(others, count)]
        if all(sum(widths[index] for index in group) <= width for group in groups):
            break
    parts: list[Table] = []
    for group in groups:
        rows = [[row[index] for index in group] for row in table.rows]
        title = "" if parts else table.title
        tones = {
            (row, group.index(column)): tone
            for (row, column), tone in table.tones.items()
            if column in group
        }
        words = tuple(group.index(index) for index in table.words)
        headings = [table.columns[index] for index in group]
        parts.append(Table(title, headings, rows, words, tones=tones))
    parts[-1] = replace(parts[-1], note=table.note)
    return parts


def number(value: float | None, as_percent: bool = False, signed: bool = False) -> str:
    """Format a number to four digits, or as a percentage. None becomes a dash."""
    if value is None:
        return "-"
    sign = "+" if signed else ""
    if as_percent:
        return f"{value + 0.0:{sign}.1%}"
    return f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{value + 0.0:{sign}.4g}"


def interval(
    estimate: Estimate | None, as_percent: bool, signed: bool = False, unit: str = "%"
) -> str:
    """Format an estimate as "mean [low, high]", as far as those are known."""
    if not estimate or estimate.mean is None:
        return "-"
    mean = number(estimate.mean, as_percent, signed).replace("%", unit)
    if estimate.low is None or estimate.high is None:
        return mean
    if estimate.high - estimate.low < TIE:
        return f"{mean} (tied)"
    low = number(estimate.low, as_percent, signed).rstrip("%")
    high = number(estimate.high, as_percent, signed).rstrip("%")
    return f"{mean} [{low}, {high}]"


def signed_interval(estimate: Estimate | None, as_percent: bool) -> str:
    """Format a difference, with its sign. A difference of rates is in percentage points."""
    return interval(estimate, as_percent, signed=True, unit=" pts")


def unit_of(name: str, units: Mapping[str, str]) -> str:
    """Return the unit of a metric, of its percentile, or of its curve."""
    _, metric = scene_and_metric(name)
    metric = (
        metric.removeprefix("metric/")
        .removeprefix("validation/")
        .removeprefix("margin/")
        .replace("episode/length", "episode_length")
    )
    return units.get(metric) or units.get(base_of(metric), "")


def labelled(name: str, units: Mapping[str, str]) -> str:
    """Return a metric's name, with its unit in brackets if it has one."""
    unit = unit_of(name, units)
    return f"{name} ({unit})" if unit else name


def listed(names: Sequence[str]) -> str:
    """Join names as in "a, b and c"."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def roughly(seconds: float) -> str:
    """Format a duration that is only an estimate."""
    if seconds >= 90 * 60:
        return f"{seconds / 3600:.1f} hours"
    if seconds >= 90:
        return f"{seconds / 60:.0f} minutes"
    return f"{max(round(seconds, -1), 10):.0f} seconds"


def rounded(values: Array) -> list[Any]:
    """Round to five digits, as nested lists. JSON has no NaN, so that becomes None."""
    known = np.nan_to_num(np.asarray(values, float), nan=0, posinf=0, neginf=0)
    exponent = np.floor(np.log10(np.where(known == 0, 1, abs(known))))
    scale = 10.0 ** (4 - exponent).clip(0, 22)
    listed = np.array(np.round(known * scale) / scale, object)
    listed[~np.isfinite(values)] = None
    return list(listed.tolist())
