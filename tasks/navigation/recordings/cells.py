"""Reads the cells of a CSV file as text, each row with the number of its line."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from navsim import Array, ConfigError, plain_signs, read_text

MAX_BYTES = 200e6
MOST_TITLE_LINES = 100
MOST_SPARE_CELLS = 100  # empty ones, at the end of a row
DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class Sheet:
    """The rows under a file's header.

    Attributes:
        cells: The text of each cell. Rows are indexed by their line, and columns by their place.
        counts: How many cells each row has.
    """

    path: Path
    header: list[str]
    cells: pd.DataFrame
    counts: "pd.Series[int]"

    def error(self, line: int, problem: str) -> ConfigError:
        return ConfigError(f"{self.path}, line {line}: {problem}")

    def only(self, rows: "pd.Series[bool]") -> "Sheet":
        """Return the sheet with only the rows that are flagged."""
        return Sheet(self.path, self.header, self.cells[rows], self.counts[rows])

    def check_counts(self, least: int) -> None:
        """Refuse a row with fewer than `least` cells, or with more than the header."""
        has_more = (self.cells.iloc[:, len(self.header) :] != "").any(axis=1)
        faulty = self.counts[has_more | (self.counts < least)]
        if len(faulty):
            raise self.error(
                faulty.index[0],
                f"it has {faulty.iloc[0]} cells, and the header {len(self.header)}. "
                "Fix or delete that line.",
            )


def read_sheet(path: Path, is_header: Callable[[Sequence[str]], bool]) -> Sheet | None:
    """Return the rows under the first line that `is_header`, or None if no line is.

    Empty rows and repeats of the header are left out.
    """
    if path.stat().st_size > MAX_BYTES:
        raise ConfigError(
            f"{path} is over {MAX_BYTES / 1e6:.0f} MB, the limit for a CSV. Split it."
        )
    lines = re.split(r"\r\n|\r|\n", plain_signs(read_text(path)))
    for number, line in enumerate(lines[:MOST_TITLE_LINES], 1):
        for delimiter in DELIMITERS:
            header = _split(line, delimiter)
            if is_header(header):
                return _read_rows(path, header, lines[number - 1 :], number, delimiter)
    return None


def _split(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # such as a cell of over 131,072 characters, which no header has
        return []
    return [cell.strip() for cell in cells]


def _read_rows(
    path: Path, header: list[str], lines: Sequence[str], first_line: int, delimiter: str
) -> Sheet:
    """Read `lines`, the first of which is the header and stands on `first_line` of the file."""
    delimiters = np.array([line.count(delimiter) for line in lines])
    width = min(delimiters.max() + 1, len(header) + MOST_SPARE_CELLS)
    text = "\n".join(lines)
    has_quotes = '"' in text
    try:
        cells = _parse(text, delimiter, width)
    except pd.errors.ParserError as error:
        if "EOF inside string" not in str(error):
            line = first_line + int(delimiters.argmax())
            raise ConfigError(f"{path}, line {line}: it has too many cells. Fix it.") from None
        last_row = _parse(f'{text}"', delimiter, width).iloc[-1]
        line = first_line + len(lines) - 1 - "".join(last_row).count("\n")
        raise _open_quote(path, line) from None

    # A quoted cell may hold line breaks and delimiters, so a row is not always a line.
    quoted_breaks = _count_in_cells(cells, "\n") if has_quotes else np.zeros(len(cells), int)
    starts = np.arange(len(cells)) + np.cumsum(quoted_breaks) - quoted_breaks
    counts = np.add.reduceat(delimiters, starts) + 1
    cells.index = pd.Index(first_line + starts)
    if has_quotes:
        quoted_delimiters = _count_in_cells(cells, delimiter)
        has_swallowed_rows = (quoted_breaks > 0) & (quoted_delimiters >= len(header) - 1)
        if has_swallowed_rows.any():
            raise _open_quote(path, cells.index[has_swallowed_rows][0])
        counts -= quoted_delimiters

    cells = cells.apply(lambda column: column.str.strip())
    is_empty = (cells == "").all(axis=1)
    is_header = (cells == cells.iloc[0]).all(axis=1)
    sheet = Sheet(path, header, cells, pd.Series(counts, cells.index))
    return sheet.only(~(is_empty | is_header))


def _parse(text: str, delimiter: str, width: int) -> pd.DataFrame:
    return pd.read_csv(
        io.StringIO(text),
        sep=delimiter,
        header=None,
        names=range(width),
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )


def _count_in_cells(cells: pd.DataFrame, character: str) -> Array:
    """Return how often a character occurs in the cells of each row."""
    return np.array(["".join(row).count(character) for row in cells.to_numpy()])


def _open_quote(path: Path, line: int) -> ConfigError:
    return ConfigError(
        f'{path}, line {line}: a quotation mark (") is not closed, so the rows after it would be '
        "lost. Close it, or delete it."
    )
