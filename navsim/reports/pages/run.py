"""A run's page."""

import math
from collections.abc import Iterator
from pathlib import Path

from navsim.agents.summary import CAUSE, EvalSummary
from navsim.reports.bands import bands
from navsim.reports.formatting import number, unit_of
from navsim.reports.pages import blocks
from navsim.reports.pages.blocks import BarColumn
from navsim.reports.pages.page import Block, Headline, Notice, Page
from navsim.reports.pages.replays import Shown, episode_name, packed_replays
from navsim.reports.pages.reward_map import map_blocks
from navsim.reports.run import run_answer, run_tables, with_warnings
from navsim.runs.reward_map import RewardMap
from navsim.storage.command import Command
from navsim.storage.folder import EpisodeRow, RunFolder
from navsim.storage.replays import SavedReplays
from navsim.storage.result import RunResult

MOST_HEADLINES = 6
MOST_EPISODES = 2000  # in the table
UNLISTED = ("episode", "seed", "discounted_return", CAUSE)


def write_run_page(run: RunFolder, folder: Path | None = None) -> Path:
    """Write the run's page, into its own folder unless another is given. Return its path."""
    result = with_warnings(run)
    evaluation = result.eval
    episodes = run.episode_rows() if run.episodes_file.is_file() else []
    saved = SavedReplays(run.path)
    gamma = run.config()["gamma"]
    order = _most_telling_first(saved, episodes, evaluation)
    replays = packed_replays([Shown(saved[seed], gamma, episode_name(seed))] for seed in order)
    warnings = [*result.warnings, *run.provenance()["model_notes"]]
    trained = f", seed {result.seed}, trained for {result.steps:,} steps in {result.sim}"
    page = Page(
        kind="Run",
        name=run.path.absolute().name,
        subtitle=f"{result.task}{trained if result.steps else ''}. Evaluated on "
        f"{evaluation.episodes} {evaluation.split} episodes in {evaluation.sim}.",
        command=str(Command.load(run.path) or ""),
        headlines=list(_headlines(evaluation))[:MOST_HEADLINES],
        notices=[Notice(warning) for warning in warnings],
        overview=[blocks.answer(run_answer(result)), _term_bars(result)],
        sections={
            "Replay": [{"kind": "episode_player"}] if saved else [],
            "Failures": _failures(episodes),
            "Tables": blocks.tables(*run_tables(result)),
            "Reward map": map_blocks(RewardMap.load(run.path)),
            "Training": blocks.curves({"": bands([run.rows()])}, evaluation.units),
            "Episodes": _episode_table(episodes),
        },
        replays=replays,
    )
    return page.write(folder or run.path)


def _most_telling_first(
    saved: SavedReplays, episodes: list[EpisodeRow], evaluation: EvalSummary
) -> list[int]:
    """Return the saved seeds: one of each outcome, the commonest first, and then the failures."""
    outcomes = {row["seed"]: str(row["outcome"]) for row in episodes}
    seeds_of: dict[str, list[int]] = {}
    for seed in sorted(saved):
        outcome = outcomes.get(seed) or saved[seed].outcome
        seeds_of.setdefault(outcome, []).append(seed)
    commonest = sorted(seeds_of, key=lambda outcome: -evaluation.outcomes[outcome])
    examples = [seeds_of[outcome][0] for outcome in commonest]
    failures = sorted(set(saved) - set(seeds_of.get("success", [])))
    return list(dict.fromkeys([*examples, *failures, *sorted(saved)]))


def _headlines(evaluation: EvalSummary) -> Iterator[Headline]:
    """Yield the rate of each outcome, and then the task's main metrics and the return."""
    for outcome, rate in evaluation.outcomes.items():
        count = f"{round(rate * evaluation.episodes)} of {evaluation.episodes}"
        if rate or outcome == "success":
            yield Headline(outcome, number(rate, as_percent=True), count)
    for name, meaning in evaluation.meanings.items():
        if meaning.is_main and name in evaluation.metrics:
            mean = number(evaluation.metrics[name], as_percent=name in evaluation.shares)
            yield Headline(name, f"{mean} {unit_of(name, evaluation.units)}".strip(), "mean")
    yield Headline("return", number(evaluation.mean_return), "mean, undiscounted")


def _term_bars(result: RunResult) -> Block:
    terms = result.eval.terms
    names = list(dict.fromkeys([*terms, *result.influence]))
    sums = [terms[name].weighted if name in terms else None for name in names]
    columns = [BarColumn.of("sum over an episode", sums)]
    if result.influence:
        shares = [result.influence.get(name) for name in names]
        columns.append(BarColumn.of("share of the learning signal", shares, as_percent=True))
    return blocks.bars("What each term gives", names, columns)


def _ending(episode: EpisodeRow) -> str:
    """Return an episode's outcome, with its cause if the task names one."""
    cause = episode.get(CAUSE)
    outcome = str(episode["outcome"])
    return f"{outcome} ({cause})" if cause else outcome


def _failures(episodes: list[EpisodeRow]) -> list[Block]:
    """Return the failed episodes by how they ended, the commonest way first."""
    by_ending: dict[str, list[str]] = {}
    for episode in episodes:
        if episode["outcome"] != "success":
            by_ending.setdefault(_ending(episode), []).append(episode_name(int(episode["seed"])))
    groups = sorted(by_ending.items(), key=lambda group: -len(group[1]))
    return [{"kind": "failures", "groups": groups, "episodes": len(episodes)}] if groups else []


def _episode_table(episodes: list[EpisodeRow]) -> list[Block]:
    """Return a row for each episode, with its outcome, return, terms and metrics."""
    if not episodes:
        return []
    columns = [n for n in episodes[0] if n not in UNLISTED and not n.startswith("reward_raw/")]
    rows = []
    for episode in episodes[:MOST_EPISODES]:
        cells = {**episode, "outcome": _ending(episode)}
        rows.append([episode["seed"], *(_cell(cells[name]) for name in columns)])
    block = {
        "kind": "episodes",
        "columns": ["episode", *(name.removeprefix("reward/") for name in columns)],
        "rows": rows,
        "count": len(episodes),
    }
    return [block]


def _cell(value: str | float) -> str | float | None:
    """Return a value as the page's table holds it. A measurement keeps five digits."""
    if not isinstance(value, float):
        return value
    return None if math.isnan(value) else float(f"{value:.5g}")
