"""Numbers, units and tables as text. The terminal, the pages and the figures share them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from navsim.env.task import TASKS
from navsim.env.types import Array

Data = Mapping[str, Any]  # the content of result.json, summary.json or audit.json

TIE = 1e-12


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    words: tuple[int, ...] = (0,)  # the columns that hold words, and so align left
    note: str = ""


def number(value: float | None, is_share: bool = False, signed: bool = False) -> str:
    if value is None:
        return "-"
    sign = "+" if signed else ""
    if is_share:
        return f"{value + 0.0:{sign}.1%}"
    return f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{value + 0.0:{sign}.4g}"


def is_rate_in(summary: Data, metric: str) -> bool:
    return metric.endswith("_rate") and metric in summary["shares"]


def interval(estimate: Data | None, is_rate: bool, signed: bool = False, unit: str = "%") -> str:
    if not estimate or estimate["mean"] is None:
        return "-"
    mean, low, high = (
        number(estimate[key], is_rate, signed).replace("%", suffix)
        for key, suffix in (("mean", unit), ("low", ""), ("high", ""))
    )
    if estimate["low"] is None:
        return mean
    return (
        f"{mean} (tied)" if estimate["high"] - estimate["low"] < TIE else f"{mean} [{low}, {high}]"
    )


def signed_interval(estimate: Data | None, is_rate: bool) -> str:
    return interval(estimate, is_rate, signed=True, unit=" pts")


def units_of(result: Data) -> dict[str, str]:
    """A run's. One that did not record them has those of its task."""
    if "units" in result["eval"]:
        return dict(result["eval"]["units"])
    task = TASKS.get(result["task"])
    return {"episode_length": "steps", **(task.metric_units if task else {})}


def unit_of(name: str, units: Mapping[str, str]) -> str:
    """Of a metric, of its percentile, or of its curve."""
    metric = (
        name.removeprefix("metric/")
        .removeprefix("validation/")
        .replace("episode/length", "episode_length")
    )
    return units.get(metric) or units.get(metric.removesuffix("_p5"), "")


def labelled(name: str, units: Mapping[str, str]) -> str:
    return f"{name} ({unit})" if (unit := unit_of(name, units)) else name


def spread(count: int, most: int) -> Array:
    """Up to `most` indices, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def rounded(values: Array) -> list[float]:
    return [float(f"{value:.5g}") for value in values.tolist()]
