"""Checks influence against ablations: does it rank the terms by the effect of removing them?"""

from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import spearmanr

import navsim
from navsim import Array
from navsim.storage.folder import RunFolder

from .rewards import random_reward

COUNT = 20
BRIEF = ["sim=fast", "eval.sim=fast", "seeds=2", "steps=1_000_000", "audit.enabled=false"]
# Every policy has these, whether it succeeds or not.
BEHAVIOUR = ("success_rate", "collision_rate", "episode_length", "min_clearance", "angular_jerk")


class Terms(NamedTuple):
    """The terms of one reward."""

    influence: list[float]
    share_of_return: list[float]
    changes: Array  # in each metric of BEHAVIOUR, when a term is removed


def rank_correlations(folder: Path, seed: int) -> dict[str, float]:
    """Ablate random rewards, and return the mean over them of each measure's rank correlation.

    A removal's effect is how far it moves the behaviour, with each metric scaled by its root mean
    square change over all removals.
    """
    rewards = [_ablated(folder / str(index), random_reward(seed, index)) for index in range(COUNT)]
    changes = np.vstack([terms.changes for terms in rewards])
    scale = np.sqrt(np.square(changes).mean(axis=0))
    correlations: dict[str, list[float]] = {"influence": [], "share of the return": []}
    for terms in rewards:
        effects = np.linalg.norm(terms.changes / scale, axis=1)
        correlations["influence"].append(spearmanr(terms.influence, effects).statistic)
        correlations["share of the return"].append(
            spearmanr(terms.share_of_return, effects).statistic
        )
    return {name: fmean(values) for name, values in correlations.items()}


def _ablated(out: Path, overrides: list[str]) -> Terms:
    summary = navsim.ablate([*overrides, *BRIEF, "wandb.mode=disabled", f"out={out}"])
    full, *removals = summary["variants"]
    results = [RunFolder(out / run).result() for run in full["runs"]]
    names = [variant["name"].removeprefix("no_") for variant in removals]
    return Terms(
        influence=[fmean(result.influence[name] for result in results) for name in names],
        share_of_return=[
            fmean(abs(result.eval.terms[name].weighted) for result in results) for name in names
        ],
        changes=np.array([_behaviour(variant) - _behaviour(full) for variant in removals]),
    )


def _behaviour(variant: dict[str, Any]) -> Array:
    return np.array([variant["metrics"][metric]["mean"] for metric in BEHAVIOUR])
