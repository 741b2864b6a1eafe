"""A scored recording's answer, tables and files."""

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
    episodes = score.episodes
    if len(episodes) == 1:
        lines = [f"Outcome: {episodes[0].outcome}, after {episodes[0].steps * score.dt:.1f} s."]
    else:
        counts = Counter(episode.outcome for episode in episodes)
        lines = [f"{len(episodes)} episodes: {', '.join(f'{n} {o}' for o, n in counts.items())}."]
    totals = [episode.total for episode in episodes if episode.total is not None]
    if totals:
        name = "Return" if len(totals) == 1 else "Mean return"
        lacks_a_term = any(map(score.weights.get, score.unavailable))
        partly = ", of the available terms alone" if lacks_a_term else ""
        lines[0] += f" {name}{partly}: {number(sum(totals) / len(totals))}."
    if score.unscored_seconds:
        lines.append(f"Not scored: {score.unscored_seconds:.1f} s of the recording.")
    by_need: dict[str, list[str]] = {}
    for term, needs in score.needs.items():
        by_need.setdefault(", ".join(needs), []).append(term)
    return lines + [f"Unavailable without {n}: {', '.join(t)}." for n, t in by_need.items()]


def score_tables(score: Score, most: int | None = None) -> list[Table]:
    episodes = score.episodes[:most]
    simulated = score.simulated
    columns = [f"episode {k}" for k in range(1, len(episodes) + 1)]
    if simulated:
        columns.append("simulated")

    def row(name: str, label: str, cells: Sequence[str]) -> list[str]:
        if simulated:
            return [label, *cells, number(simulated.get(name))]
        return [label, *cells]

    terms = [
        row(
            f"reward/{name}",
            name,
            [
                number(e.terms[name].weighted) if name in e.terms else "unavailable"
                for e in episodes
            ],
        )
        for name in score.weights
    ]
    metrics = [
        row(name, labelled(name, score.units), [number(e.metrics.get(name)) for e in episodes])
        for name in dict.fromkeys(name for episode in episodes for name in episode.metrics)
    ]
    note = "Simulated: the mean of the run's own test episodes." if simulated else ""
    return [
        Table("Weighted terms, summed over an episode", ["term", *columns], terms),
        Table("Metrics", ["metric", *columns], metrics, note=note),
    ]


def write_score(
    folder: Path, name: str, score: Score, replays: Sequence[Replay], gamma: float
) -> None:
    score.write(folder / "score.json")
    steps = [
        {
            "episode": number,
            "time": round((step + 1) * score.dt, 6),
            **{
                f"reward/{t}": v
                for t, v in zip(replay.terms, replay.weighted[step].tolist(), strict=True)
            },
            **{
                f"reward_raw/{t}": v
                for t, v in zip(replay.terms, replay.raw[step].tolist(), strict=True)
            },
        }
        for number, replay in enumerate(replays, 1)
        for step in range(len(replay.raw))
    ]
    write_csv(folder / "steps.csv", steps)
    write_page(
        folder,
        title=f"Recording: {name}",
        subtitle=f"Scored in steps of {score.dt:g} s",
        answer=score_answer(score),
        warnings=score.warnings,
        tables=[asdict(table) for table in score_tables(score)],
        **replays_data([Shown(f"episode {k}", r, gamma) for k, r in enumerate(replays, 1)]),
    )
