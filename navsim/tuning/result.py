"""tune.json: the winner of a search, how it did on the test episodes, and every trial."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from navsim.agents.intervals import Estimate, estimate
from navsim.common.errors import ConfigError
from navsim.common.files import read_json
from navsim.common.records import Record
from navsim.config.requirements import Requirement
from navsim.storage.folder import RunFolder
from navsim.storage.migrations import migrated_tune
from navsim.sweeps.statistics import MetricEstimate
from navsim.tuning.analysis import Conflict, Effect, conflicts, effects
from navsim.tuning.journal import FILE, Trial
from navsim.tuning.search import Outcome, Search, TrialAudit
from navsim.tuning.space import Space

EDGE = 0.02  # of a range

TrialStatus = Literal["trained", "failed", "loophole"]


@dataclass(frozen=True)
class Objective:
    metric: str
    minimize: bool


@dataclass(frozen=True)
class TunedRequirement:
    text: str
    metrics: list[str]
    bound: dict[str, float] | None
    met: bool
    margin: Estimate
    crosses: bool | None  # its interval holds values on both sides of the line


@dataclass(frozen=True)
class SearchedRange:
    key: str
    low: float
    high: float
    is_whole: bool
    is_log: bool


@dataclass(frozen=True)
class TrialResult:
    number: int
    status: TrialStatus
    values: dict[str, int | float]
    overrides: list[str]
    loophole: str | None
    error: str | None
    met: bool
    metrics: dict[str, float]
    fresh: dict[str, MetricEstimate] | None  # of a finalist, on further seeds
    runs: list[str]


@dataclass(frozen=True)
class TuneResult(Record):
    status: Literal["met", "unmet"]
    overrides: list[str]
    winner: int
    task: str
    sim: str
    eval_sim: str
    sampler: str
    objective: Objective | None
    requirements: list[TunedRequirement]
    confirmed: dict[str, MetricEstimate]
    seeds: list[int]
    runs: list[str]
    shares: list[str]  # the metrics that lie between 0 and 1
    units: dict[str, str]
    audit: TrialAudit
    conflicts: list[Conflict]
    warnings: list[str]
    space: list[SearchedRange]
    added: list[str]  # the terms that the user's reward lacks
    effects: dict[str, dict[str, Effect]]
    trials: list[TrialResult]
    preset_is_overruled: bool  # by the user's experiment or overrides

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read a tune's result, with a warning if the search has been extended since."""
        path = folder / "tune.json"
        if not path.is_file():
            raise ConfigError(f"The tune in {folder} is unfinished. Run its command to resume it.")
        result = cls.from_json(migrated_tune(read_json(path)), path)
        count = len(read_json(folder / FILE)["trials"])
        if count > len(result.trials):
            result.warnings.append(
                f"This is the result after {len(result.trials)} trials. "
                f"An extension was stopped at {count}. Run its command again to resume."
            )
        return result

    @property
    def goal_metrics(self) -> list[str]:
        """The metrics in the requirements, and then the objective."""
        names = [name for requirement in self.requirements for name in requirement.metrics]
        if self.objective:
            names.append(self.objective.metric)
        return list(dict.fromkeys(names))


def tune_result(
    search: Search, outcome: Outcome, warnings: list[str], preset_is_overruled: bool
) -> TuneResult:
    """Gather a finished search into the record that tune.json holds."""
    goal = search.goal
    runs = search.runs
    space = search.space
    winner = outcome.winner
    cfg = space.cfg
    trials = search.journal.trials
    audit = outcome.audits[winner.number]
    scores = runs.scores(winner, "confirm")
    all_seeds_finished = not runs.error(winner, "confirm")
    is_met = all_seeds_finished and goal.is_met(runs.means(winner, "confirm"))
    trained = [(t, runs.means(t, "search")) for t in trials if runs.finished(t, "search")]
    return TuneResult(
        status="met" if is_met and audit.verdict != "loophole" else "unmet",
        overrides=runs.overrides(winner),
        winner=winner.number,
        task=cfg.task_name,
        sim=cfg.settings.sim,
        eval_sim=cfg.eval_sim,
        sampler=cfg.settings.tune.sampler,
        objective=Objective(goal.objective, goal.minimises) if goal.objective else None,
        requirements=[
            _requirement(search, winner, requirement) for requirement in goal.requirements
        ],
        confirmed=scores.estimates(),
        seeds=scores.seeds,
        runs=_paths(runs.finished(winner, "confirm"), search.journal.folder),
        shares=sorted(scores.shares & scores.values.keys()),
        units=cfg.units,
        audit=audit,
        conflicts=conflicts(goal, [means for _, means in trained]),
        warnings=list(dict.fromkeys([*warnings, *_warnings(search, outcome)])),
        space=[SearchedRange(**vars(d), is_log=d.is_log) for d in space.dimensions],
        added=space.added,
        effects=effects(space, [(t.point, m) for t, m in trained if t.number], goal.metrics),
        trials=[_trial(search, trial, outcome) for trial in trials],
        preset_is_overruled=preset_is_overruled,
    )


