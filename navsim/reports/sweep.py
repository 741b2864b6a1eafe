"""A sweep's answer and tables."""

from collections.abc import Iterator

from navsim.reports.formatting import (
    Table,
    interval,
    is_rate,
    labelled,
    number,
    signed_interval,
    unit_of,
)
from navsim.sweeps.statistics import Conclusion
from navsim.sweeps.summary import Summary, Variant


def sweep_answer(summary: Summary) -> list[str]:
    compare = summary.compare
    lines = list(_conclusions(summary))
    if len(summary.variants) == 1:
        only = interval(summary.variants[0].metrics.get(compare), is_rate(compare, summary.shares))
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
    for v in summary.variants:
        for text, met in v.requirements.items():
            yield f"{v.name}: {text} is met on {sum(met)} of {len(met)} seeds."
        if v.split:
            yield (
                f"{v.name}: the seeds split. {v.split.succeeded} succeeded and "
                f"{v.split.failed} failed, so the mean describes none of them."
            )
    rising = [v.name for v in summary.variants if v.rising]
    if rising:
        yield f"Success was still rising at the end: {', '.join(rising)}. Try more steps."
    if summary.failed:
        names = ", ".join(dict.fromkeys(job.name for job in summary.failed))
        yield f"{len(summary.failed)} of the jobs failed or did not finish, in {names}."


def _conclusions(summary: Summary) -> Iterator[str]:
    """The largest effect comes first, and what the seeds leave open comes last."""
    measured = [v for v in summary.rivals if v.difference and v.difference.mean is not None]
    for variant in sorted(measured, key=_size, reverse=True):
        yield (
            _settled(summary, variant) if variant.conclusion.is_settled else _open(summary, variant)
        )
    for conclusion in Conclusion:
        alike = [variant for variant in summary.rivals if variant.conclusion is conclusion]
        if alike and not conclusion.is_settled:
            needed = max(variant.seeds_needed or 0 for variant in alike)
            how = f"add seeds={needed}"
            if not summary.takes_seeds:
                how = f"train each with seeds={needed}, and run this command on those runs"
            fix = f" It takes {needed} seeds to tell: {how}." if needed else ""
            yield f"{', '.join(v.name for v in alike)}: {conclusion}.{fix}"


def _size(variant: Variant) -> float:
    return abs(variant.difference.mean or 0) if variant.difference else 0


def _open(summary: Summary, variant: Variant) -> str:
    change = variant.difference
    unit = unit_of(summary.compare, summary.units)
    size = f"{signed_interval(change, is_rate(summary.compare, summary.shares))} {unit}".strip()
    line = f"{variant.name}: {summary.compare} differs from {summary.baseline}'s by {size}."
    if (
        change
        and change.low is not None
        and change.high is not None
        and change.low * change.high > 0
    ):
        return f"{line} With so few seeds, this may be chance."
    return line


def _settled(summary: Summary, variant: Variant) -> str:
    name = variant.name
    conclusion = variant.conclusion
    change = variant.difference
    in_points = is_rate(summary.compare, summary.shares)
    unit = unit_of(summary.compare, summary.units)
    if conclusion.is_difference:
        size = f"{signed_interval(change, in_points)} {unit}".strip()
        return f"{name}: {summary.compare} is {conclusion} than {summary.baseline}'s: {size}."
    if not change or change.low is None:
        return f"{name}: {conclusion}. All seeds tie, so there is no interval."
    low, high = (number(end, in_points, signed=True) for end in (change.low, change.high))
    span = f"{low} to {high} {'pts' if in_points else unit}".replace("%", "").strip()
    return f"{name}: {conclusion}. It could still be {span}."


def unit_of_intervals(summary: Summary) -> str:
    if 0 < len(summary.single_policies) < len(summary.variants):
        return "seeds, and for a single policy over episodes"
    return "episodes" if summary.single_policies else "seeds"


def comparison_table(summary: Summary) -> Table:
    compare = summary.compare
    in_points = is_rate(summary.compare, summary.shares)
    rows = [
        [
            v.name,
            "-" if v.episodes else str(len(v.seeds)),
            interval(v.metrics.get(compare), in_points),
            signed_interval(v.difference, in_points),
            v.conclusion.value,
        ]
        for v in summary.variants
    ]
    note = (
        f"Intervals are over {unit_of_intervals(summary)}; a difference's is widened for the "
        "number of variants."
    )
    if summary.single_policies and not in_points:
        note += " A single policy's difference is over the episodes where both have a value."
    return Table(
        f"{labelled(compare, summary.units)}, against {summary.baseline}",
        ["variant", "seeds", "mean [95%]", "difference [95%]", "conclusion"],
        rows,
        words=(0, 4),
        note=note,
    )


def metrics_table(summary: Summary) -> Table:
    rows = [
        [
            labelled(name, summary.units),
            *(
                interval(v.metrics.get(name), is_rate(name, summary.shares))
                for v in summary.variants
            ),
        ]
        for name in summary.metrics
    ]
    return Table(
        f"Every metric: mean [95% interval over {unit_of_intervals(summary)}]",
        ["metric", *(v.name for v in summary.variants)],
        rows,
        note="These describe; only the metric above is tested. baseline_return is each policy's "
        "return under the baseline's reward.",
    )


def failures_table(summary: Summary) -> Table:
    rows = [[job.name, str(job.seed), job.error] for job in summary.failed]
    return Table("Failed jobs", ["variant", "seed", "error"], rows, words=(0, 2))
