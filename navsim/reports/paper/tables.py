"""A result as one table, in LaTeX and in Markdown."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from pylatexenc.latexencode import unicode_to_latex

from navsim.agents.intervals import Estimate
from navsim.reports.effects import effects_tables, scene_effects_table
from navsim.reports.formatting import Table, is_rate
from navsim.reports.paper.labels import Labels
from navsim.reports.sentences import effect_sentences
from navsim.reports.sweep import baselines_in
from navsim.sweeps.statistics import Conclusion
from navsim.sweeps.summary import Summary

WORDS = {
    Conclusion.NONE_FOUND: "none found",
    Conclusion.ONE_SEED: "one seed",
    Conclusion.NO_DATA: "no data",
}


def sweep_table(summary: Summary, metrics: Sequence[str], labels: Labels) -> Table:
    """Return a row for each variant, with the metrics and the change from the baseline."""
    compare = summary.compare
    variants = summary.variants
    columns = {"": [labels(v.name) for v in variants]}
    for metric in metrics:
        estimates = [v.metrics.get(metric) for v in variants]
        as_percent = is_rate(metric, summary.shares)
        unit = "%" if as_percent else ""
        columns[labels.with_unit(metric, unit)] = _cells(estimates, as_percent)
        if metric == compare and len(variants) > 1:
            changes = [v.difference for v in variants]
            heading = "change (pts)" if as_percent else "change"
            columns[heading] = _cells(changes, as_percent, sign="+", like=estimates)
            columns["difference"] = [WORDS.get(v.conclusion, v.conclusion.value) for v in variants]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    words = tuple(k for k, name in enumerate(columns) if name in ("", "difference"))
    note = _sweep_note(summary, labels, has_changes="difference" in columns)
    return Table("", list(columns), rows, words, note)


def _sweep_note(summary: Summary, labels: Labels, has_changes: bool) -> str:
    """Say what the means are over, and how the changes were tested."""
    variants = summary.variants
    seeds = " or ".join(map(str, sorted({len(v.seeds) for v in variants if not v.episodes})))
    episodes = " or ".join(map(str, sorted({v.episodes for v in variants if v.episodes})))
    over = []
    tests = []
    if seeds:
        over.append(f"{seeds} seeds")
        tests.append("Welch's intervals")
    if episodes:
        over.append(f"{episodes} episodes")
        tests.append("intervals paired by episode")
    note = f"Means over {', or for a single policy over '.join(over)}, with 95% intervals."
    if has_changes:
        note += (
            f" Changes are in {labels(summary.compare)}, from {labels(baselines_in(summary))}: "
            f"{', or for a single policy '.join(tests)}, with Bonferroni's correction."
        )
    return note


def effects_files(summary: Summary, labels: Labels) -> dict[str, bytes]:
    """Return the tables of effects and their sentences, in LaTeX and in Markdown, by file name."""
    tables = [*effects_tables(summary, labels), scene_effects_table(summary, labels)]
    titled = [replace(table, note=f"{table.title}. {table.note}") for table in tables if table.rows]
    if not titled:
        return {}
    *earlier, last = titled
    sentences = list(effect_sentences(summary))
    files = {}
    for name, written in (("effects.tex", as_latex), ("effects.md", as_markdown)):
        parts = [*(written(table, []) for table in earlier), written(last, sentences)]
        files[name] = "\n".join(parts).encode()
    return files


def metric_table(
    columns: Mapping[str, Mapping[str, Estimate]],
    fractions: Collection[str],
    note: str,
    metrics: Sequence[str],
    labels: Labels,
) -> Table:
    """Return a row for each metric. `columns` holds each column's estimates, by metric."""
    rows = []
    for metric in metrics:
        as_percent = is_rate(metric, fractions)
        cells = _cells([estimates.get(metric) for estimates in columns.values()], as_percent)
        rows.append([labels.with_unit(metric, "%" if as_percent else ""), *cells])
    return Table("", ["", *map(labels, columns)], rows, note=note)


def as_latex(table: Table, warnings: Sequence[str]) -> str:
    """Return a bare tabular, so that the paper's own float and caption go around it."""

    def line(cells: Sequence[str]) -> str:
        escaped = [_latex(cell) for cell in cells]
        if escaped[0].startswith(("[", "*")):
            # In braces, or it would be read as part of the line break before it.
            escaped[0] = "{" + escaped[0] + "}"
        return " & ".join(escaped) + r" \\"

    alignment = "".join("l" if k in table.words else "r" for k in range(len(table.columns)))
    notes = ["Needs \\usepackage{booktabs}.", table.note, *warnings]
    lines = [
        *(f"% {' '.join(note.split())}" for note in notes),
        f"\\begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
        "\\toprule",
        line(table.columns),
        "\\midrule",
        *map(line, table.rows),
        "\\bottomrule",
        "\\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def as_markdown(table: Table, warnings: Sequence[str]) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    rule = line(":--" if k in table.words else "--:" for k in range(len(table.columns)))
    head = line(map(_markdown, table.columns))
    rows = [line(map(_markdown, cells)) for cells in table.rows]
    grid = "\n".join([head, rule, *rows])
    notes = [_markdown(note) for note in [table.note, *warnings]]
    return "\n\n".join([grid, *notes]) + "\n"


def _cells(
    estimates: Sequence[Estimate | None],
    as_percent: bool,
    sign: str = "",
    like: Sequence[Estimate | None] = (),
) -> list[str]:
    """Format estimates with the same decimals.

    A rate has one, and anything else shows three digits of the largest mean in `like`.
    """
    largest = max((abs(e.mean or 0) for e in like or estimates if e), default=0)
    decimals = 1 if as_percent else max(2 - math.floor(math.log10(largest or 1)), 0)

    scale = 100 if as_percent else 1

    def formatted(value: float) -> str:
        return f"{value * scale:{sign}.{decimals}f}".replace("-", "−")

    def cell(estimate: Estimate | None) -> str:
        if not estimate or estimate.mean is None:
            return "–"
        mean = formatted(estimate.mean)
        ends = [formatted(end) for end in (estimate.low, estimate.high) if end is not None]
        if ends and math.isclose(estimate.low or 0, estimate.high or 0):
            return f"{mean} (tied)"
        return f"{mean} [{', '.join(ends)}]" if ends else mean

    return list(map(cell, estimates))


def _latex(text: str) -> str:
    """Escape text for LaTeX.

    What it has no command for stays as it is, for an engine that reads Unicode.
    """
    options = {"replacement_latex_protection": "braces", "unknown_char_warning": False}
    parts = [unicode_to_latex(part, **options) for part in " ".join(text.split()).split("−")]
    escaped = "$-$".join(parts)
    escaped = re.sub(r"(?<=-)(?=-)", "{}", escaped)  # or TeX would join hyphens into a dash
    return escaped.replace("|", r"\textbar{}")


def _markdown(text: str) -> str:
    """Escape text for Markdown, on one line."""
    return re.sub(r"([\\`*_|<>&$~#]|(?<=\])\(|^[-+])", r"\\\1", " ".join(text.split()))
