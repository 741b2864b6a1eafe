"""A sweep's tables of effects. The terminal, the page, W&B and the figures all show these."""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal

from navsim.agents.summary import Meaning, in_scene, scene_and_metric
from navsim.reports.formatting import Table, Tone, number, unit_of
from navsim.sweeps.effects import Effect, meaning_of
from navsim.sweeps.statistics import Conclusion
from navsim.sweeps.summary import Summary, Variant

DIGITS = 2  # significant ones, of an effect
UNKNOWN = "-"
ARROWS = {"higher": "↑", "lower": "↓"}
KEY = {
    "±": "An effect that was not found is within the bound shown.",
    "?": "With a question mark, the seeds are too few to tell it from chance.",
    "tied": "Where tied, every seed had the same value.",
    "n/a": "Where n/a, one side rarely succeeds, and so says nothing of comfort or time.",
}


def effects_tables(
    summary: Summary, labels: Callable[[str], str] = str, for_print: bool = False
) -> list[Table]:
    """Return a table of variants by metrics, for each of the conditions."""
    if not summary.rivals:
        return []
    tables = []
    for conditions, variants in summary.by_conditions.items():
        rows: list[list[str]] = []
        tones: dict[tuple[int, int], Tone] = {}
        for variant in variants:
            tones |= _tones(summary, variant, summary.compared, row=len(rows), first_column=1)
            cells = [_cell(summary, variant, metric, for_print) for metric in summary.compared]
            rows.append([labels(variant.label if conditions else variant.name), *cells])
        baseline = next(variant for variant in variants if variant.name == variant.baseline)
        title = f"Effects, against {labels(baseline.label)}"
        if conditions:
            title += f", under {conditions}"
        headings = [_heading(summary, metric, labels, for_print) for metric in summary.compared]
        tables.append(
            Table(title, ["variant", *headings], rows, note=_note(rows, for_print), tones=tones)
        )
    return tables


def scene_effects_table(
    summary: Summary, labels: Callable[[str], str] = str, for_print: bool = False
) -> Table:
    """Return a row for each variant and metric with an effect in some scene of a mix."""
    tested = [name for variant in summary.rivals for name in variant.effects]
    scenes = [scene for scene in dict.fromkeys(scene_and_metric(n)[0] for n in tested) if scene]
    rows: list[list[str]] = []
    tones: dict[tuple[int, int], Tone] = {}
    for variant in summary.rivals:
        for metric in summary.compared:
            names = [in_scene(metric, scene) for scene in scenes]
            effects = [variant.effects[name] for name in names if name in variant.effects]
            if any(effect.conclusion.is_difference for effect in effects):
                cells = [_cell(summary, variant, name, for_print) for name in names]
                tones |= _tones(summary, variant, names, row=len(rows), first_column=2)
                rows.append(
                    [labels(variant.name), _heading(summary, metric, labels, for_print), *cells]
                )
    columns = ["variant", "metric", *map(labels, scenes)]
    return Table("Effects found by scene", columns, rows, words=(0, 1), tones=tones)


def _tones(
    summary: Summary, variant: Variant, metrics: Sequence[str], row: int, first_column: int
) -> dict[tuple[int, int], Tone]:
    """Return the tones of a variant's row, by the place of each cell."""
    tones = [tone_of(summary, variant, metric) for metric in metrics]
    return {(row, column): tone for column, tone in enumerate(tones, first_column) if tone}


def tone_of(summary: Summary, variant: Variant, metric: str) -> Tone | None:
    """Return how an effect stands out: as good or bad, or as faint if none was found."""
    if variant.name == variant.baseline:
        return None
    effect = variant.effects.get(metric)
    if not effect or not effect.conclusion.is_difference:
        return "faint"
    tones: dict[str, Tone] = {"better": "good", "worse": "bad"}
    return tones.get(verdict(effect, meaning_of(metric, summary.meanings)), "strong")


def _heading(summary: Summary, metric: str, labels: Callable[[str], str], for_print: bool) -> str:
    """Return a metric's name. In print an arrow points the better way, since no cell says it."""
    name = labels(metric).replace("_", " ")
    better = meaning_of(metric, summary.meanings).better
    return f"{name} {ARROWS[better]}" if for_print and better else name


def _note(rows: Sequence[Sequence[str]], for_print: bool) -> str:
    """Say how to read the kinds of cell that these rows have."""
    cells = [cell for _, *row in rows for cell in row]
    key = [text for mark, text in KEY.items() if any(mark in cell for cell in cells)]
    promise = "The baseline's row has its means. The chance of any false effect is at most 5%."
    if for_print:
        promise += " Those that were found are in bold."
    return " ".join([promise, *key])


def _cell(summary: Summary, variant: Variant, metric: str, for_print: bool) -> str:
    """Return a baseline's mean, or another variant's effect: better, worse or bounded."""
    if variant.name == variant.baseline:
        return _mean(summary, variant, metric)
    effect = variant.effects.get(metric)
    if effect and effect.conclusion is Conclusion.RARELY_SUCCEEDS:
        return "n/a"
    if not effect or effect.mean is None:
        return UNKNOWN
    size = amount(summary, metric, effect.mean, sign="+")
    if for_print:
        size = size.replace("-", "−")
    if effect.conclusion.is_difference:
        meaning = meaning_of(metric, summary.meanings)
        return size if for_print else f"{size} {verdict(effect, meaning)}"
    if not effect.conclusion.is_settled:
        return f"{size}?"
    if effect.low is None or effect.high is None or _is_tied(summary, variant, metric):
        return "tied"
    bound = amount(summary, metric, max(-effect.low, effect.high), is_bound=True)
    return f"±{bound}" if for_print else f"within ±{bound}"


def verdict(effect: Effect, meaning: Meaning) -> str:
    """Return better or worse, or else higher or lower if the metric has no better direction."""
    if not meaning.better:
        return effect.conclusion.value
    return "better" if effect.conclusion.value == meaning.better else "worse"


def _mean(summary: Summary, variant: Variant, metric: str) -> str:
    estimate = variant.metrics.get(metric)
    if not estimate or estimate.mean is None:
        return UNKNOWN
    if metric in summary.shares:
        return number(estimate.mean, as_percent=True)
    return f"{_plain(estimate.mean, DIGITS + 1)} {unit_of(metric, summary.units)}".strip()


def _is_tied(summary: Summary, variant: Variant, metric: str) -> bool:
    """Return whether every seed of a variant and of its baseline has the same value."""
    pair = [other for other in summary.variants if other.name in (variant.name, variant.baseline)]
    if any(other.episodes for other in pair):  # there the episodes bound the difference
        return False
    return len({value for other in pair for value in other.metrics[metric].values} - {None}) == 1


def amount(
    summary: Summary, metric: str, change: float, sign: str = "", is_bound: bool = False
) -> str:
    """Format a change in a metric, in the unit that one would say it in. A bound is rounded up."""
    unit = unit_of(metric, summary.units)
    if metric in summary.shares:
        change *= 100
        unit = "pts"
    elif unit == "m" and abs(change) < 1:
        change *= 100
        unit = "cm"
    if is_bound and change:
        step = 10.0 ** (math.floor(math.log10(change)) - DIGITS + 1)
        change = math.ceil(round(change / step, 6)) * step
    return f"{_plain(change, DIGITS, sign)} {unit}".strip()


def _plain(value: float, digits: int, sign: str = "") -> str:
    """Format a number to so many significant digits, with no exponent."""
    return format(Decimal(f"{value:.{digits}g}"), f"{sign},f")
