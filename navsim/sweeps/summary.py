"""summary.json: each variant's metrics over its seeds, and how it compares with the baseline."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from navsim.agents.intervals import Estimate
from navsim.agents.summary import Meaning
from navsim.common.errors import ConfigError, suggest
from navsim.common.records import Record
from navsim.runs.trends import is_success_rising
from navsim.storage.folder import RunFolder
from navsim.storage.warnings import report_warnings
from navsim.sweeps.conditions import places_of
from navsim.sweeps.effects import (
    Effect,
    comparisons_for,
    default_metrics,
    effects_of,
    meaning_of,
    meanings_of,
)
from navsim.sweeps.naming import find_variant
from navsim.sweeps.scores import Scores, check_compare, metrics_in, scoring_of
from navsim.sweeps.statistics import (
    Conclusion,
    MetricEstimate,
    SplitSeeds,
    seeds_needed,
    split,
)

Variants = Mapping[str, Sequence[RunFolder]]


@dataclass(frozen=True)
class FailedJob:
    name: str  # of its variant
    seed: int
    error: str


@dataclass(frozen=True)
class Variant:
    name: str
    label: str  # its name, without the conditions
    conditions: str  # those of its evaluation that the sweep varies
    baseline: str  # the variant that it is compared with, under the same conditions
    overrides: list[str]
    runs: list[str]  # from the summary's folder
    seeds: list[int]
    effects: dict[str, Effect]  # by metric, and on a mix also by scene
    conclusion: Conclusion  # for the first metric
    difference: Estimate | None  # the same
    seeds_needed: int | None
    split: SplitSeeds | None
    rising: bool  # in most of its runs, success was still rising at the end
    metrics: dict[str, MetricEstimate]
    episodes: int | None = None  # of a single policy, whose intervals are over those
    requirements: dict[str, list[bool]] = field(default_factory=dict)  # whether each seed met each

    def known(self, metric: str) -> list[float]:
        """Return a metric's value for each seed that has one."""
        estimate = self.metrics.get(metric)
        return [value for value in estimate.values if value is not None] if estimate else []


@dataclass(frozen=True)
class Summary(Record):
    baseline: str | None
    compare: str  # the first of the compared metrics
    compared: list[str]
    meanings: dict[str, Meaning]  # of those
    shares: list[str]  # the metrics that lie between 0 and 1
    units: dict[str, str]
    failed: list[FailedJob]
    warnings: list[str]
    variants: list[Variant]
    takes_seeds: bool  # `seeds=N` would extend it

    @property
    def rivals(self) -> list[Variant]:
        return [variant for variant in self.variants if variant.name != variant.baseline]

    @property
    def by_conditions(self) -> dict[str, list[Variant]]:
        """The variants that are compared with each other, under each of the conditions."""
        groups: dict[str, list[Variant]] = {}
        for variant in self.variants:
            groups.setdefault(variant.conditions, []).append(variant)
        return groups

    @property
    def meets_requirements(self) -> bool:
        return all(all(met) for variant in self.variants for met in variant.requirements.values())

    @property
    def single_policies(self) -> list[str]:
        return [variant.name for variant in self.variants if variant.episodes]

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(name for variant in self.variants for name in variant.metrics))


