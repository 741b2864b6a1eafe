"""A sweep's answer and tables."""

from collections.abc import Iterator

from navsim.agents.summary import scene_and_metric
from navsim.reports.formatting import (
    Table,
    interval,
    labelled,
    number,
    signed_interval,
)
from navsim.reports.hints import hint_lines
from navsim.reports.sentences import effect_sentences
from navsim.sweeps.statistics import Conclusion
from navsim.sweeps.summary import Summary, Variant


def sweep_answer(summary: Summary) -> list[str]:
    compare = summary.compare
    lines = [*effect_sentences(summary), *hint_lines(summary), *open_questions(summary)]
    if len(summary.variants) == 1:
        only = interval(summary.variants[0].metrics.get(compare), compare in summary.shares)
        lines.append(f"{compare}: {only}.")
    return [*lines, *qualifications(summary)]


def qualifications(summary: Summary) -> Iterator[str]:
    """Yield what the means and the conclusions alone would hide."""
    single = summary.single_policies
    if single and summary.rivals:
        yield (
            f"Comparisons with a single policy ({', '.join(single)}) are made episode by episode. "
            "They apply to these policies, and not to the methods behind them."
        )
    for variant in summary.variants:
        for text, met in variant.requirements.items():
            yield f"{variant.name}: {text} is met on {sum(met)} of {len(met)} seeds."
        if variant.split:
            yield (
                f"{variant.name}: the seeds split. {variant.split.succeeded} succeeded and "
                f"{variant.split.failed} failed, so the mean describes none of them."
            )
    rising = [variant.name for variant in summary.variants if variant.rising]
    if rising:
        yield f"Success was still rising at the end: {', '.join(rising)}. Try more steps."
    if summary.failed:
        names = ", ".join(dict.fromkeys(job.name for job in summary.failed))
        yield f"{len(summary.failed)} of the jobs failed or did not finish, in {names}."


def open_questions(summary: Summary) -> Iterator[str]:
    """Yield why the first metric has no conclusion, for the variants where it has none."""
    for conclusion in Conclusion:
        alike = [variant for variant in summary.rivals if variant.conclusion is conclusion]
        if alike and not conclusion.is_settled:
            names = ", ".join(variant.name for variant in alike)
            yield f"{names}: {conclusion}.{_seeds_advice(summary, alike)}"


def _seeds_advice(summary: Summary, variants: list[Variant]) -> str:
    """Say how many seeds would settle these variants, if that is known."""
    needed = max(variant.seeds_needed or 0 for variant in variants)
    if not needed:
        return ""
    if summary.takes_seeds:
        how = f"add seeds={needed}"
    else:
        how = f"train each with seeds={needed}, and run this command on those runs"
    return f" It takes {needed} seeds to tell: {how}."


def unit_of_intervals(summary: Summary) -> str:
    """Say what the intervals are taken over: seeds, episodes or both."""
    if 0 < len(summary.single_policies) < len(summary.variants):
        return "seeds, and for a single policy over episodes"
    return "episodes" if summary.single_policies else "seeds"


def baselines_in(summary: Summary) -> str:
    """Name the baseline, or the one that stands for it under each of the conditions."""
    if len(summary.by_conditions) <= 1:
        return str(summary.baseline)
    label = next(variant.label for variant in summary.variants if variant.name == summary.baseline)
    return f"{label} under the same conditions"


def comparison_table(summary: Summary) -> Table:
    compare = summary.compare
    in_points = summary.compare in summary.shares
    rows = [
        [
            variant.name,
            "-" if variant.episodes else str(len(variant.seeds)),
            interval(variant.metrics.get(compare), in_points),
            signed_interval(variant.difference, in_points),
            variant.conclusion.value,
        ]
        for variant in summary.variants
    ]
    note = (
        f"Intervals are over {unit_of_intervals(summary)}; a difference's is widened for the "
        "number of effects that are tested."
    )
    if summary.single_policies and not in_points:
        note += " A single policy's difference is over the episodes where both have a value."
    return Table(
        f"{labelled(compare, summary.units)}, against {baselines_in(summary)}",
        ["variant", "seeds", "mean [95%]", "difference [95%]", "conclusion"],
        rows,
        words=(0, 4),
        note=note,
    )


def metrics_table(summary: Summary) -> Table:
    rows = []
    for name in summary.metrics:
        scene, _ = scene_and_metric(name)
        if scene:
            continue
        as_percent = name in summary.shares
        cells = [interval(variant.metrics.get(name), as_percent) for variant in summary.variants]
        rows.append([labelled(name, summary.units), *cells])
    return Table(
        f"Every metric: mean [95% interval over {unit_of_intervals(summary)}]",
        ["metric", *(variant.name for variant in summary.variants)],
        rows,
        note="These describe; only the effects above are tested. baseline_return is each policy's "
        "return under the baseline's reward.",
    )


def scenes_table(summary: Summary) -> Table:
    """Return each variant's success in each scene of a mix. Without a mix it has no rows."""
    scenes = {}
    for name in summary.metrics:
        scene, metric = scene_and_metric(name)
        if scene and metric == "success_rate":
            scenes[scene] = name
    rows = []
    for variant in summary.variants:
        estimates = [variant.metrics.get(name) for name in scenes.values()]
        rates = [number(each.mean if each else None, as_percent=True) for each in estimates]
        rows.append([variant.name, *rates])
    return Table("Success by scene", ["variant", *scenes], rows if scenes else [])


def failures_table(summary: Summary) -> Table:
    rows = [[job.name, str(job.seed), job.error] for job in summary.failed]
    return Table("Failed jobs", ["variant", "seed", "error"], rows, words=(0, 2))
