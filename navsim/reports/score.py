"""A scored recording's answer, tables and files."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from navsim.common.files import write_csv
from navsim.reports.animation import Shown, replays_data
from navsim.reports.formatting import Table, labelled, number
from navsim.reports.page import write_page
from navsim.scoring.score import Score
from navsim.storage.replays import Replay

SCORE_FILES = ("score.json", "steps.csv", "report.html")
MOST_COLUMNS = 6  # of episodes, in a terminal


def score_answer(score: Score) -> list[str]:
    lines = [_headline(score)]
    if score.unscored_seconds:
        lines.append(f"Not scored: {score.unscored_seconds:.1f} s of the recording.")
    terms_by_need: dict[str, list[str]] = {}
    for term, needs in score.needs.items():
        terms_by_need.setdefault(", ".join(needs), []).append(term)
    for need, terms in terms_by_need.items():
        lines.append(f"Left out, since the recording does not show {need}: {', '.join(terms)}.")
    lines += score.fit_notes
    if score.fit_overrides:
        lines.append(f"To train for this robot, add: {shlex.join(score.fit_overrides)}")
    return lines


def _headline(score: Score) -> str:
    """Say how the episodes ended, and what they returned."""
    episodes = score.episodes
    if len(episodes) == 1:
        outcomes = f"Outcome: {episodes[0].outcome}, after {episodes[0].steps * score.dt:.1f} s."
    else:
        counts = Counter(episode.outcome for episode in episodes)
        listed = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
        outcomes = f"{len(episodes)} episodes: {listed}."
    totals = [episode.total for episode in episodes if episode.total is not None]
    if not totals:
        return outcomes
    name = "Return" if len(totals) == 1 else "Mean return"
    if any(score.weights.get(term) for term in score.unavailable):
        name += ", of the available terms alone"
    return f"{outcomes} {name}: {number(sum(totals) / len(totals))}."


def score_tables(score: Score, most: int | None = None) -> list[Table]:
    """Return tables of the terms and the metrics, with a column for up to `most` episodes."""
    episodes = score.episodes[:most]
    simulated_means = score.simulated
    columns = [f"episode {k}" for k in range(1, len(episodes) + 1)]
    if simulated_means:
        columns.append("simulated")

    def row(key: str, label: str, cells: Sequence[str]) -> list[str]:
        if simulated_means:
            return [label, *cells, number(simulated_means.get(key))]
        return [label, *cells]

    terms = []
    for name in score.weights:
        cells = [
            number(episode.terms[name].weighted) if name in episode.terms else "unavailable"
            for episode in episodes
        ]
        terms.append(row(f"reward/{name}", name, cells))
    metrics = []
    for name in dict.fromkeys(name for episode in episodes for name in episode.metrics):
        cells = [number(episode.metrics.get(name)) for episode in episodes]
        metrics.append(row(name, labelled(name, score.units), cells))
    note = "Simulated: the mean of the run's own test episodes." if simulated_means else ""
    return [
        Table("Weighted terms, summed over an episode", ["term", *columns], terms),
        Table("Metrics", ["metric", *columns], metrics, note=note),
    ]


def write_score(
    folder: Path, name: str, score: Score, replays: Sequence[Replay], gamma: float
) -> None:
    """Write each of SCORE_FILES."""
    score.write(folder / "score.json")
    write_csv(folder / "steps.csv", _step_rows(replays, score.dt))
    shown = [Shown(f"episode {k}", replay, gamma) for k, replay in enumerate(replays, 1)]
    write_page(
        folder,
        title=f"Recording: {name}",
        subtitle=f"Scored in steps of {score.dt:g} s",
        answer=score_answer(score),
        warnings=score.warnings,
        tables=[asdict(table) for table in score_tables(score)],
        **replays_data(shown),
    )


def _step_rows(replays: Sequence[Replay], dt: float) -> list[dict[str, float]]:
    """Return a row for each step, with every term's weighted and raw value."""
    rows = []
    for episode, replay in enumerate(replays, 1):
        for step in range(len(replay.raw)):
            row = {"episode": episode, "time": round((step + 1) * dt, 6)}
            for prefix, table in (("reward", replay.weighted), ("reward_raw", replay.raw)):
                for term, value in zip(replay.terms, table[step].tolist(), strict=True):
                    row[f"{prefix}/{term}"] = value
            rows.append(row)
    return rows
