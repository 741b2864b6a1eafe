"""The tables for a paper: the metrics, the effects, and the methods under each condition."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from navsim.agents.intervals import Estimate
from navsim.agents.summary import Meaning, in_scene, scene_and_metric
from navsim.reports.effects import ARROWS, effects_tables, scene_effects_table
from navsim.reports.formatting import Table, Tone
from navsim.reports.paper.labels import Labels
from navsim.reports.paper.markup import as_latex, as_markdown
from navsim.reports.sentences import effect_sentences
from navsim.reports.sweep import baselines_in
from navsim.sweeps.effects import RARELY, meaning_of, success_metric_for
from navsim.sweeps.statistics import Conclusion
from navsim.sweeps.summary import Summary, Variant

MISSING = "–"
BOLD = "The best mean is in bold, which is no test."
LEFT_OUT = "Time and comfort count only the episodes that have them, and not under {:.0%} success."

Meanings = Mapping[str, Meaning]


def sweep_table(
    summary: Summary, meanings: Meanings, metrics: Sequence[str], labels: Labels
) -> Table:
    """Return a row for each variant, with the metrics and the change from the baseline."""
    variants = summary.variants
    columns = {"": [labels(variant.name) for variant in variants]}
    tones: dict[tuple[int, int], Tone] = {}
    has_changes = summary.compare in metrics and bool(summary.rivals)
    for metric in metrics:
        estimates = [_estimate(variant, metric, meanings) for variant in variants]
        as_percent = metric in summary.shares
        for rivals in summary.by_conditions.values():
            for best in _best(rivals, metric, meanings):
                tones[variants.index(best), len(columns)] = "strong"
        columns[_heading(metric, as_percent, meanings, labels)] = _cells(estimates, as_percent)
        if has_changes and metric == summary.compare:
            differences = [
                None if variant.conclusion is Conclusion.RARELY_SUCCEEDS else variant.difference
                for variant in variants
            ]
            changes = _cells(differences, as_percent, "+", like=estimates)
            columns["change (pts)" if as_percent else "change"] = [
                f"{change}*" if variant.conclusion.is_difference else change
                for variant, change in zip(variants, changes, strict=True)
            ]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    note = _sweep_note(summary, labels, has_changes)
    if not all(meaning_of(metric, meanings).counts_failures for metric in metrics):
        note += f" {LEFT_OUT.format(RARELY)}"
    return Table("", list(columns), rows, note=f"{note} {BOLD}" if tones else note, tones=tones)


def _heading(metric: str, as_percent: bool, meanings: Meanings, labels: Labels) -> str:
    """Return a metric's label and unit, with an arrow that points the better way."""
    label = labels.with_unit(metric, "%" if as_percent else "")
    better = meaning_of(metric, meanings).better
    return f"{label} {ARROWS[better]}" if better else label


def _best(variants: Sequence[Variant], metric: str, meanings: Meanings) -> list[Variant]:
    """Return the variants with the best mean, unless all are alike."""
    meaning = meaning_of(metric, meanings)
    sign = 1 if meaning.better == "higher" else -1
    means = {v.name: _estimate(v, metric, meanings).mean for v in variants}
    scores = {name: sign * mean for name, mean in means.items() if mean is not None}
    if not meaning.better or len(set(scores.values())) < 2:
        return []
    highest = max(scores.values())
    return [v for v in variants if v.name in scores and math.isclose(scores[v.name], highest)]


def _estimate(variant: Variant, metric: str, meanings: Meanings) -> Estimate:
    """Return a variant's estimate. One that rarely succeeds has none of its time or comfort."""
    unknown = Estimate.point()
    success = variant.metrics.get(success_metric_for(metric), unknown).mean or 0
    if success < RARELY and not meaning_of(metric, meanings).counts_failures:
        return unknown
    return variant.metrics.get(metric, unknown)


