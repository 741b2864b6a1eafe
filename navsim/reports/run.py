"""One run's answer, tables and page."""

from dataclasses import asdict
from pathlib import Path

from navsim.records.folder import RunFolder
from navsim.reports.animation import commonest_first, replay_data, within_budget
from navsim.reports.bands import bands, curve_sections
from navsim.reports.page import write_page
from navsim.reports.tables import Data, Table, number


def run_answer(result: Data) -> list[str]:
    judged = result["eval"]
    lines = [
        f"Success: {judged['success_rate']:.1%} of {judged['episodes']} {judged['split']} "
        f"episode{'s' * (judged['episodes'] > 1)} in {judged['sim']}."
    ]
    if own := result.get("eval_in_training_sim"):
        lines[0] += f" In {own['sim']}, where it was trained: {own['success_rate']:.1%}."
    if names := judged.get("beside_success"):
        means = ", ".join(f"{name} {number(judged['metrics'][name])}" for name in names)
        lines.append(f"Over an episode, on average: {means}.")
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


def write_run_page(run: RunFolder, folder: Path | None = None) -> Path:
    result, gamma = run.result(), run.config()["gamma"]
    replays = commonest_first(run)
    return write_page(
        folder or run.path,
        title=f"Run: {run.path.absolute().name}",
        subtitle=f"{result['task']}, seed {result['seed']}, "
        f"{result['steps']:,} steps in {result['sim']}",
        answer=run_answer(result),
        tables=[asdict(table) for table in run_tables(result)],
        sections=curve_sections({"this run": bands([run.rows()])}),
        replays=within_budget(replay_data(f"episode {r.seed}", r, gamma) for r in replays),
    )
