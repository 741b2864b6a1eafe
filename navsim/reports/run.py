"""One run's answer, tables and page."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from navsim.reports.animation import commonest_first, replay_data, within_budget
from navsim.reports.bands import bands, curve_sections
from navsim.reports.formatting import Data, Table, labelled, number, units_of
from navsim.reports.page import write_page
from navsim.runs.folder import RunFolder
from navsim.runs.trends import rising_curves
from navsim.runs.warnings import caveats


def run_notes(run: RunFolder) -> list[str]:
    """What its files show now, beside the warnings that its result recorded."""
    notes = caveats(run)
    if run.is_finished and (unreported := run.result().get("unreported_success")):
        notes.append(unreported)
    if not (run.path / "trajectories.npz").is_file():
        notes.append("trajectories.npz is missing, so there are no replays.")
    return notes


def with_notes(run: RunFolder) -> dict[str, Any]:
    """result.json, with all that a reader must know among its warnings."""
    result, notes = run.result(), run_notes(run)
    if rising := rising_curves(run.rows()):
        notes.append(f"Still rising at the end: {' and '.join(rising)}. More steps may do better.")
    return result | {"warnings": list(dict.fromkeys([*result.get("warnings", []), *notes]))}


def run_answer(result: Data) -> list[str]:
    judged = result["eval"]
    lines = [
        f"Success: {judged['success_rate']:.1%} of {judged['episodes']} {judged['split']} "
        f"episode{'s' * (judged['episodes'] > 1)} in {judged['sim']}."
    ]
    if own := result.get("eval_in_training_sim"):
        lines[0] += f" In {own['sim']}, where it was trained: {own['success_rate']:.1%}."
    if result.get("checkpoint") == "best":
        lines.append(f"This is best.pt, from step {result['steps']:,}, and not the last policy.")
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
    metrics = [[labelled(m, units_of(result)), number(v)] for m, v in first["metrics"].items()]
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
    result, gamma = with_notes(run), run.config()["gamma"]
    replays = commonest_first(run)
    return write_page(
        folder or run.path,
        title=f"Run: {run.path.absolute().name}",
        subtitle=f"{result['task']}, seed {result['seed']}, "
        f"{result['steps']:,} steps in {result['sim']}",
        answer=[*run_answer(result), *run.provenance().get("model_notes", [])],
        tables=[asdict(table) for table in run_tables(result)],
        sections=curve_sections({"this run": bands([run.rows()])}, units_of(result)),
        replays=within_budget(replay_data(f"episode {r.seed}", r, gamma) for r in replays),
    )
