"""Reads a CSV file's cells as numbers and as dates, however its locale writes those."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from navsim import Array

from .cells import Sheet

WORDS = {
    **dict.fromkeys(("true", "yes"), "1"),
    **dict.fromkeys(("false", "no"), "0"),
    **dict.fromkeys(("na", "n/a", "#n/a", "nan", "-nan", "null", "none", "-"), ""),
}
# By mark: a number in which it may separate thousands, as in 1,050 or 12.500,5.
GROUPED = {
    ",": r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?",
    ".": r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?",
}
SPACE_IN_NUMBER = "(?<=\\d)[ '\N{RIGHT SINGLE QUOTATION MARK}\N{NARROW NO-BREAK SPACE}](?=\\d{3})"
TIME_OF_DAY = r"\d:\d\d:\d\d"
BEFORE_THE_HOUR = r"[/_](?=\d\d?:)"  # as rostopic's tools write a date
DAY = pd.Timedelta(days=1)


class Numbers:
    """Parses some columns of a sheet. Those without dates show which mark is the decimal one."""

    def __init__(self, sheet: Sheet, columns: Sequence[int]) -> None:
        self._sheet = sheet
        self._columns = [column for column in columns if not self.has_dates(column)]

    def parse(self, column: int) -> Array:
        """Return a column's numbers, with NaN for a blank.

        Raises:
            ConfigError: If a cell is no number, or could be either of two.
        """
        cells = self._sheet.cells[column]
        if not self._has_commas:
            numbers = pd.to_numeric(cells, errors="coerce")
            if not _failed_to_parse(numbers, cells).any():
                return numbers.to_numpy(float)
        plain = self._with_decimal_points(_without_words(cells), column)
        return self._checked(pd.to_numeric(plain, errors="coerce"), plain, column, "a number")

    def has_dates(self, column: int) -> bool:
        """Return whether a column holds dates or times of day, judging by its first rows."""
        return bool(self._sheet.cells[column].head(100).str.contains(TIME_OF_DAY).any())

    def parse_dates(self, column: int) -> Array:
        """Return a column of dates or times of day, in seconds, with NaN for a blank."""
        cells = _without_words(self._sheet.cells[column]).str.upper()
        cells = cells.str.replace(BEFORE_THE_HOUR, " ", regex=True)
        cells = cells.str.replace(r"(?<=:\d\d),", ".", regex=True)
        dates = _as_dates(cells).where(cells.str.contains(TIME_OF_DAY))
        seconds = (dates - dates.min()).dt.total_seconds()
        has_no_day = cells.str.match(r"\d\d?:") & seconds.notna()
        seconds[has_no_day] = np.unwrap(seconds[has_no_day], period=DAY.total_seconds())
        return self._checked(seconds, cells, column, "a time")

    @cached_property
    def _has_commas(self) -> bool:
        cells = self._sheet.cells
        return any("," in "".join(cells[column].to_numpy()) for column in self._columns)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The decimal marks for which any of the columns gives evidence."""
        cells = self._sheet.cells
        return {mark for column in self._columns for mark in _decimal_marks_in(cells[column])}

    def _with_decimal_points(self, cells: "pd.Series[str]", column: int) -> "pd.Series[str]":
        """Return the cells with no thousands separators, and with a point as the decimal mark."""
        cells = cells.str.replace(SPACE_IN_NUMBER, "", regex=True)
        marks = _decimal_marks_in(cells) or self._decimal_marks
        if len(marks) == 1:
            separator = "." if "," in marks else ","
            is_grouped = cells.str.fullmatch(GROUPED[separator])
            cells = cells.mask(is_grouped, cells.str.replace(separator, "", regex=False))
        else:
            # With no evidence either way, a point is a decimal point.
            grouped = "|".join(GROUPED.values()) if marks else GROUPED[","]
            ambiguous = cells[cells.str.fullmatch(grouped)]
            if len(ambiguous):
                cell = ambiguous.iloc[0]
                mark = "comma" if "," in cell else "point"
                raise self._sheet.error(
                    ambiguous.index[0],
                    f"in '{cell}' under '{self._sheet.header[column]}', the "
                    f"{mark} may mark thousands or decimals. Save "
                    "the numbers with one decimal mark, and no thousands separator.",
                )
        return cells.str.replace(",", ".", regex=False)

    def _checked(
        self, numbers: "pd.Series[float]", cells: "pd.Series[str]", column: int, what: str
    ) -> Array:
        """Return the numbers as an array. Refuse a cell that is not blank, yet gave no number."""
        faulty = self._sheet.cells[column][_failed_to_parse(numbers, cells)]
        if len(faulty):
            raise self._sheet.error(
                faulty.index[0],
                f"'{faulty.iloc[0][:40]}' under '{self._sheet.header[column]}' is not {what}. "
                "Fix it, or delete that line.",
            )
        return np.asarray(numbers, float)


def _failed_to_parse(values: "pd.Series[Any]", cells: "pd.Series[str]") -> "pd.Series[bool]":
    """Flag the cells that are not blank, yet gave no value."""
    return values.isna() & (cells != "")


def _as_dates(cells: "pd.Series[str]") -> "pd.Series[pd.Timestamp]":
    """Return the dates. The day comes before the month if that keeps them closer together."""
    dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    if not _failed_to_parse(dates, cells).any():
        return dates
    dates = pd.to_datetime(cells, format="mixed", errors="coerce", utc=True)
    if dates.max() - dates.min() < DAY:
        return dates
    day_first = pd.to_datetime(cells, format="mixed", dayfirst=True, errors="coerce", utc=True)
    return min(dates, day_first, key=lambda reading: reading.max() - reading.min())


def _without_words(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Return the cells with flags as 0 or 1, and with each word for a blank as nothing."""
    return cells.str.lstrip("'").str.lower().replace(WORDS)


def _decimal_marks_in(cells: "pd.Series[str]") -> set[str]:
    """Return the marks that some cell has where no thousands separator could stand."""
    distinct = cells.drop_duplicates()
    marks = set()
    for mark, grouped in GROUPED.items():
        marked = distinct[distinct.str.contains(mark, regex=False)]
        if not marked.str.fullmatch(grouped).all():
            marks.add(mark)
    return marks