def _requirement(search: Search, winner: Trial, requirement: Requirement) -> TunedRequirement:
    """Return how the winner did on one requirement, in the confirmation."""
    by_seed = search.runs.scores(winner, "confirm").by_seed()
    margins = [requirement.margin(metrics) for metrics in by_seed]
    margin = estimate([] if any(map(math.isnan, margins)) else margins)
    return TunedRequirement(
        text=requirement.text,
        metrics=requirement.metrics,
        bound=requirement.bound,
        met=requirement.holds(search.runs.means(winner, "confirm")),
        margin=margin,
        crosses=None if margin.low is None else margin.low < 0 < (margin.high or 0),
    )


def _trial(search: Search, trial: Trial, outcome: Outcome) -> TrialResult:
    """Return what tune.json records of one trial."""
    runs = search.runs
    audit = outcome.audits.get(trial.number)
    means = runs.means(trial, "search")
    error = runs.error(trial, "search")
    loophole = audit.findings[0] if audit and audit.verdict == "loophole" else trial.loophole
    status: TrialStatus
    if error:
        status = "failed"
    elif trial.is_trained:
        status = "trained"
    else:
        status = "loophole"
    return TrialResult(
        number=trial.number,
        status=status,
        values=trial.point,
        overrides=runs.overrides(trial),
        loophole=loophole or None,
        error=error or None,
        met=search.goal.is_met(means),
        metrics=means,
        fresh=runs.scores(trial, "fresh").estimates() or None,
        runs=_paths(runs.finished(trial, "search", "fresh"), search.journal.folder),
    )


def _warnings(search: Search, outcome: Outcome) -> Iterator[str]:
    """Say what casts doubt on the tune's answer."""
    runs = search.runs
    winner = outcome.winner
    journal = search.journal
    error = runs.error(winner, "confirm")
    if error:
        yield f"A training of the confirmation failed: {error} Run the same command to finish it."
    failed = [t for t in journal.trials if runs.error(t, "search")]
    if failed:
        yield f"{len(failed)} of the trials failed. The first: {runs.error(failed[0], 'search')}"
    for number, audit in outcome.audits.items():
        if number != winner.number:
            yield f"Trial {number} was passed over. {audit.findings[0]}"
    if len(journal.confirmed) > 1:
        yield (
            f"This folder has tried {len(journal.confirmed)} winners on the test episodes, "
            "which favours the one that you stop at. Another seed gives a clean check."
        )
    for name, values in runs.scores(winner, "confirm").values.items():
        if name in search.goal.metrics and None in values:
            yield f"Some seeds have no {name}, so the result cannot count as met."
    ends = _keys_at_an_end(search.space, winner)
    if ends:
        yield f"At an end of its range: {', '.join(ends)}. A wider one may do better."
    yield from _seed_warnings(runs.finished(winner, "confirm"))


def _keys_at_an_end(space: Space, winner: Trial) -> list[str]:
    """Return the keys at which the winner lies at an end of a range that the user gave."""
    if winner.number == 0 or not space.cfg.settings.tune.space:
        return []
    return [
        dimension.key
        for dimension in space.dimensions
        if not EDGE < dimension.fraction_of(winner.point[dimension.key]) < 1 - EDGE
    ]


def _seed_warnings(runs: list[RunFolder]) -> Iterator[str]:
    """Yield the warnings of the first seed that has any, since the others would repeat them."""
    results = [run.result() for run in runs]
    unreported = [result.unreported_success for result in results if result.unreported_success]
    if unreported:
        yield unreported[0]
    warned = [result for result in results if result.warnings]
    if warned:
        yield from warned[0].warnings


def _paths(runs: list[RunFolder], folder: Path) -> list[str]:
    return [os.path.relpath(run.path, folder) for run in runs]
