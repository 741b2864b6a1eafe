"""Gathers an evaluation's episodes as replays, and saves them."""

from collections.abc import Sequence
from pathlib import Path

from navsim.env.task import Task
from navsim.env.types import SEEDS, Episode
from navsim.storage.replays import EXAMPLES, FAILURES, SUCCESSES, Replay, save_replays

FIRST_EPISODES = 500  # which are all kept
LATER_FAILURES = 200  # which are kept besides


class ReplayKeeper:
    """Keeps episodes as they end, each with only what a page shows of it."""

    def __init__(self, task: Task, keeps_only_examples: bool) -> None:
        self._task = task
        self._keeps_only_examples = keeps_only_examples
        self._replays: dict[int, Replay] = {}  # by seed
        self._later_failures = 0

    def add(self, episode: Episode) -> None:
        if self._keeps_only_examples:
            return
        if episode.seed not in SEEDS[episode.setup.split][:FIRST_EPISODES]:
            if episode.success or self._later_failures == LATER_FAILURES:
                return
            self._later_failures += 1
        self._replays[episode.seed] = Replay.of(self._task, episode, in_full=False)

    def save(self, folder: Path, examples: Sequence[Episode]) -> list[Replay]:
        """Save the examples in full, and the other episodes. Return the examples' replays."""
        in_full = [Replay.of(self._task, episode) for episode in examples]
        save_replays(folder / EXAMPLES, in_full)
        if not self._keeps_only_examples:
            seeds = self._replays.keys() - {episode.seed for episode in examples}
            others = [self._replays[seed] for seed in sorted(seeds)]
            save_replays(folder / FAILURES, [r for r in others if r.outcome != "success"])
            save_replays(folder / SUCCESSES, [r for r in others if r.outcome == "success"])
        return in_full