def summary_of(
    folder: Path,
    variants: Variants,
    overrides: Mapping[str, list[str]],
    baseline: str | None,
    compare: str | Sequence[str] | None,
    failed: Sequence[FailedJob] = (),
    warnings: Sequence[str] = (),
    takes_seeds: bool = False,
    only_evaluates: bool = False,
    by_episode: bool = False,
) -> Summary:
    """Summarise the variants, given the overrides that set each apart.

    With `by_episode`, a variant of one run stands for that policy, and not for its method.
    """
    check_compare(compare)
    baseline = find_variant(baseline, list(variants)) if variants else None
    reference = variants[baseline] if baseline else []
    scoring = scoring_of(reference[0].config(), reference[0].provenance()) if reference else None
    scores = {name: Scores.of(runs, scoring, by_episode) for name, runs in variants.items()}
    metrics = {metric for variant_scores in scores.values() for metric in variant_scores.values}
    _check_among(metrics_in(compare), metrics, folder)
    meanings = meanings_of(scores.values())
    compared = metrics_in(compare) or default_metrics(meanings, not only_evaluates)
    places = places_of(overrides, baseline) if baseline else {}
    baselines = {name: place.baseline for name, place in places.items()}
    effects = effects_of(scores, baselines, compared, meanings)
    cells = [metric for row in effects.values() for metric in row]
    comparisons = max(comparisons_for(cells).values(), default=1)

    entries = []
    for name, variant_scores in scores.items():
        runs = variants[name]
        place = places[name]
        first = effects[name].get(compared[0])
        conclusion = first.conclusion if first else Conclusion.BASELINE
        needed = _seeds_to_settle(variant_scores, scores[place.baseline], compared[0], comparisons)
        entries.append(
            Variant(
                name=name,
                label=place.label,
                conditions=place.conditions,
                baseline=place.baseline,
                overrides=runs[0].provenance().get("overrides", []) if runs else [],
                runs=[os.path.relpath(run.path, folder) for run in runs],
                seeds=variant_scores.seeds,
                effects=effects[name],
                conclusion=conclusion,
                difference=Estimate(first.mean, first.low, first.high) if first else None,
                seeds_needed=needed if conclusion.needs_seeds else None,
                split=split(variant_scores.known("success_rate")),
                rising=2 * sum(is_success_rising(run.rows()) for run in runs) > len(runs),
                metrics=variant_scores.estimates(),
                episodes=runs[0].result().eval.episodes if variant_scores.is_single else None,
                requirements=_requirements(runs),
            )
        )
    shares: set[str] = set()
    units: dict[str, str] = {}
    for variant_scores in scores.values():
        shares |= variant_scores.shares
        units |= variant_scores.units
    run_warnings = _warnings(variants, scores[baseline] if baseline else None)
    other_warnings = [text for text in warnings if not any(text in line for line in run_warnings)]
    return Summary(
        baseline=baseline,
        compare=compared[0],
        compared=compared,
        meanings={metric: meaning_of(metric, meanings) for metric in compared},
        shares=sorted(metrics & shares),
        units=units,
        failed=list(failed),
        warnings=[*other_warnings, *run_warnings],
        variants=entries,
        takes_seeds=takes_seeds,
    )


def _check_among(compared: Sequence[str], metrics: Collection[str], folder: Path) -> None:
    """Refuse to compare a metric that no run has."""
    for metric in compared:
        if metrics and metric not in metrics:
            raise ConfigError(
                f"compare={metric} is not among the metrics. {suggest(metric, metrics)} "
                "One that is measured on success is missing if no episode succeeded. "
                f"The runs are safe: navsim report {folder} compare=... sums them up."
            )


def _requirements(runs: Sequence[RunFolder]) -> dict[str, list[bool]]:
    """Return, for each requirement, whether each run met it."""
    met: dict[str, list[bool]] = {}
    for run in runs:
        for requirement in run.result().requirements:
            met.setdefault(requirement.text, []).append(requirement.met)
    return met


def _seeds_to_settle(variant: Scores, baseline: Scores, metric: str, comparisons: int) -> int:
    """Return the seeds that would settle any doubt about a metric."""
    seed_counts = len(variant.known(metric)), len(baseline.known(metric))
    has_single_policy = variant.is_single or baseline.is_single
    if has_single_policy and metric in variant.episodes and metric in baseline.episodes:
        return 2 * max(seed_counts)
    return seeds_needed(comparisons, min(seed_counts))


def _first_saved_warnings(runs: Sequence[RunFolder]) -> Sequence[str]:
    """Return the warnings in the result of the first run that has any."""
    for run in runs:
        warnings = run.result().warnings
        if warnings:
            return warnings
    return []


def _warnings(variants: Variants, baseline: Scores | None) -> list[str]:
    """Return the runs' warnings, each once, with the variants or the seeds that it concerns."""
    warned: dict[str, list[str]] = {}
    for name, runs in variants.items():
        for text in _first_saved_warnings(runs):
            warned.setdefault(text, []).append(name)
        warnings = {run: report_warnings(run) for run in runs}
        for run in runs:
            for text in warnings[run]:
                is_shared = all(text in run_warnings for run_warnings in warnings.values())
                place = name if is_shared else f"{name} seed {run.result().seed}"
                warned.setdefault(text, []).append(place)
    lines = [f"In {', '.join(dict.fromkeys(names))}: {text}" for text, names in warned.items()]
    if baseline and set(baseline.known("success_rate")) == {0} and len(variants) > 1:
        lines.append("The baseline never succeeded, so no variant can show a loss of success.")
    return lines
