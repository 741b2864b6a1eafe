"""The page of a sweep, an ablation or a comparison."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path

from navsim.agents.summary import scene_and_metric
from navsim.reports.bands import Band
from navsim.reports.effects import effects_tables, scene_effects_table, tone_of, verdict
from navsim.reports.formatting import Table, labelled, number, unit_of
from navsim.reports.pages import blocks
from navsim.reports.pages.page import Block, Headline, Notice, Page
from navsim.reports.pages.pairs import Contestant, Pairs
from navsim.reports.sweep import (
    comparison_table,
    failures_table,
    metrics_table,
    scenes_table,
    sweep_answer,
    unit_of_intervals,
)
from navsim.storage.command import Command, train_like
from navsim.storage.folder import RunFolder
from navsim.sweeps.ablations import has_zero
from navsim.sweeps.effects import meaning_of
from navsim.sweeps.summary import Summary, Variant, Variants

MOST_HEADLINES = 6


def write_sweep_page(
    folder: Path,
    summary: Summary,
    runs: Variants,
    curves: Mapping[str, Mapping[str, Band]],
    is_comparison: bool,
) -> Path:
    """Write the page into the folder, and return its path."""
    pairs = Pairs(
        [_contestant(name, seeds[0], len(seeds)) for name, seeds in runs.items() if seeds]
    )
    trained = {name: by_key for name, by_key in curves.items() if by_key}
    if is_comparison and len(trained) < 2:  # one policy's training is on its own page
        trained = {}
    commands = {
        variant.name: train_like(runs[variant.name][0].path, variant.overrides)
        for variant in summary.variants
        if summary.takes_seeds and runs[variant.name]
    }
    wins = blocks.tables(_wins_table(summary, pairs)) if is_comparison else []
    page = Page(
        kind="Comparison" if is_comparison else _kind_of(summary),
        name=folder.absolute().name,
        subtitle=_subtitle(summary, runs, is_comparison),
        command=str(Command.load(folder) or ""),
        headlines=_headlines(summary),
        notices=[Notice(warning) for warning in summary.warnings],
        overview=[*blocks.tables(*effects_tables(summary)), blocks.answer(sweep_answer(summary))],
        sections={
            "Failed jobs": blocks.tables(failures_table(summary)),
            "Where each wins": wins,
            "By scene": blocks.tables(scene_effects_table(summary), scenes_table(summary)),
            "Replay": pairs.blocks(),
            "Intervals": [*blocks.tables(comparison_table(summary)), *_dots(summary)],
            "Training": blocks.curves(trained, summary.units),
            "Every metric": blocks.tables(metrics_table(summary)),
            "Commands": blocks.commands(commands),
        },
        replays=pairs.replays(),
        variants=[variant.name for variant in summary.variants],
    )
    return page.write(folder)


def _kind_of(summary: Summary) -> str:
    is_ablation = summary.rivals and all(has_zero(variant.overrides) for variant in summary.rivals)
    return "Ablation" if is_ablation else "Sweep"


def _contestant(name: str, run: RunFolder, seeds: int) -> Contestant:
    return Contestant(name, run, note=f"seed {run.result().seed}" if seeds > 1 else "")


def _subtitle(summary: Summary, runs: Variants, is_comparison: bool) -> str:
    def distinct(texts: Iterable[str]) -> str:
        return " and ".join(dict.fromkeys(texts))

    results = [run.result() for variant_runs in runs.values() for run in variant_runs]
    if not results:
        return "No job finished."
    tasks = distinct(result.task for result in results)
    sims = distinct(result.sim for result in results if result.steps)
    subjects = f"{len(runs)} variants, {len(results)} runs"
    if is_comparison:
        subjects = f"{len({variant.label for variant in summary.variants})} policies"
    elif sims:
        subjects += f", trained in {sims}"
    tests = distinct(f"{r.eval.episodes} {r.eval.split} episodes in {r.eval.sim}" for r in results)
    return (
        f"{tasks}: {subjects}, evaluated on {tests}. "
        f"Bands and bars are 95% intervals over {unit_of_intervals(summary)}."
    )


def _headlines(summary: Summary) -> list[Headline]:
    """Return each variant's first metric. Of many, give the baseline and the extremes."""
    metric = summary.compare
    means = {v.name: v.metrics[metric].mean for v in summary.variants if metric in v.metrics}
    known = {name: mean for name, mean in means.items() if mean is not None}
    details = dict.fromkeys(known, metric.replace("_", " "))
    if len(known) > MOST_HEADLINES:
        extremes = {max(known, key=known.__getitem__): "the highest"}
        extremes[min(known, key=known.__getitem__)] = "the lowest"
        baseline = {str(summary.baseline): "the baseline"}
        roles = extremes | baseline
        details = {
            name: f"{details[name]}, {role}" for name, role in roles.items() if name in known
        }
    headlines = []
    for variant in summary.variants:
        if variant.name in details:
            mean = number(known[variant.name], as_percent=metric in summary.shares)
            value = f"{mean} {unit_of(metric, summary.units)}".strip()
            tone = tone_of(summary, variant, metric)
            shown_tone = tone if tone in ("good", "bad") else None
            headlines.append(Headline(variant.name, value, details[variant.name], shown_tone))
    return headlines


def _wins_table(summary: Summary, pairs: Pairs) -> Table:
    """Return where each policy beats its baseline, and where it is beaten."""
    rows = []
    for variant in summary.rivals:
        alike = pairs.by_name(variant.name)
        alone = ["-", "-"]
        if variant.baseline in alike:
            rival = alike[variant.name]
            baseline = alike[variant.baseline]
            alone = [str(len(rival.solves_alone(baseline))), str(len(baseline.solves_alone(rival)))]
        better = _metrics_where(summary, variant, "better")
        worse = _metrics_where(summary, variant, "worse")
        rows.append([variant.name, variant.baseline, better, worse, *alone])
    columns = [
        "policy",
        "against",
        "is better in",
        "is worse in",
        "episodes that only it solves",
        "that only the other solves",
    ]
    note = "Only differences that passed the test are named. Episodes are those of the first seed."
    return Table("", columns, rows, words=(0, 1, 2, 3), note=note)


def _metrics_where(summary: Summary, variant: Variant, wanted: str) -> str:
    """List the metrics with this verdict. One that has it only in some scenes names those."""
    scenes_of: dict[str, list[str]] = {}
    for name, effect in variant.effects.items():
        meaning = meaning_of(name, summary.meanings)
        if effect.conclusion.is_difference and verdict(effect, meaning) == wanted:
            scene, metric = scene_and_metric(name)
            scenes_of.setdefault(metric.replace("_", " "), []).append(scene)
    names = [
        metric if "" in scenes else f"{metric} (in {', '.join(scenes)})"
        for metric, scenes in scenes_of.items()
    ]
    return "; ".join(names) or "nothing found"


def _dots(summary: Summary) -> list[Block]:
    """Return the chart of the first metric, with a dot for each seed."""
    metric = summary.compare
    variants = [
        {"name": variant.name, **asdict(variant.metrics[metric])}
        for variant in summary.variants
        if metric in variant.metrics
    ]
    block = {
        "kind": "dots",
        "metric": labelled(metric, summary.units),
        "is_rate": metric in summary.shares,
        "variants": variants,
    }
    return [block] if variants else []
