"""Evaluates a policy on fixed episodes, by what happened as well as by what it was paid."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from navsim.agents.ppo.networks import Policy, frozen
from navsim.env.environment import Rollout
from navsim.env.play import play
from navsim.env.task_env import Environment
from navsim.env.types import SEEDS, Episode
from navsim.reward.returns import discounted_return

EXAMPLES_AN_OUTCOME = 2
TAIL = 5  # the percentile given beside a mean


@dataclass(frozen=True)
class Evaluation:
    summary: dict[str, Any]  # the `eval` of result.json
    rows: list[dict[str, Any]]  # episodes.csv
    examples: list[Episode]  # the first of each outcome
    warnings: list[str]
    unreported_success: str  # why its 0% may mean nothing, if that is so


def acting(policy: Policy) -> Callable[[Rollout], Tensor]:
    quick = frozen(policy)
    return torch.inference_mode()(lambda rollout: quick(rollout.observe()))


def evaluate(rollout: Rollout, policy: Policy, episodes: int) -> Evaluation:
    """Play the first `episodes` of the environment's split, without exploration noise."""
    env, seeds = rollout.env, episode_seeds(rollout.env, episodes)
    rows: list[dict[str, Any]] = [{}] * len(seeds)
    measured: dict[str, list[float]] = {}
    examples: dict[str, list[Episode]] = {name: [] for name in env.outcomes}
    own, withheld = rollout.metrics.own, set[str]()
    presuming = env.task.success_metrics if env.rules.change_success else ()
    for index, episode in play(rollout, acting(policy), seeds):
        of_task = env.task.metrics(episode)
        withheld |= of_task.keys() & presuming - own.keys()
        found = {name: v for name, v in of_task.items() if name not in presuming} | episode.measures
        metrics = {name: float(value) for name, value in found.items() if math.isfinite(value)}
        for name, value in metrics.items():
            measured.setdefault(name, []).append(value)
        rows[index] = {"episode": index, **_row(episode, env.gamma), **metrics}
        kept = [*examples[episode.outcome], episode]
        examples[episode.outcome] = sorted(kept, key=lambda e: e.seed)[:EXAMPLES_AN_OUTCOME]

    shown = [episode for kept in examples.values() for episode in kept]
    outcomes = {name: fmean(row["outcome"] == name for row in rows) for name in env.outcomes}
    tails = [*env.task.tails, *(name for name, metric in own.items() if metric.has_tail)]
    summary = {
        "sim": env.setup.sim,
        "split": env.setup.split,
        "episodes": len(seeds),
        "success_rate": outcomes["success"],
        "outcomes": outcomes,
        "return": _mean(rows, "return"),
        "discounted_return": _mean(rows, "discounted_return"),
        "episode_length": _mean(rows, "steps"),
        "metrics": dict(sorted(_averages(measured, tails).items())),
        "shares": sorted(
            n for n in measured if (own[n].is_share if n in own else n.startswith(env.task.shares))
        ),
        "terms": {
            name: {
                "weight": weight,
                "raw": _mean(rows, f"reward_raw/{name}"),
                "weighted": _mean(rows, f"reward/{name}"),
            }
            for name, weight in rollout.manager.weights.items()
        },
        "example": env.task.narrate(min(shown, key=lambda e: e.seed)),
    }
    if beside := [name for name in env.task.beside_success if name in measured]:
        summary["beside_success"] = beside
    note = "is left out: it presumes the task's own rule of success, which the config changes."
    unreported = (
        "" if outcomes["success"] else env.task.unreported_success(env.rules.success_inputs)
    )
    return Evaluation(summary, rows, shown, [f"{n} {note}" for n in sorted(withheld)], unreported)


def _averages(measured: Mapping[str, list[float]], tails: Sequence[str]) -> dict[str, float]:
    lows = {f"{n}_p{TAIL}": float(np.percentile(measured[n], TAIL)) for n in tails if n in measured}
    return lows | {name: fmean(values) for name, values in measured.items()}


def episode_seeds(env: Environment, episodes: int) -> range:
    return SEEDS[env.setup.split][: env.task.fixed_episodes(env.setup) or episodes]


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
