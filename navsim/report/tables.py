"""Results as tables and sentences. The terminal and the pages show the same ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Data = Mapping[str, Any]  # the content of result.json, summary.json or audit.json


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    words: tuple[int, ...] = (0,)  # the columns that hold words, and so align left
    note: str = ""


def number(value: float | None, is_share: bool = False, signed: bool = False) -> str:
    if value is None:
        return "-"
    sign = "+" if signed else ""
    if is_share:
        return f"{value + 0.0:{sign}.1%}"
    return f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{value + 0.0:{sign}.4g}"


def run_answer(result: Data) -> list[str]:
    judged = result["eval"]
    lines = [
        f"Success: {judged['success_rate']:.1%} of {judged['episodes']} {judged['split']} episodes "
        f"in {judged['sim']}."
    ]
    if own := result.get("eval_in_training_sim"):
        lines[0] += f" In {own['sim']}, where it was trained: {own['success_rate']:.1%}."
    return [*lines, *filter(None, [judged["example"]]), *result.get("warnings", [])]


def run_tables(result: Data) -> list[Table]:
    judged = [result[key] for key in ("eval", "eval_in_training_sim") if key in result]
    first = judged[0]
    outcomes = [
        [name, *(number(j["outcomes"][name], True) for j in judged)] for name in first["outcomes"]
    ]
    size = sum(abs(term["weighted"]) for term in first["terms"].values()) or 1
    terms = [
        [
            name,
            *(number(t[k]) for k in ("weight", "raw", "weighted")),
            number(t["weighted"] / size, True),
        ]
        for name, t in first["terms"].items()
    ]
    metrics = [[name, number(value)] for name, value in first["metrics"].items()]
    tables = [
        Table("Outcomes", ["outcome", *(j["sim"] for j in judged)], outcomes),
        Table(
            "Reward, summed over an episode",
            ["term", "weight", "raw", "weighted", "share"],
            [*terms, ["return", "", "", number(first["return"]), ""]],
        ),
        Table("Metrics", ["metric", "mean"], metrics),
    ]
    return [table for table in tables if table.rows]


def is_rate(metric: str) -> bool:
    return metric.endswith("_rate") and "/" not in metric


def sweep_answer(summary: Data) -> list[str]:
    compare, baseline, lines = summary["compare"], summary["baseline"], []
    rivals = [variant for variant in summary["variants"] if variant["name"] != baseline]
    for conclusion in dict.fromkeys(sorted((v["conclusion"] for v in rivals), key=len)):
        alike = [variant for variant in rivals if variant["conclusion"] == conclusion]
        if conclusion in ("higher", "lower"):
            lines += [
                f"{v['name']}: {compare} is {conclusion} than {baseline}'s: "
                f"{_difference(v['difference'], compare)}."
                for v in alike
            ]
        else:
            lines.append(f"{', '.join(v['name'] for v in alike)}: {conclusion}.")
    if not rivals and summary["variants"]:
        only = summary["variants"][0]["metrics"].get(compare)
        lines.append(f"{compare}: {_estimate(only, compare)}.")
    if summary["failed"]:
        lines.append(f"{len(summary['failed'])} of the jobs failed, and are left out.")
    return lines


def sweep_tables(summary: Data) -> list[Table]:
    compare, variants = summary["compare"], summary["variants"]
    answer = Table(
        f"{compare}, against {summary['baseline']}",
        ["variant", "seeds", "mean [95%]", "difference [95%]", "conclusion"],
        [
            [
                v["name"],
                str(len(v["seeds"])),
                _estimate(v["metrics"].get(compare), compare),
                _difference(v["difference"], compare),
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
        [[name, *(_estimate(v["metrics"].get(name), name) for v in variants)] for name in names],
        note="These describe; only the metric above is tested. baseline_return is each policy's "
        "return under the baseline's reward.",
    )
    failures = [[job["name"], str(job["seed"]), job["error"]] for job in summary["failed"]]
    failed = Table("Failed jobs", ["variant", "seed", "error"], failures, words=(0, 2))
    return [table for table in (answer, rest, failed) if table.rows]


def _estimate(estimate: Data | None, metric: str, signed: bool = False, unit: str = "%") -> str:
    if not estimate or estimate["mean"] is None:
        return "-"
    mean, low, high = (
        number(estimate[key], is_rate(metric), signed).replace("%", suffix)
        for key, suffix in (("mean", unit), ("low", ""), ("high", ""))
    )
    return mean if estimate["low"] is None else f"{mean} [{low}, {high}]"


def _difference(estimate: Data | None, metric: str) -> str:
    return _estimate(estimate, metric, signed=True, unit=" pts")


VERDICTS = {
    "loophole": "a behaviour that does not succeed out-earns doing the job",
    "fragile": "doing the job pays best, but would not if one weight moved by 25% or less",
    "clear": "no loophole was found among the behaviours tried",
    "unknown": "nothing succeeded, so there is no yardstick",
}


def audit_answer(audit: Data) -> list[str]:
    return [f"Verdict: {audit['verdict']}. That is, {VERDICTS[audit['verdict']]}."]


def audit_table(audit: Data) -> Table:
    rows = [
        [name, number(b["discounted_return"]), f"{b['success_rate']:.0%}", b["description"]]
        for name, b in audit["behaviours"].items()
    ]
    solved = f"the {audit['solved_starts']} of {audit['starts']} starts"
    counted = (
        f"{solved} where {audit['yardstick']} succeeds" if audit["yardstick"] else "all starts"
    )
    notes = [
        "Returns are exact, by value iteration."
        if audit["exact"]
        else f"Played in sim={audit['sim']}; means over {counted}.",
        "At gamma=1, returns are counted up to the time limit."
        if audit["gamma"] == 1
        else f"Discounted with gamma={audit['gamma']:g}; a time-out does not end the income.",
        "The search gives a lower bound: a longer one may find more." * audit["searched"],
    ]
    columns = ["behaviour", "return", "success", "the robot would"]
    return Table("What was tried", columns, rows, words=(0, 3), note=" ".join(notes).strip())
