"""A sweep's answer, tables and page."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from navsim.reports.animation import commonest_first, replay_data, within_budget
from navsim.reports.bands import Band, curve_sections
from navsim.reports.formatting import (
    Data,
    Table,
    interval,
    is_rate_in,
    labelled,
    number,
    signed_interval,
    unit_of,
)
from navsim.reports.page import write_page
from navsim.runs.folder import RunFolder
from navsim.sweeps.statistics import NONE_FOUND


def sweep_answer(summary: Data) -> list[str]:
    compare, variants = summary["compare"], summary["variants"]
    lines = list(_conclusions(summary))
    if len(variants) == 1:
        only = interval(variants[0]["metrics"].get(compare), is_rate_in(summary, compare))
        lines.append(f"{compare}: {only}.")
    return [*lines, *sweep_notes(summary)]


def sweep_notes(summary: Data) -> list[str]:
    """What a reader must know beside the conclusions."""
    variants, lines = summary["variants"], []
    for v in (v for v in variants if v.get("split")):
        lines.append(
            f"{v['name']}: the seeds split. {v['split']['succeeded']} succeeded and "
            f"{v['split']['failed']} failed, so the mean describes none of them."
        )
    if rising := [v["name"] for v in variants if v.get("rising")]:
        lines.append(f"Curves still rising at the end: {', '.join(rising)}. Try more steps.")
    if summary["failed"]:
        names = ", ".join(dict.fromkeys(job["name"] for job in summary["failed"]))
        lines.append(f"{len(summary['failed'])} of the jobs failed or did not finish, in {names}.")
    return [*lines, *summary["warnings"]]


def _conclusions(summary: Data) -> Iterator[str]:
    compare, baseline = summary["compare"], summary["baseline"]
    is_rate, unit = is_rate_in(summary, compare), unit_of(compare, summary.get("units", {}))
    rivals = [variant for variant in summary["variants"] if variant["name"] != baseline]
    for conclusion in dict.fromkeys(sorted((v["conclusion"] for v in rivals), key=len)):
        alike = [variant for variant in rivals if variant["conclusion"] == conclusion]
        if conclusion not in ("higher", "lower", NONE_FOUND):
            needed = max(variant.get("seeds_needed") or 0 for variant in alike)
            how = f"add seeds={needed}"
            if not summary.get("takes_seeds", True):
                how = f"train each with seeds={needed}, and run this command on those runs"
            mend = f" It takes {needed} seeds to tell: {how}." if needed else ""
            yield f"{', '.join(v['name'] for v in alike)}: {conclusion}.{mend}"
            continue
        for v in alike:
            change = v["difference"]
            if conclusion != NONE_FOUND:
                size = f"{signed_interval(change, is_rate)} {unit}".strip()
                yield f"{v['name']}: {compare} is {conclusion} than {baseline}'s: {size}."
            elif change["low"] is None:
                yield f"{v['name']}: {conclusion}. All seeds tie, which sets no bound on one."
            else:
                low, high = (number(change[end], is_rate, signed=True) for end in ("low", "high"))
                span = f"{low} to {high} {'pts' if is_rate else unit}".replace("%", "").strip()
                yield f"{v['name']}: {conclusion}. It could still be {span}."


def sweep_tables(summary: Data) -> list[Table]:
    compare, variants = summary["compare"], summary["variants"]
    is_rate, units = partial(is_rate_in, summary), summary.get("units", {})
    answer = Table(
        f"{labelled(compare, units)}, against {summary['baseline']}",
        ["variant", "seeds", "mean [95%]", "difference [95%]", "conclusion"],
        [
            [
                v["name"],
                str(len(v["seeds"])),
                interval(v["metrics"].get(compare), is_rate(compare)),
                signed_interval(v["difference"], is_rate(compare)),
                v["conclusion"],
            ]
            for v in variants
        ],
        words=(0, 4),
        note="Intervals are over seeds; a difference's is widened for the number of variants.",
    )
    names = dict.fromkeys(name for variant in variants for name in variant["metrics"])
    rest = Table(
        "Every metric: mean [95% interval over seeds]",
        ["metric", *(v["name"] for v in variants)],
        [
            [
                labelled(name, units),
                *(interval(v["metrics"].get(name), is_rate(name)) for v in variants),
            ]
            for name in names
        ],
        note="These describe; only the metric above is tested. baseline_return is each policy's "
        "return under the baseline's reward.",
    )
    failures = [[job["name"], str(job["seed"]), job["error"]] for job in summary["failed"]]
    failed = Table("Failed jobs", ["variant", "seed", "error"], failures, words=(0, 2))
    return [table for table in (answer, rest, failed) if table.rows]


def write_sweep_page(
    folder: Path,
    summary: Data,
    runs: Mapping[str, Sequence[RunFolder]],
    curves: Mapping[str, Mapping[str, Band]],
) -> Path:
    drawn = [asdict(table) for table in sweep_tables(summary)]
    compare = summary["compare"]
    examples = [_examples(name, its) for name, its in runs.items()]
    count = sum(map(len, runs.values()))
    return write_page(
        folder,
        title=f"Sweep: {folder.absolute().name}",
        subtitle=f"{len(runs)} variants, {count} runs. Bands and bars: 95% intervals over seeds.",
        answer=sweep_answer(summary),
        commands={
            v["name"]: shlex.join(v["overrides"]) for v in summary["variants"] if v["overrides"]
        },
        tables=drawn[:1],
        comparison={
            "metric": labelled(compare, summary["units"]),
            "isRate": is_rate_in(summary, compare),
            "variants": [
                {"name": v["name"], **v["metrics"][compare]}
                for v in summary["variants"]
                if compare in v["metrics"]
            ],
        },
        sections=curve_sections(curves, summary["units"]),
        # Every variant's commonest outcome comes first, in case the budget runs out.
        replays=sorted(
            within_budget(data for rank in zip_longest(*examples) for data in rank if data),
            key=lambda data: list(runs).index(data["variant"]),
        ),
        appendix=drawn[1:],
    )


def _examples(variant: str, runs: Sequence[RunFolder]) -> Iterable[dict[str, Any]]:
    """One episode of each outcome that any seed had."""
    seen = set()
    for run in runs:
        seed = run.result()["seed"]
        for replay in commonest_first(run):
            if replay.outcome not in seen:
                seen.add(replay.outcome)
                label = f"{variant}, seed {seed}"
                yield {**replay_data(label, replay, run.config()["gamma"]), "variant": variant}
