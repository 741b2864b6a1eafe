"""A sweep's answer and tables."""

from collections.abc import Iterator

from navsim.agents.summary import in_scene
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


def _conclusions(summary: Summary) -> Iterator[str]:
    """Yield each comparison, from the largest effect down, and then what the seeds leave open."""
    measured = [v for v in summary.rivals if v.difference and v.difference.mean is not None]
    for variant in sorted(measured, key=_effect_size, reverse=True):
        if variant.conclusion.is_settled:
            yield _settled_line(summary, variant)
        else:
            yield _open_line(summary, variant)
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


def _effect_size(variant: Variant) -> float:
    return abs(variant.difference.mean or 0) if variant.difference else 0


def _open_line(summary: Summary, variant: Variant) -> str:
    """Describe a difference that the seeds do not settle."""
    size = _difference_text(summary, variant)
    line = f"{variant.name}: {summary.compare} differs from {summary.baseline}'s by {size}."
    change = variant.difference
    if not change or change.low is None or change.high is None:
        return line
    excludes_zero = change.low * change.high > 0
    return f"{line} With so few seeds, this may be chance." if excludes_zero else line


def _settled_line(summary: Summary, variant: Variant) -> str:
    """Describe a difference that was found, or how large one could still be."""
    name = variant.name
    conclusion = variant.conclusion
    if conclusion.is_difference:
        size = _difference_text(summary, variant)
        return f"{name}: {summary.compare} is {conclusion} than {summary.baseline}'s: {size}."
    change = variant.difference
    if not change or change.low is None:
        return f"{name}: {conclusion}. All seeds tie, so there is no interval."
    in_points = is_rate(summary.compare, summary.shares)
    unit = "pts" if in_points else unit_of(summary.compare, summary.units)
    low = number(change.low, in_points, signed=True)
    high = number(change.high, in_points, signed=True)
    span = f"{low} to {high} {unit}".replace("%", "").strip()
    return f"{name}: {conclusion}. It could still be {span}."


def _difference_text(summary: Summary, variant: Variant) -> str:
    """Format a variant's difference from the baseline, with its interval and unit."""
    difference = signed_interval(variant.difference, is_rate(summary.compare, summary.shares))
    return f"{difference} {unit_of(summary.compare, summary.units)}".strip()


def unit_of_intervals(summary: Summary) -> str:
    """Say what the intervals are taken over: seeds, episodes or both."""
    if 0 < len(summary.single_policies) < len(summary.variants):
        return "seeds, and for a single policy over episodes"
    return "episodes" if summary.single_policies else "seeds"


def comparison_table(summary: Summary) -> Table:
    compare = summary.compare
    in_points = is_rate(summary.compare, summary.shares)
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
    rows = []
    for name in summary.metrics:
        as_percent = is_rate(name, summary.shares)
        cells = [interval(variant.metrics.get(name), as_percent) for variant in summary.variants]
        rows.append([labelled(name, summary.units), *cells])
    return Table(
        f"Every metric: mean [95% interval over {unit_of_intervals(summary)}]",
        ["metric", *(variant.name for variant in summary.variants)],
        rows,
        note="These describe; only the metric above is tested. baseline_return is each policy's "
        "return under the baseline's reward.",
    )


def scenes_table(summary: Summary) -> Table:
    """Return each variant's success in each scene of a mix. Without a mix it has no rows."""
    prefix, _, suffix = in_scene("success_rate", "*").partition("*")
    rows = []
    for name in summary.metrics:
        if name.startswith(prefix):
            estimates = [variant.metrics.get(name) for variant in summary.variants]
            means = [estimate.mean if estimate else None for estimate in estimates]
            rates = [number(mean, as_percent=True) for mean in means]
            rows.append([name.removeprefix(prefix).removesuffix(suffix), *rates])
    return Table("Success by scene", ["scene", *(v.name for v in summary.variants)], rows)


def failures_table(summary: Summary) -> Table:
    rows = [[job.name, str(job.seed), job.error] for job in summary.failed]
    return Table("Failed jobs", ["variant", "seed", "error"], rows, words=(0, 2))
