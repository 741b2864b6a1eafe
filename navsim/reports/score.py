"""A scored recording's answer, tables and rows."""

import shlex
from collections import Counter
from collections.abc import Sequence
from typing import Any

from navsim.reports.formatting import Table, labelled, number
from navsim.scoring.score import Score
from navsim.storage.replays import Replay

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


def episode_names(score: Score) -> list[str]:
    """Name each episode by its label in the recording. Those that share one are numbered."""
    counts = Counter(episode.label for episode in score.episodes)
    seen: Counter[str] = Counter()
    names = []
    for place, episode in enumerate(score.episodes, 1):
        seen[episode.label] += 1
        if not episode.label:
            names.append(f"episode {place}")
        elif counts[episode.label] > 1:
            names.append(f"episode {episode.label} ({seen[episode.label]})")
        else:
            names.append(f"episode {episode.label}")
    return names


def score_tables(score: Score, most: int | None = None) -> list[Table]:
    """Return tables of the terms and the metrics, with a column for up to `most` episodes."""
    episodes = score.episodes[:most]
    simulated_means = score.simulated
    columns = episode_names(score)[:most]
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


def step_rows(score: Score, replays: Sequence[Replay]) -> list[dict[str, Any]]:
    """Return a row for each step, with every term's weighted and raw value."""
    rows = []
    for place, (episode, replay) in enumerate(zip(score.episodes, replays, strict=True), 1):
        for step in range(len(replay.raw)):
            row: dict[str, Any] = {"episode": place, "time": round((step + 1) * score.dt, 6)}
            for prefix, table in (("reward", replay.weighted), ("reward_raw", replay.raw)):
                for term, value in zip(replay.terms, table[step].tolist(), strict=True):
                    row[f"{prefix}/{term}"] = value
            if episode.label:
                row["label"] = episode.label
            rows.append(row)
    return rows
