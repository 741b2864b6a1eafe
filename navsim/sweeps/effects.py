"""The table of effects: which metrics it has, and the test of each of its cells."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from navsim.agents.intervals import Estimate
from navsim.agents.summary import Meaning, base_of, in_scene, scene_and_metric
from navsim.config.run_config import RunConfig
from navsim.env.metrics import main_metrics
from navsim.sweeps.by_episode import paired_difference
from navsim.sweeps.scores import Scores, metrics_in
from navsim.sweeps.statistics import Conclusion, difference

RARELY = 0.2  # a policy whose success rate is lower says nothing about comfort or time
SUCCESS = "success_rate"
LEARNING_SPEED = "success_auc"
ASSUMED_FAILURE_KINDS = 2  # besides a time-out. Only a simulation would tell for sure
COMMON_MEANINGS = {
    SUCCESS: Meaning(
        better="higher",
        counts_failures=True,
        wording=("succeeds {} less often", "succeeds {} more often"),
    ),
    LEARNING_SPEED: Meaning(
        better="higher", counts_failures=True, wording=("learns more slowly", "learns faster")
    ),
    "training_sim_success_rate": Meaning(better="higher", counts_failures=True),
    "baseline_return": Meaning(better="higher", counts_failures=True),
}


@dataclass(frozen=True)
class Effect(Estimate):
    """A variant's difference from its baseline, in one metric."""

    conclusion: Conclusion


def meanings_of(scores: Collection[Scores]) -> dict[str, Meaning]:
    """Return what each of the variants' metrics means, over all scenes."""
    described = dict(COMMON_MEANINGS)
    for variant in scores:
        for outcome in variant.failures:
            wording = (f"ends in {outcome} {{}} less often", f"ends in {outcome} {{}} more often")
            described[f"{outcome}_rate"] = Meaning(
                better="lower",
                is_main=outcome != "timeout",  # it follows from the others
                counts_failures=True,
                wording=wording,
            )
        described |= variant.meanings
    measured = {metric for variant in scores for metric in variant.values}
    meanings = {metric: meaning for metric, meaning in described.items() if metric in measured}
    for metric in sorted(measured - meanings.keys()):
        if not scene_and_metric(metric)[0]:
            meanings[metric] = Meaning(
                better=described.get(base_of(metric), Meaning()).better,
                counts_failures=metric.startswith("reward_raw/"),
            )
    return meanings


def meaning_of(metric: str, meanings: Mapping[str, Meaning]) -> Meaning:
    """Return what a metric means, over all episodes or in one scene."""
    _, overall = scene_and_metric(metric)
    return meanings.get(overall, Meaning())


def success_metric_for(metric: str) -> str:
    """Return the success rate over the same episodes as this metric: all, or one scene's."""
    scene, _ = scene_and_metric(metric)
    return in_scene(SUCCESS, scene) if scene else SUCCESS


def default_metrics(meanings: Mapping[str, Meaning], compares_trainings: bool) -> list[str]:
    """Return success, the kinds of failure, the main metrics, and then the speed of learning."""
    metrics = [SUCCESS, *(name for name, meaning in meanings.items() if meaning.is_main)]
    if compares_trainings and LEARNING_SPEED in meanings:
        metrics.append(LEARNING_SPEED)
    return metrics


def _with_scenes(metrics: Sequence[str], baseline: Scores) -> list[str]:
    """Return the metrics, and then each in every scene of a mix where the baseline has it."""
    in_scenes = [in_scene(metric, scene) for metric in metrics for scene in baseline.scenes]
    return [*metrics, *(name for name in in_scenes if name in baseline.values)]


def most_comparisons(cfg: RunConfig) -> int:
    """Return an upper bound on what a variant with this config adds to Bonferroni's divisor."""
    count = len(metrics_in(cfg.settings.compare))
    if not count:
        measured = [
            name
            for name in main_metrics(cfg.metric_table, cfg.settings.metrics)
            if name in cfg.settings.metrics or not cfg.task.why_unmeasured(name)
        ]
        count = len([SUCCESS, *measured, LEARNING_SPEED]) + ASSUMED_FAILURE_KINDS
    scenes = len(cfg.task.scene_names())
    # On a mix, the table by scene has only half of the 5%.
    return 2 * scenes * count if scenes else count


def effects_of(
    scores: Mapping[str, Scores],
    baselines: Mapping[str, str],
    metrics: Sequence[str],
    meanings: Mapping[str, Meaning],
) -> dict[str, dict[str, Effect]]:
    """Return each variant's effects. The chance that any of them is a false claim is held to 5%."""
    tested = {
        name: [] if name == baseline else _with_scenes(metrics, scores[baseline])
        for name, baseline in baselines.items()
    }
    comparisons = comparisons_for([metric for names in tested.values() for metric in names])
    effects: dict[str, dict[str, Effect]] = {name: {} for name in scores}
    for name, variant_metrics in tested.items():
        baseline = scores[baselines[name]]
        for metric in variant_metrics:
            meaning = meaning_of(metric, meanings)
            effects[name][metric] = _effect_on(
                metric, meaning, scores[name], baseline, comparisons[metric]
            )
    return effects


def comparisons_for(cells: Sequence[str]) -> dict[str, int]:
    """Return what Bonferroni's correction divides by, for the metric of each cell.

    The main table and the one by scene get equal parts of the 5%, or the many cells of the second
    would drown the first.
    """
    is_by_scene = {metric: bool(scene_and_metric(metric)[0]) for metric in cells}
    sizes = Counter(is_by_scene[metric] for metric in cells)
    return {metric: len(sizes) * sizes[is_by_scene[metric]] for metric in cells}


def _effect_on(
    metric: str, meaning: Meaning, variant: Scores, baseline: Scores, comparisons: int
) -> Effect:
    """Test one cell.

    Unless the metric counts failures, a seed that rarely succeeds is left out. A robot that parks
    would otherwise look the most careful.
    """
    has_single_policy = variant.is_single or baseline.is_single
    if not meaning.counts_failures:
        success = success_metric_for(metric)
        able_variant = variant.where_at_least(success, RARELY)
        able_baseline = baseline.where_at_least(success, RARELY)
        have_runs = variant.seeds and baseline.seeds
        if have_runs and not (able_variant.seeds and able_baseline.seeds):
            gap = _gap(variant.known(metric), baseline.known(metric))
            return Effect(gap, None, None, Conclusion.RARELY_SUCCEEDS)
        variant = able_variant
        baseline = able_baseline
    is_fraction = metric in variant.shares
    if has_single_policy and metric in variant.episodes and metric in baseline.episodes:
        change, conclusion = paired_difference(
            variant.episodes[metric], baseline.episodes[metric], comparisons, is_fraction
        )
    else:
        change, conclusion = difference(
            variant.known(metric), baseline.known(metric), comparisons, is_fraction
        )
    return Effect(change.mean, change.low, change.high, conclusion)


def _gap(values: Sequence[float], baseline: Sequence[float]) -> float | None:
    return fmean(values) - fmean(baseline) if values and baseline else None
