"""A scored recording's page."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from navsim.reports.formatting import number
from navsim.reports.pages import blocks
from navsim.reports.pages.blocks import BarColumn
from navsim.reports.pages.page import Block, Headline, Notice, Page
from navsim.reports.pages.replays import Shown, packed_replays
from navsim.reports.score import episode_names, score_answer, score_tables
from navsim.scoring.score import Score
from navsim.storage.replays import Replay


def write_score_page(
    folder: Path, name: str, score: Score, replays: Sequence[Replay], gamma: float
) -> Path:
    """Write the page of the recording with this name, and return its path."""
    named = zip(replays, episode_names(score), strict=True)
    page = Page(
        kind="Recording",
        name=name,
        subtitle=f"Scored in steps of {score.dt:g} s.",
        headlines=list(_headlines(score)),
        notices=[Notice(warning) for warning in score.warnings],
        overview=[blocks.answer(score_answer(score)), *_term_bars(score)],
        sections={
            "Replay": [{"kind": "episode_player"}],
            "Tables": blocks.tables(*score_tables(score)),
        },
        replays=packed_replays([Shown(replay, gamma, episode)] for replay, episode in named),
    )
    return page.write(folder)


def _headlines(score: Score) -> Iterator[Headline]:
    episodes = score.episodes
    for outcome, count in Counter(episode.outcome for episode in episodes).items():
        yield Headline(outcome, f"{count} of {len(episodes)}", "episodes")
    seconds = score.dt * sum(episode.steps for episode in episodes)
    yield Headline("scored", f"{number(seconds)} s")
    totals = [episode.total for episode in episodes if episode.total is not None]
    if totals:
        detail = "mean, of the available terms" if score.unavailable else "mean, undiscounted"
        yield Headline("return", number(fmean(totals)), detail)


def _term_bars(score: Score) -> list[Block]:
    """Return a bar for each available term, unless there is none."""
    terms = [name for name in score.weights if name not in score.unavailable]
    if not terms:
        return []
    recorded = [fmean(episode.terms[name].weighted for episode in score.episodes) for name in terms]
    columns = {"recorded": recorded}
    if score.simulated:
        columns["simulated"] = [score.simulated[f"reward/{name}"] for name in terms]
    scale = [value for values in columns.values() for value in values]
    shown = [BarColumn.of(title, values, scale=scale) for title, values in columns.items()]
    return [blocks.bars("What each term gives, over an episode", terms, shown)]
