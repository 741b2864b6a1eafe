"""Gymnasium's `info` dictionaries."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from navsim.env.scoring import Step
from navsim.env.types import Array

Info = dict[str, Any]


def step_info(step: Step) -> Info:
    """Return what `info` says of a step, with a row for each environment."""
    t = step.transition
    reward = step.reward
    flags = [flag.numpy() for flag in t.outcome.values()]
    return {
        "is_success": t.success.numpy(),
        "failure": t.failure.numpy(),
        "outcome": np.select(flags, list(t.outcome), "").astype(object),
        "outcomes": dict(zip(t.outcome, flags, strict=True)),
        "reward_terms": dict(zip(reward.names, reward.weighted_table.numpy(), strict=True)),
        "reward_terms_raw": dict(zip(reward.names, reward.raw_table.numpy(), strict=True)),
    }


def first_row(info: Mapping[str, Any]) -> Info:
    """Return the first environment's part of a batch's `info`, with scalars as Python's own."""

    def pick(value: Any) -> Any:
        if isinstance(value, Mapping):
            return first_row(value)
        return value[:1].item() if value.ndim == 1 else value[0]

    return {key: pick(value) for key, value in info.items()}


def with_masks(info: Info, count: int) -> Info:
    """Return `info` with Gymnasium's `_key` masks, which say that every environment has the key."""
    nested = {
        key: with_masks(value, count) for key, value in info.items() if isinstance(value, dict)
    }
    everywhere = np.ones(count, bool)
    masks = {f"_{key}": everywhere for key in info}
    return info | nested | masks


def blank_rows(info: Info, rows: Array) -> None:
    """Make a `step_info` say that nothing happened in these environments."""
    for value in info.values():
        if isinstance(value, dict):
            blank_rows(value, rows)
        else:
            value[rows] = "" if value.dtype == object else 0
