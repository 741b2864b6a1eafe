"""Tables of formatted text. The terminal and the pages show the same ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Data = Mapping[str, Any]  # the content of result.json, summary.json or audit.json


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
    return mean if estimate["low"] is None else f"{mean} [{low}, {high}]"


def signed_interval(estimate: Data | None, is_rate: bool) -> str:
    return interval(estimate, is_rate, signed=True, unit=" pts")


def labelled(metric: str, units: Mapping[str, str]) -> str:
    """With its unit, which a percentile shares with its metric."""
    unit = units.get(metric) or units.get(metric.rpartition("_p")[0])
    return f"{metric} ({unit})" if unit else metric
