"""A table as LaTeX and as Markdown. Its strong cells are bold, and the user's text stays text."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pylatexenc.latexencode import unicode_to_latex

from navsim.reports.formatting import Table, in_parts

CHARACTERS = 20  # to an inch, in LaTeX's footnote size
HEADING = 9  # characters in a line of a heading, unless its column is wider
IN_MATH = {
    "−": "$-$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "±": r"$\pm$",
    "²": "$^2$",
    "³": "$^3$",
}


def as_latex(table: Table, notes: Sequence[str], inches: float) -> str:
    """Return a bare tabular, so that the paper's own float and caption go around it.

    A table that is wider than the inches is cut into parts, one under the other.
    """
    comments = ["Needs \\usepackage{booktabs}.", table.note, *notes]
    parts = in_parts(_with_narrow_headings(table), round(CHARACTERS * inches))
    body = "\n\\\\ \\addlinespace\n".join(map(_tabular, parts))
    if len(parts) > 1:
        body = f"\\begin{{tabular}}{{@{{}}l@{{}}}}\n{body}\n\\end{{tabular}}"
    lines = [
        *(f"% {' '.join(comment.split())}" for comment in comments),
        r"{\footnotesize\setlength{\tabcolsep}{4pt}%",
        body + "}",
    ]
    return "\n".join(lines) + "\n"


def _with_narrow_headings(table: Table) -> Table:
    headings = []
    for heading, *cells in zip(table.columns, *table.rows, strict=True):
        width = max(HEADING, *map(len, cells))
        with_its_arrow = re.sub(" (?=[↑↓])", "\N{NO-BREAK SPACE}", heading)
        headings.append(textwrap.fill(with_its_arrow, width, break_long_words=False))
    return replace(table, columns=headings)


def _tabular(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        first, *others = cells
        if first.startswith(("[", "*")):
            first = f"{{{first}}}"  # or it would be read as part of the line break before it
        return " & ".join([first, *others]) + r" \\"

    alignment = ["l" if k in table.words else "r" for k in range(len(table.columns))]
    headings = map(_latex_heading, table.columns, alignment)
    rows = [
        [
            rf"\textbf{{{_latex(cell)}}}" if _is_bold(table, row, column) else _latex(cell)
            for column, cell in enumerate(cells)
        ]
        for row, cells in enumerate(table.rows)
    ]
    lines = [
        rf"\begin{{tabular}}{{@{{}}{''.join(alignment)}@{{}}}}",
        r"\toprule",
        line(list(headings)),
        r"\midrule",
        *map(line, rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines)


def _latex_heading(heading: str, alignment: str) -> str:
    if "\n" not in heading:
        return _latex(heading)
    lines = r"\\".join(rf"\strut {_latex(line)}" for line in heading.split("\n"))
    return rf"\shortstack[{alignment}]{{{lines}}}"


def _is_bold(table: Table, row: int, column: int) -> bool:
    return table.tones.get((row, column)) in ("good", "bad", "strong")


def as_markdown(table: Table, notes: Sequence[str]) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    rule = line(":--" if k in table.words else "--:" for k in range(len(table.columns)))
    head = line(map(_markdown, table.columns))
    rows = [
        line(
            f"**{_markdown(cell)}**" if _is_bold(table, row, column) else _markdown(cell)
            for column, cell in enumerate(cells)
        )
        for row, cells in enumerate(table.rows)
    ]
    grid = "\n".join([head, rule, *rows])
    return "\n\n".join([grid, *map(_markdown, [table.note, *notes])]) + "\n"


def _latex(text: str) -> str:
    """Escape text for LaTeX.

    What it has no command for stays as it is, for an engine that reads Unicode.
    """
    options = {"replacement_latex_protection": "braces", "unknown_char_warning": False}
    parts = re.split(f"([{''.join(IN_MATH)}])", " ".join(text.split()))
    escaped = "".join(IN_MATH.get(part) or unicode_to_latex(part, **options) for part in parts)
    escaped = re.sub(r"(?<=-)(?=-)", "{}", escaped)  # or TeX would join hyphens into a dash
    return escaped.replace("|", r"\textbar{}")


def _markdown(text: str) -> str:
    """Escape text for Markdown, on one line."""
    return re.sub(r"([\\`*_|<>&$~#]|(?<=\])\(|^[-+])", r"\\\1", " ".join(text.split()))
