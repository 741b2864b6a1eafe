"""One run's answer, tables and page."""

import csv
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from navsim.common.files import read_text
from navsim.reports.animation import Shown, commonest_first, replays_data
from navsim.reports.bands import bands, curve_sections
from navsim.reports.findings import manner_message
from navsim.reports.formatting import Table, labelled, number
from navsim.reports.page import write_page
from navsim.reports.requirements import costs_table, requirement_lines
from navsim.runs.reward_map import RewardMap
from navsim.runs.trends import is_success_rising
from navsim.storage.command import Command
from navsim.storage.folder import RunFolder
from navsim.storage.replays import load_replays
from navsim.storage.result import RunResult
from navsim.storage.warnings import report_warnings

MOST_EPISODES = 2000  # in the page's table
UNLISTED = ("episode", "reward_raw", "discounted_return")


def with_warnings(run: RunFolder) -> RunResult:
    """Return the run's result, with any further warnings that its files give now."""
    result = run.result()
    found = report_warnings(run)
    if is_success_rising(run.rows()):
        found.append("Still rising at the end: the success rate. More steps may do better.")
    return replace(result, warnings=list(dict.fromkeys([*result.warnings, *found])))


def run_answer(result: RunResult) -> list[str]:
    found = result.eval
    episodes = "episodes" if found.episodes > 1 else "episode"
    lines = [
        f"Success: {found.success_rate:.1%} of {found.episodes} {found.split} "
        f"{episodes} in {found.sim}."
    ]
    in_training_sim = result.eval_in_training_sim
    if in_training_sim:
        lines[0] += (
            f" In {in_training_sim.sim}, where it was trained: {in_training_sim.success_rate:.1%}."
        )
    if result.checkpoint == "best":
        lines.append(f"This is best.pt, from step {result.steps:,}, where validation was best.")
    names = found.beside_success
    if names:
        means = ", ".join(f"{name} {number(found.metrics[name])}" for name in names)
        lines.append(f"Over an episode, on average: {means}.")
    if result.audit and result.audit.withdrawn:
        lines.append(
            "The quick audit's warning is withdrawn: this policy returns more than its scripts."
        )
    lines += map(manner_message, result.manners[:2])
    return [*lines, *filter(None, [found.example]), *requirement_lines(result)]


def run_tables(result: RunResult) -> list[Table]:
    found = result.eval
    each = [found, *filter(None, [result.eval_in_training_sim])]
    outcomes = [[name, *(number(e.outcomes[name], True) for e in each)] for name in found.outcomes]
    size = sum(abs(term.weighted) for term in found.terms.values()) or 1
    terms = [
        [name, *map(number, (t.weight, t.raw, t.weighted)), number(t.weighted / size, True)]
        for name, t in found.terms.items()
    ]
    metrics = [[labelled(name, found.units), number(v)] for name, v in found.metrics.items()]
    tables = [
        Table("Outcomes", ["outcome", *(e.sim for e in each)], outcomes),
        Table(
            "Reward, summed over an episode",
            ["term", "weight", "raw", "weighted", "fraction"],
            [*terms, ["return", "", "", number(found.mean_return), ""]],
        ),
        Table("Metrics", ["metric", "mean"], metrics),
        costs_table(result),
    ]
    return [table for table in tables if table.rows]


def write_run_page(run: RunFolder, folder: Path | None = None) -> Path:
    result = with_warnings(run)
    gamma = run.config()["gamma"]
    found = run.result().eval
    replays = commonest_first(run)
    file = run.path / "failures.npz"
    if file.is_file():
        replays += load_replays(file)
    shown = [Shown(f"episode {r.seed}", r, gamma) for r in replays]
    return write_page(
        folder or run.path,
        title=f"Run: {run.path.absolute().name}",
        subtitle=f"{result.task}, seed {result.seed}. Trained for {result.steps:,} steps in "
        f"{result.sim}, and evaluated on {found.episodes} {found.split} episodes in {found.sim}.",
        command=str(Command.load(run.path) or ""),
        answer=run_answer(result),
        warnings=[*result.warnings, *run.provenance()["model_notes"]],
        tables=[asdict(table) for table in run_tables(result)],
        episodes=_episodes(run),
        sections=curve_sections({"this run": bands([run.rows()])}, found.units),
        **replays_data(shown, RewardMap.load(run.path)),
    )


def _episodes(run: RunFolder) -> dict[str, Any] | None:
    """Return a row for each episode, with its outcome, return, terms and metrics."""
    path = run.episodes_file
    if not path.is_file():
        return None
    header, *rows = csv.reader(read_text(path).splitlines())
    kept = [k for k, name in enumerate(header) if name.partition("/")[0] not in UNLISTED]

    def cell(row: list[str], k: int) -> str | float | None:
        is_exact = header[k] in ("seed", "steps")
        if header[k] == "outcome" or not row[k]:
            return row[k] or None
        return int(row[k]) if is_exact else float(f"{float(row[k]):.5g}")

    return {
        "columns": [header[k].removeprefix("reward/") for k in kept],
        "rows": [[cell(row, k) for k in kept] for row in rows[:MOST_EPISODES]],
        "count": len(rows),
    }
