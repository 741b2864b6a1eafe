"""The trainings of a search: their seeds, their episodes, and what they measured."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Literal

from navsim.config.run_config import RunConfig
from navsim.config.schema import MAX_EPISODES
from navsim.storage.folder import RunFolder
from navsim.sweeps.jobs import SweepJob
from navsim.sweeps.naming import JobId
from navsim.sweeps.scores import Scores, scoring_of
from navsim.tuning.journal import Trial
from navsim.tuning.space import Space

FRESH_SEEDS = 3
FAST_EPISODES = 4  # times eval.episodes. In that simulator they cost little beside a training
# Offsets from `seed`. Confirmation starts at 0, so that `train` with the overrides repeats it.
FIRST_FRESH = 1000
FIRST_SEARCH = 10_000

Stage = Literal["search", "fresh", "confirm"]
Composing = Callable[[Sequence[str]], RunConfig]


class Runs:
    """Plans the trainings of each trial, and reads their results from the tune's folder."""

    def __init__(self, space: Space, out: Path, compose: Composing | None = None) -> None:
        """`compose` adds overrides to the user's. Only a config with interpolations needs it."""
        self._space = space
        self._out = out
        self._compose = compose
        self._users_cfg = space.cfg
        self._scoring = scoring_of(self._users_cfg.to_dict(), self._users_cfg.hashes)
        self._scores: dict[tuple[RunFolder, ...], Scores] = {}
        self._errors = cache(partial(episode_errors, others=self._users_cfg.settings.eval.episodes))

    def overrides(self, trial: Trial) -> list[str]:
        return self._space.overrides_at(trial.point) if trial.number else []

    def ids(self, trial: Trial, stage: Stage) -> list[JobId]:
        """Return the jobs of a trial at this stage, one for each seed."""
        settings = self._users_cfg.settings
        name = trial.name
        if stage == "search":
            offsets = [FIRST_SEARCH + trial.number] if trial.is_trained else []
        elif stage == "fresh":
            offsets = [FIRST_FRESH + k for k in range(min(FRESH_SEEDS, settings.tune.seeds))]
        else:
            name = f"confirm_{trial.number}"
            offsets = list(range(settings.tune.seeds))
        return [JobId(name, (settings.seed + k) % 2**32, self.overrides(trial)) for k in offsets]

    def config_of(self, trial: Trial, job: JobId, stage: Stage) -> RunConfig:
        """Return a job's config.

        Only a confirmation sees the test episodes, and the evaluation's simulator.
        """
        cfg = self._users_cfg
        if trial.number and self._compose:
            cfg = self._compose(job.overrides)
        elif trial.number:
            cfg = cfg.reread({"rewards": self._space.reward_at(trial.point).to_dict()})
        evaluation = replace(cfg.settings.eval, split="test", video=False, gui=False)
        if stage != "confirm":
            evaluation = replace(evaluation, split="validation", sim=cfg.settings.sim)
            if cfg.task.simulator_spec(cfg.settings.sim).is_vectorised and not cfg.task.finite:
                more = min(FAST_EPISODES * evaluation.episodes, MAX_EPISODES)
                evaluation = replace(evaluation, episodes=more)
        return cfg.replace(seed=job.seed, eval=evaluation)

    def missing(self, trials: Sequence[Trial], stage: Stage) -> list[SweepJob]:
        """Return the jobs of these trials that have not finished."""
        return [
            SweepJob.of(job, self._out, self.config_of(trial, job, stage), self._users_cfg)
            for trial in trials
            for job in self.ids(trial, stage)
            if not job.folder(self._out).is_finished
        ]

    def finished(self, trial: Trial, *stages: Stage) -> list[RunFolder]:
        folders = [job.folder(self._out) for stage in stages for job in self.ids(trial, stage)]
        return [folder for folder in folders if folder.is_finished]

    def scores(self, trial: Trial, *stages: Stage) -> Scores:
        runs = tuple(self.finished(trial, *stages))
        if runs not in self._scores:
            self._scores[runs] = Scores.of(runs, self._scoring)
        return self._scores[runs]

    def standard_errors(self, trial: Trial, *stages: Stage) -> list[dict[str, float]]:
        """Return, for each finished run, how far the test episodes alone could move each metric."""
        return list(map(self._errors, self.finished(trial, *stages)))

    def means(self, trial: Trial, *stages: Stage) -> dict[str, float]:
        """Return the means of the metrics that every seed measured.

        A policy that never arrives has no time to goal.
        """
        scores = self.scores(trial, *stages)
        return {
            metric: fmean(scores.known(metric))
            for metric, values in scores.values.items()
            if None not in values
        }

    def error(self, trial: Trial, stage: Stage) -> str:
        """Return why a run is missing, if one is."""
        failed = [job for job in self.ids(trial, stage) if not job.folder(self._out).is_finished]
        return failed[0].failure(self._out) if failed else ""


def episode_errors(run: RunFolder, others: int) -> dict[str, float]:
    """Return the standard error of each mean's difference from that over `others` new episodes."""
    import pandas as pd  # slow to import

    if not run.episodes_file.is_file():
        return {}
    episodes = run.episodes()
    rates = pd.get_dummies(episodes.pop("outcome"), dtype=float).add_suffix("_rate")
    table = pd.concat([episodes.rename(columns={"steps": "episode_length"}), rates], axis=1)
    # A benchmark plays its fixed list, however many were asked for.
    errors = table.sem(numeric_only=True).dropna() * (1 + max(len(table) / others, 1)) ** 0.5
    return {str(name): float(error) for name, error in errors.items()}
