"""Tables of formatted text. The terminal and the pages show the same ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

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
