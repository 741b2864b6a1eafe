"""Evaluates a policy on fixed episodes, by its outcomes and metrics as well as by its return."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from statistics import fmean
from typing import Any

import numpy as np

from navsim.agents.episodes import play
from navsim.agents.policy import Policy
from navsim.agents.summary import CAUSE, TAIL, EvalSummary, Meaning, SceneSummary, TermSums
from navsim.env.environment import Environment
from navsim.env.interfaces import Metric, units_of
from navsim.env.metrics import UNDECLARED, main_metrics
from navsim.env.types import SEEDS, Episode
from navsim.reward.returns import discounted_return

EXAMPLES_AN_OUTCOME = 2


@dataclass(frozen=True)
class Evaluation:
    summary: EvalSummary
    rows: list[dict[str, Any]]  # episodes.csv
    examples: list[Episode]  # the first of each outcome
    warnings: list[str]
    unreported_success: str  # why its 0% may mean nothing, if that is so


def evaluate(
    env: Environment,
    policy: Policy,
    episodes: int,
    repeats: bool = False,
    on_episode: Callable[[Episode], None] | None = None,
) -> Evaluation:
    """Play the first `episodes` of the environment's split, without exploration noise.

    With `repeats`, a fixed list of worlds is played over again even if nothing here is random.
    `on_episode` is given each episode as it ends.
    """
    seeds = episode_seeds(env, episodes, repeats or policy.is_stochastic)
    rows: list[dict[str, Any]] = [{}] * len(seeds)
    measures = _Measures(env)
    examples_of: dict[str, list[Episode]] = {outcome: [] for outcome in env.outcomes}
    for index, episode in play(env, policy, seeds):
        scene = env.task.scene_name(episode)
        labels = {"episode": index, "scene": scene} if scene else {"episode": index}
        rows[index] = {**labels, **_row(episode, env.gamma), **measures.add(episode)}
        cause = env.task.cause(episode)
        if cause:
            rows[index][CAUSE] = cause
        alike = [*examples_of[episode.outcome], episode]
        examples_of[episode.outcome] = sorted(alike, key=attrgetter("seed"))[:EXAMPLES_AN_OUTCOME]
        if on_episode:
            on_episode(episode)

    examples = [episode for alike in examples_of.values() for episode in alike]
    summary = _summarise(env, rows, measures, examples)
    unreported_success = ""
    if not summary.success_rate:
        unreported_success = env.task.unreported_success(env.rules.success_inputs)
    warnings = [
        f"{name} is left out: it presumes the task's own rule of success, which the config changes."
        for name in sorted(measures.withheld)
    ]
    return Evaluation(
        summary=summary,
        rows=rows,
        examples=examples,
        warnings=warnings,
        unreported_success=unreported_success,
    )


class _Measures:
    """The metrics of the episodes so far."""

    def __init__(self, env: Environment) -> None:
        self._env = env
        self.names: set[str] = set()
        self.withheld: set[str] = set()

    def described(self, name: str) -> Metric:
        return self._env.metrics.table.get(name, UNDECLARED)

    def add(self, episode: Episode) -> dict[str, float]:
        """Measure an episode, and return the metrics that it has."""
        metrics = {}
        for name, value in {**self._env.task.metrics(episode), **episode.measures}.items():
            if self._env.rules.change_success and self.described(name).presumes_success:
                self.withheld.add(name)
            elif math.isfinite(value):
                metrics[name] = float(value)
                self.names.add(name)
        return metrics

    def averages(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, float]:
        """Return each metric's mean over these episodes, and any low percentile."""
        averages = {}
        for name in self.names:
            values = [row[name] for row in rows if name in row]
            if not values:
                continue
            averages[name] = fmean(values)
            if self.described(name).has_tail:
                averages.setdefault(f"{name}_p{TAIL}", float(np.percentile(values, TAIL)))
        return dict(sorted(averages.items()))


def _summarise(
    env: Environment, rows: list[dict[str, Any]], measures: _Measures, examples: list[Episode]
) -> EvalSummary:
    """Average the episodes' rows, over all and by scene."""
    outcomes = _rates(env.outcomes, rows)
    terms = {
        name: TermSums(weight, _mean(rows, f"reward_raw/{name}"), _mean(rows, f"reward/{name}"))
        for name, weight in env.manager.weights.items()
    }
    measured = {name: measures.described(name) for name in measures.names}
    return EvalSummary(
        sim=env.setup.sim,
        split=env.setup.split,
        episodes=len(rows),
        success_rate=outcomes["success"],
        outcomes=outcomes,
        mean_return=_mean(rows, "return"),
        discounted_return=_mean(rows, "discounted_return"),
        episode_length=_mean(rows, "steps"),
        metrics=measures.averages(rows),
        shares=sorted(name for name, metric in measured.items() if metric.is_fraction),
        units=units_of(env.metrics.table),
        terms=terms,
        example=env.task.narrate(min(examples, key=attrgetter("seed"))),
        beside_success=sorted(name for name, metric in measured.items() if metric.is_headline),
        by_scene=_by_scene(env, rows, measures),
        meanings=_meanings(env, measured),
    )


def _meanings(env: Environment, measured: Collection[str]) -> dict[str, Meaning]:
    """Return what each measured metric means, in the order of the task's table."""
    table = env.metrics.table
    main = main_metrics(table, env.metrics.expressions)
    return {
        name: Meaning(metric.better, name in main, metric.counts_failures, metric.wording)
        for name, metric in table.items()
        if name in measured
    }


def _by_scene(
    env: Environment, rows: list[dict[str, Any]], measures: _Measures
) -> dict[str, SceneSummary]:
    """Summarise the episodes of each scene in a mix."""
    rows_of: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        if isinstance(row.get("scene"), str):
            rows_of.setdefault(row["scene"], []).append(row)
    summaries = {}
    for scene, scene_rows in rows_of.items():
        outcomes = _rates(env.outcomes, scene_rows)
        summaries[scene] = SceneSummary(
            episodes=len(scene_rows),
            success_rate=outcomes["success"],
            outcomes=outcomes,
            episode_length=_mean(scene_rows, "steps"),
            metrics=measures.averages(scene_rows),
        )
    return summaries


def _rates(outcomes: Iterable[str], rows: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    """Return the fraction of the episodes that ended in each outcome."""
    return {name: fmean(row["outcome"] == name for row in rows) for name in outcomes}


def episode_seeds(env: Environment, episodes: int, repeats: bool = False) -> range:
    """Return the seeds to play. Each of a task's fixed worlds is played equally often.

    That is once, unless something else is random.
    """
    worlds = env.task.fixed_episodes(env.setup)
    if worlds:
        rounds = math.ceil(episodes / worlds) if repeats or env.is_random else 1
        episodes = rounds * worlds
    return SEEDS[env.setup.split][:episodes]


def _row(episode: Episode, gamma: float) -> dict[str, Any]:
    """Return an episode's row of episodes.csv, without its metrics."""
    row: dict[str, Any] = {
        "seed": episode.seed,
        "outcome": episode.outcome,
        "steps": episode.steps,
        "return": float(episode.rewards.sum()),
        "discounted_return": discounted_return(episode.rewards, gamma),
    }
    for prefix, by_step in (("reward", episode.weighted), ("reward_raw", episode.raw)):
        totals = by_step.sum(axis=0).tolist()
        for term, total in zip(episode.terms, totals, strict=True):
            row[f"{prefix}/{term}"] = total
    return row


def _mean(rows: Sequence[Mapping[str, Any]], key: str) -> float:
    return fmean(row[key] for row in rows)