def conditions_tables(
    summary: Summary, meanings: Meanings, metrics: Sequence[str], labels: Labels
) -> list[Table]:
    """Return a table for each metric, of methods by the conditions of their test, or by scene."""
    scenes = dict.fromkeys(filter(None, (scene_and_metric(name)[0] for name in summary.metrics)))
    tables = []
    for metric in metrics:
        # For each column: the variants in it, and the name of the metric that it holds.
        columns = {name: (group, metric) for name, group in summary.by_conditions.items() if name}
        if not columns and any(in_scene(metric, scene) in summary.metrics for scene in scenes):
            columns = {scene: (summary.variants, in_scene(metric, scene)) for scene in scenes}
        if columns:
            heading = _heading(metric, metric in summary.shares, meanings, labels)
            tables.append(_methods_table(summary, columns, heading, meanings, labels))
    return tables


def _methods_table(
    summary: Summary,
    columns: Mapping[str, tuple[Sequence[Variant], str]],
    heading: str,
    meanings: Meanings,
    labels: Labels,
) -> Table:
    methods = list(dict.fromkeys(variant.label for variant in summary.variants))
    cells = [[labels(method) for method in methods]]
    tones: dict[tuple[int, int], Tone] = {}
    every_mean = [v.metrics.get(metric) for variants, metric in columns.values() for v in variants]
    for variants, metric in columns.values():
        means = {variant.label: _estimate(variant, metric, meanings).mean for variant in variants}
        estimates = [Estimate(means.get(method), None, None) for method in methods]
        for best in _best(variants, metric, meanings):
            tones[methods.index(best.label), len(cells)] = "strong"
        cells.append(_cells(estimates, metric in summary.shares, like=every_mean))
    rows = [list(row) for row in zip(*cells, strict=True)]
    note = f"Means; their intervals are in summary.csv. {BOLD}"
    return Table("", [heading, *map(labels, columns)], rows, note=note, tones=tones)


def table_files(
    name: str, tables: Sequence[Table], notes: Sequence[str], inches: float
) -> dict[str, bytes]:
    """Return the tables in LaTeX and in Markdown, by file name. The notes go with the last."""
    if not tables:
        return {}
    noted = [(table, notes if table is tables[-1] else []) for table in tables]
    latex = "\n\\medskip\n\n".join(as_latex(table, lines, inches) for table, lines in noted)
    markdown = "\n".join(as_markdown(table, lines) for table, lines in noted)
    return {f"{name}.tex": latex.encode(), f"{name}.md": markdown.encode()}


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
            f"{', or for a single policy '.join(tests)}, with Bonferroni's correction. "
            "A star marks a difference that was found."
        )
    return note


def effects_files(summary: Summary, labels: Labels, inches: float) -> dict[str, bytes]:
    """Return the tables of effects and their sentences, in LaTeX and in Markdown, by file name."""
    overall = effects_tables(summary, labels, for_print=True)
    titled = [replace(table, note=f"{table.title}. {table.note}") for table in overall]
    files = table_files("effects", titled, list(effect_sentences(summary)), inches)
    by_scene = scene_effects_table(summary, labels, for_print=True)
    if by_scene.rows:
        note = f"{by_scene.title}, in bold. The other cells are as in the table of effects."
        files |= table_files("effects_by_scene", [replace(by_scene, note=note)], [], inches)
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
        as_percent = metric in fractions
        cells = _cells([estimates.get(metric) for estimates in columns.values()], as_percent)
        rows.append([labels.with_unit(metric, "%" if as_percent else ""), *cells])
    return Table("", ["", *map(labels, columns)], rows, note=note)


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
            return MISSING
        mean = formatted(estimate.mean)
        ends = [formatted(end) for end in (estimate.low, estimate.high) if end is not None]
        if ends and math.isclose(estimate.low or 0, estimate.high or 0):
            return f"{mean} (tied)"
        return f"{mean} [{', '.join(ends)}]" if ends else mean

    return list(map(cell, estimates))
