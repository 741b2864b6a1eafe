"""summary.json: each variant's metrics over its seeds, and how it compares with the baseline."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from navsim.agents.intervals import Estimate
from navsim.common.errors import ConfigError, suggest
from navsim.common.records import Record
from navsim.runs.trends import is_success_rising
from navsim.storage.folder import RunFolder
from navsim.storage.warnings import report_warnings
from navsim.sweeps.by_episode import paired_difference
from navsim.sweeps.naming import find_variant
from navsim.sweeps.scores import Scores, check_compare, scoring_of
from navsim.sweeps.statistics import (
    Conclusion,
    MetricEstimate,
    SplitSeeds,
    difference,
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
    overrides: list[str]
    runs: list[str]  # from the summary's folder
    seeds: list[int]
    conclusion: Conclusion
    difference: Estimate | None
    seeds_needed: int | None
    split: SplitSeeds | None
    rising: bool  # in most of its runs, success was still rising at the end
    metrics: dict[str, MetricEstimate]
    episodes: int | None = None  # of a single policy, whose intervals are over those
    requirements: dict[str, list[bool]] = field(default_factory=dict)  # whether each seed met each


@dataclass(frozen=True)
class Summary(Record):
    baseline: str | None
    compare: str
    shares: list[str]  # the metrics that lie between 0 and 1
    units: dict[str, str]
    failed: list[FailedJob]
    warnings: list[str]
    variants: list[Variant]
    takes_seeds: bool  # `seeds=N` would extend it

    @property
    def rivals(self) -> list[Variant]:
        return [variant for variant in self.variants if variant.name != self.baseline]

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
    baseline: str | None,
    compare: str,
    failed: Sequence[FailedJob] = (),
    warnings: Sequence[str] = (),
    takes_seeds: bool = False,
    by_episode: bool = False,
) -> Summary:
    """Summarise the variants.

    With `by_episode`, a variant of one run stands for that policy, and not for its method.
    """
    check_compare(compare)
    baseline = find_variant(baseline, list(variants)) if variants else None
    reference = variants[baseline] if baseline else []
    scoring = scoring_of(reference[0].config(), reference[0].provenance()) if reference else None
    scores = {name: Scores.of(runs, scoring, by_episode) for name, runs in variants.items()}
    metrics = {metric for variant_scores in scores.values() for metric in variant_scores.values}
    if metrics and compare not in metrics:
        raise ConfigError(
            f"compare={compare} is not among the metrics. {suggest(compare, metrics)} "
            "One that is measured on success is missing if no episode succeeded. "
            f"The runs are safe: navsim report {folder} compare=... sums them up."
        )
    entries = []
    rivals = len(variants) - 1
    for name, variant_scores in scores.items():
        change = None
        conclusion = Conclusion.BASELINE
        needed = None
        runs = variants[name]
        if baseline and name != baseline:
            change, conclusion, needed = _against(variant_scores, scores[baseline], compare, rivals)
        entries.append(
            Variant(
                name=name,
                overrides=runs[0].provenance().get("overrides", []) if runs else [],
                runs=[os.path.relpath(run.path, folder) for run in runs],
                seeds=variant_scores.seeds,
                conclusion=conclusion,
                difference=change,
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
        compare=compare,
        shares=sorted(metrics & shares),
        units=units,
        failed=list(failed),
        warnings=[*other_warnings, *run_warnings],
        variants=entries,
        takes_seeds=takes_seeds,
    )


def _requirements(runs: Sequence[RunFolder]) -> dict[str, list[bool]]:
    """Return, for each requirement, whether each run met it."""
    met: dict[str, list[bool]] = {}
    for run in runs:
        for requirement in run.result().requirements:
            met.setdefault(requirement.text, []).append(requirement.met)
    return met


def _against(
    variant: Scores, baseline: Scores, metric: str, rivals: int
) -> tuple[Estimate, Conclusion, int]:
    """Return the difference, its conclusion, and the seeds that would settle any doubt."""
    values = variant.known(metric)
    baseline_values = baseline.known(metric)
    seed_counts = len(values), len(baseline_values)
    is_fraction = metric in variant.shares
    has_single_policy = variant.is_single or baseline.is_single
    if has_single_policy and metric in variant.episodes and metric in baseline.episodes:
        change, conclusion = paired_difference(
            variant.episodes[metric], baseline.episodes[metric], rivals, is_fraction
        )
        return change, conclusion, 2 * max(seed_counts)
    change, conclusion = difference(values, baseline_values, rivals, is_fraction)
    return change, conclusion, seeds_needed(rivals, min(seed_counts))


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
