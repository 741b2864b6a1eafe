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
