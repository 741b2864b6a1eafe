"""A sweep's answer, tables and page."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from navsim.records.folder import RunFolder
from navsim.reports.animation import commonest_first, replay_data, within_budget
from navsim.reports.bands import Band, curve_sections
from navsim.reports.page import write_page
from navsim.reports.tables import Data, Table, interval, is_rate_in, signed_interval


def sweep_answer(summary: Data) -> list[str]:
    compare, baseline, lines = summary["compare"], summary["baseline"], []
    rivals = [variant for variant in summary["variants"] if variant["name"] != baseline]
    for conclusion in dict.fromkeys(sorted((v["conclusion"] for v in rivals), key=len)):
        alike = [variant for variant in rivals if variant["conclusion"] == conclusion]
        if conclusion in ("higher", "lower"):
            lines += [
                f"{v['name']}: {compare} is {conclusion} than {baseline}'s: "
                f"{signed_interval(v['difference'], is_rate_in(summary, compare))}."
                for v in alike
            ]
        else:
            lines.append(f"{', '.join(v['name'] for v in alike)}: {conclusion}.")
    if not rivals and summary["variants"]:
        only = summary["variants"][0]["metrics"].get(compare)
        lines.append(f"{compare}: {interval(only, is_rate_in(summary, compare))}.")
    if summary["failed"]:
        lines.append(f"{len(summary['failed'])} of the jobs failed or did not finish.")
    return [*lines, *summary["warnings"]]


def sweep_tables(summary: Data) -> list[Table]:
    compare, variants = summary["compare"], summary["variants"]
    is_rate = partial(is_rate_in, summary)
    answer = Table(
        f"{compare}, against {summary['baseline']}",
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
            [name, *(interval(v["metrics"].get(name), is_rate(name)) for v in variants)]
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
        tables=drawn[:1],
        comparison={
            "metric": compare,
            "isRate": is_rate_in(summary, compare),
            "variants": [
                {"name": v["name"], **v["metrics"][compare]}
                for v in summary["variants"]
                if compare in v["metrics"]
            ],
        },
        sections=curve_sections(curves),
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
