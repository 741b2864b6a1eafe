"""Evaluates a policy on fixed episodes, by what happened as well as by what it was paid."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from navsim.env.environment import Environment
from navsim.env.episode import Episode
from navsim.env.seeds import SEEDS
from navsim.reward.returns import discounted_return
from navsim.rollout.episodes import play
from navsim.rollout.rollout import Rollout

EXAMPLES_AN_OUTCOME = 2

Policy = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Evaluation:
    summary: dict[str, Any]  # the `eval` of result.json
    rows: list[dict[str, Any]]  # episodes.csv
    examples: list[Episode]  # the first of each outcome


def acting(policy: Policy) -> Callable[[Rollout], Tensor]:
    return torch.inference_mode()(lambda rollout: policy(rollout.observe()))


def success_rate(rollout: Rollout, policy: Policy, episodes: int) -> float:
    played = play(rollout, acting(policy), _seeds(rollout.env, episodes))
    return fmean(episode.success for _, episode in played)


def evaluate(rollout: Rollout, policy: Policy, episodes: int) -> Evaluation:
    """Play the first `episodes` of the environment's split, without exploration noise."""
    env, seeds = rollout.env, _seeds(rollout.env, episodes)
    rows: list[dict[str, Any]] = [{}] * len(seeds)
    measured: dict[str, list[float]] = {}
    examples: dict[str, list[Episode]] = {name: [] for name in env.outcomes}
    for index, episode in play(rollout, acting(policy), seeds):
        metrics = {n: float(v) for n, v in env.task.metrics(episode).items() if math.isfinite(v)}
        for name, value in metrics.items():
            measured.setdefault(name, []).append(value)
        rows[index] = {"episode": index, **_row(episode, env.gamma), **metrics}
        kept = [*examples[episode.outcome], episode]
        examples[episode.outcome] = sorted(kept, key=lambda e: e.seed)[:EXAMPLES_AN_OUTCOME]

    shown = [episode for kept in examples.values() for episode in kept]
    outcomes = {name: fmean(row["outcome"] == name for row in rows) for name in env.outcomes}
    summary = {
        "sim": env.setup.sim,
        "split": env.setup.split,
        "episodes": len(seeds),
        "success_rate": outcomes["success"],
        "outcomes": outcomes,
        "return": _mean(rows, "return"),
        "discounted_return": _mean(rows, "discounted_return"),
        "episode_length": _mean(rows, "steps"),
        "metrics": {name: fmean(measured[name]) for name in sorted(measured)},
        "shares": sorted(name for name in measured if name.startswith(env.task.shares)),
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
    return Evaluation(summary, rows, shown)


def _seeds(env: Environment, episodes: int) -> range:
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
