"""The trainings of a search: their seeds, their episodes, and what they measured."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Literal

import pandas as pd

from navsim.config.run_config import Recipe
from navsim.config.schema import MAX_EPISODES
from navsim.runs.folder import RunFolder
from navsim.sweeps.jobs import SweepJob
from navsim.sweeps.naming import JobId
from navsim.sweeps.scores import Scores, scoring_of
from navsim.tuning.journal import Trial
from navsim.tuning.space import Space

FRESH_SEEDS = 3
FAST_EPISODES = 4  # times eval.episodes. In that simulator they cost little beside a training
# After `seed`. Confirmation takes the first, so that `train` with the overrides repeats it.
FIRST_FRESH, FIRST_SEARCH = 1000, 10_000

Stage = Literal["search", "fresh", "confirm"]


class Runs:
    def __init__(self, space: Space, out: Path, compose: Callable[[Sequence[str]], Recipe]) -> None:
        """`compose` adds overrides to the user's."""
        self._space, self._out, self._compose, self._own = space, out, compose, space.recipe
        self._scoring = scoring_of(self._own.to_dict(), self._own.hashes)
        self._scores: dict[tuple[RunFolder, ...], Scores] = {}
        self._errors = cache(partial(episode_errors, others=self._own.config.eval.episodes))

    def overrides(self, trial: Trial) -> list[str]:
        return self._space.overrides_at(trial.point) if trial.number else []

    def ids(self, trial: Trial, stage: Stage) -> list[JobId]:
        config = self._own.config
        offsets = {
            "search": [FIRST_SEARCH + trial.number] * trial.is_trained,
            "fresh": [FIRST_FRESH + k for k in range(min(FRESH_SEEDS, config.tune.seeds))],
            "confirm": list(range(config.tune.seeds)),
        }[stage]
        name = f"confirm_{trial.number}" if stage == "confirm" else trial.name
        return [JobId(name, (config.seed + k) % 2**32, self.overrides(trial)) for k in offsets]

    def recipe(self, job: JobId, stage: Stage) -> Recipe:
        """Only a confirmation sees the test episodes, and the judging simulator."""
        recipe = self._compose(job.overrides)
        judging = replace(recipe.config.eval, split="test", video=False, gui=False)
        if stage != "confirm":
            judging = replace(judging, split="validation", sim=recipe.config.sim)
            if judging.sim == "fast" and not recipe.task.finite:
                more = min(FAST_EPISODES * judging.episodes, MAX_EPISODES)
                judging = replace(judging, episodes=more)
        return recipe.replace(seed=job.seed, eval=judging)

    def missing(self, trials: Sequence[Trial], stage: Stage) -> list[SweepJob]:
        return [
            SweepJob.of(job, self._out, self.recipe(job, stage), self._own)
            for trial in trials
            for job in self.ids(trial, stage)
            if not job.folder(self._out).is_finished
        ]

    def finished(self, trial: Trial, *stages: Stage) -> list[RunFolder]:
        folders = [job.folder(self._out) for stage in stages for job in self.ids(trial, stage)]
        return [folder for folder in folders if folder.is_finished]

    def scores(self, trial: Trial, *stages: Stage) -> Scores:
        if (runs := tuple(self.finished(trial, *stages))) not in self._scores:
            self._scores[runs] = Scores.of(runs, self._scoring)
        return self._scores[runs]

    def standard_errors(self, trial: Trial, *stages: Stage) -> list[dict[str, float]]:
        """For each finished run, how far the test episodes alone could move each metric."""
        return list(map(self._errors, self.finished(trial, *stages)))

    def means(self, trial: Trial, *stages: Stage) -> dict[str, float]:
        """Of the metrics that every seed measured. One that never arrives has no time to goal."""
        scores = self.scores(trial, *stages)
        return {m: fmean(scores.known(m)) for m, each in scores.values.items() if None not in each}

    def error(self, trial: Trial, stage: Stage) -> str:
        """Why a run is missing, if one is."""
        failed = [job for job in self.ids(trial, stage) if not job.folder(self._out).is_finished]
        return failed[0].failure(self._out) if failed else ""


def episode_errors(run: RunFolder, others: int) -> dict[str, float]:
    """The standard error of each mean's difference from that over `others` new episodes."""
    if not (file := run.path / "episodes.csv").is_file():
        return {}
    episodes = pd.read_csv(file, dtype={"outcome": str})
    rates = pd.get_dummies(episodes.pop("outcome"), dtype=float).add_suffix("_rate")
    table = pd.concat([episodes.rename(columns={"steps": "episode_length"}), rates], axis=1)
    # A benchmark plays its fixed list, however many were asked for.
    errors = table.sem().dropna() * (1 + max(len(table) / others, 1)) ** 0.5
    return {str(name): float(error) for name, error in errors.items()}
