"""Evaluates a policy on fixed episodes, by its outcomes and metrics as well as by its return."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from navsim.agents.episodes import play
from navsim.agents.policy import Policy
from navsim.agents.summary import TAIL, EvalSummary, TermSums
from navsim.env.environment import Environment
from navsim.env.types import SEEDS, Episode
from navsim.reward.returns import discounted_return

EXAMPLES_AN_OUTCOME = 2
MOST_FAILURES = 200


@dataclass(frozen=True)
class Evaluation:
    summary: EvalSummary
    rows: list[dict[str, Any]]  # episodes.csv
    examples: list[Episode]  # the first of each outcome
    failures: list[Episode]  # the first of the others that did not succeed
    warnings: list[str]
    unreported_success: str  # why its 0% may mean nothing, if that is so


def evaluate(
    env: Environment,
    policy: Policy,
    episodes: int,
    units: Mapping[str, str] | None = None,
    repeats: bool = False,
) -> Evaluation:
    """Play the first `episodes` of the environment's split, without exploration noise.

    With `repeats`, a fixed list of worlds is played over again even if nothing here is random.
    """
    seeds = episode_seeds(env, episodes, repeats or policy.is_stochastic)
    rows: list[dict[str, Any]] = [{}] * len(seeds)
    measured: dict[str, list[float]] = {}
    examples: dict[str, list[Episode]] = {name: [] for name in env.outcomes}
    failures: dict[int, Episode] = {}
    spec = env.metrics.spec
    withheld = set[str]()
    for index, episode in play(env, policy, seeds):
        found = {**env.task.metrics(episode), **episode.measures}
        if env.rules.change_success:
            withheld |= {name for name in found if spec(name).presumes_success}
        found = {name: value for name, value in found.items() if name not in withheld}
        metrics = {name: float(value) for name, value in found.items() if math.isfinite(value)}
        for name, value in metrics.items():
            measured.setdefault(name, []).append(value)
        rows[index] = {"episode": index, **_row(episode, env.gamma), **metrics}
        if not episode.success:
            failures[index] = episode
            if len(failures) > MOST_FAILURES:
                del failures[max(failures)]
        kept = [*examples[episode.outcome], episode]
        examples[episode.outcome] = sorted(kept, key=lambda e: e.seed)[:EXAMPLES_AN_OUTCOME]

    shown = [episode for kept in examples.values() for episode in kept]
    outcomes = {name: fmean(row["outcome"] == name for row in rows) for name in env.outcomes}
    tails = [name for name in measured if spec(name).has_tail]
    summary = EvalSummary(
        sim=env.setup.sim,
        split=env.setup.split,
        episodes=len(seeds),
        success_rate=outcomes["success"],
        outcomes=outcomes,
        mean_return=_mean(rows, "return"),
        discounted_return=_mean(rows, "discounted_return"),
        episode_length=_mean(rows, "steps"),
        metrics=dict(sorted(_averages(measured, tails).items())),
        shares=sorted(name for name in measured if spec(name).is_fraction),
        units=dict(units or {}),
        terms={
            name: TermSums(weight, _mean(rows, f"reward_raw/{name}"), _mean(rows, f"reward/{name}"))
            for name, weight in env.manager.weights.items()
        },
        example=env.task.narrate(min(shown, key=lambda e: e.seed)),
        beside_success=[name for name in env.task.beside_success if name in measured],
    )
    note = "is left out: it presumes the task's own rule of success, which the config changes."
    unreported = (
        "" if outcomes["success"] else env.task.unreported_success(env.rules.success_inputs)
    )
    others = [
        failure for _, failure in sorted(failures.items()) if not any(failure is e for e in shown)
    ]
    return Evaluation(
        summary, rows, shown, others, [f"{n} {note}" for n in sorted(withheld)], unreported
    )


def _averages(measured: Mapping[str, list[float]], tails: Sequence[str]) -> dict[str, float]:
    lows = {f"{n}_p{TAIL}": float(np.percentile(measured[n], TAIL)) for n in tails}
    return lows | {name: fmean(values) for name, values in measured.items()}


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
    sums = {"reward": episode.weighted.sum(axis=0), "reward_raw": episode.raw.sum(axis=0)}
    return {
        "seed": episode.seed,
        "outcome": episode.outcome,
        "steps": episode.steps,
        "return": float(episode.rewards.sum()),
        "discounted_return": discounted_return(episode.rewards, gamma),
        **{
            f"{prefix}/{term}": value
            for prefix, values in sums.items()
            for term, value in zip(episode.terms, values.tolist(), strict=True)
        },
    }


def _mean(rows: Sequence[Mapping[str, Any]], key: str) -> float:
    return fmean(row[key] for row in rows)
