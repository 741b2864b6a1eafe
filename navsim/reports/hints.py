"""Large changes in the metrics that a sweep did not test, so that they are not overlooked."""

import shlex
from collections.abc import Iterator
from statistics import fmean

from navsim.agents.summary import base_of, scene_and_metric
from navsim.reports.formatting import listed, number, unit_of
from navsim.sweeps.effects import RARELY, SUCCESS
from navsim.sweeps.statistics import are_apart
from navsim.sweeps.summary import Summary, Variant

FEWEST_SEEDS = 4  # of each variant
LARGE = 0.3  # a change, as a fraction of the larger mean
MOST_METRICS = 3  # that are named for a variant
# These follow from the tested ones, or say nothing of the robot's behaviour.
UNTELLING = ("reward_raw/", "baseline_return", "episode_length", "training_sim_", "success_auc")


def hint_lines(summary: Summary) -> Iterator[str]:
    """Yield a line for each variant whose seeds are all far from the baseline's in some metric."""
    by_name = {variant.name: variant for variant in summary.variants}
    named: list[str] = []
    for variant in summary.rivals:
        baseline = by_name[variant.baseline]
        metrics = _far_apart(summary, variant, baseline)[:MOST_METRICS]
        changes = [
            f"{metric} goes from {_mean(summary, baseline, metric)} "
            f"to {_mean(summary, variant, metric)}"
            for metric in metrics
        ]
        if changes:
            yield f"Not tested, but every seed differs: in {variant.name}, {listed(changes)}."
        named += metrics
    if named:
        override = shlex.quote(f"compare=[{','.join(dict.fromkeys(named))}]")
        # These seeds suggested it, so they cannot also test it.
        unused = 1 + max(seed for variant in summary.variants for seed in variant.seeds)
        yield f"To test that, train on new seeds: seed={unused} {override}"


def _far_apart(summary: Summary, variant: Variant, baseline: Variant) -> list[str]:
    """Return the untested metrics with a large change and no overlap, the largest first."""
    if min(variant.known(SUCCESS) + baseline.known(SUCCESS), default=0) < RARELY:
        return []  # a robot that fails differs in everything
    sizes = {}
    for metric in variant.metrics.keys() & baseline.metrics.keys() - set(summary.compared):
        if scene_and_metric(metric)[0] or metric != base_of(metric) or metric.startswith(UNTELLING):
            continue
        values = variant.known(metric)
        usual = baseline.known(metric)
        if min(len(values), len(usual)) >= FEWEST_SEEDS and are_apart(values, usual):
            # A rate's change counts in points, or one rare outcome would seem to double.
            scale = 1 if metric in summary.shares else max(abs(fmean(values)), abs(fmean(usual)))
            sizes[metric] = abs(fmean(values) - fmean(usual)) / scale
    large = [metric for metric in sorted(sizes) if sizes[metric] >= LARGE]
    return sorted(large, key=lambda metric: -sizes[metric])


def _mean(summary: Summary, variant: Variant, metric: str) -> str:
    mean = number(variant.metrics[metric].mean, as_percent=metric in summary.shares)
    return f"{mean} {unit_of(metric, summary.units)}".strip()
