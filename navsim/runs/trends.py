"""What a run's curves say as a whole."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

Rows = Sequence[Mapping[str, float]]

VALIDATION_SUCCESS = "validation/success_rate"
INFLUENCE = "influence/"
NOTABLE_FALL = 0.2  # in the success rate
LOW = 0.5
STRETCH = 0.15  # of a training, whose last is set against the one before
NOTABLE_RISE = 0.05  # in the success rate, from one stretch to the next


def success_area(rows: Rows) -> float | None:
    """Return the mean height of the success curve, which measures the speed of learning.

    The curve counts as 0 until it has data.
    """
    if not any("outcome/success" in row for row in rows):
        return None
    widths = np.diff([0, *(row["env_steps"] for row in rows)])
    # A resumed run has no data for a while, and its curve holds its height meanwhile.
    heights = []
    height = 0.0
    for row in rows:
        height = row.get("outcome/success", height)
        heights.append(height)
    return float(np.average(heights, weights=widths))


def mean_influence(rows: Rows) -> dict[str, float]:
    """Return each term's influence, averaged over the updates that logged any."""
    updates = []
    for row in rows:
        shares = {key: share for key, share in row.items() if key.startswith(INFLUENCE)}
        if shares:
            updates.append(shares)
    keys = dict.fromkeys(key for shares in updates for key in shares)
    return {
        key.removeprefix(INFLUENCE): fmean(shares.get(key, 0) for shares in updates) for key in keys
    }


def is_success_rising(rows: Rows) -> bool:
    """Return whether success had not levelled off when training ended.

    A rising return is no such evidence: it also rises where the robot is stuck, or is hacking.
    """
    validated = [row[VALIDATION_SUCCESS] for row in rows if VALIDATION_SUCCESS in row]
    if len(validated) > 1 and validated[-1] < max(validated[:-1]):
        return False  # training success may rise only because exploration noise fades
    curve = np.array([row["outcome/success"] for row in rows if "outcome/success" in row])
    span = max(round(STRETCH * len(curve)), 2)
    if len(curve) < 2 * span:
        return False
    rise = curve[-span:].mean() - curve[-2 * span : -span].mean()
    falls = np.diff(curve[-2 * span :]).clip(max=0)  # a leap upward is no sign of noise
    noise = np.sqrt(np.mean(falls**2))
    return bool(rise > max(NOTABLE_RISE, 3 * noise))


def curve_warnings(rows: Rows, run: Path, success_rate: float) -> list[str]:
    """Return a warning if there are no curves, or if the return rose while success did not.

    `success_rate` is the final policy's: in training, exploration may succeed by accident.
    """
    rows = [row for row in rows if "episode/return" in row]
    if not rows:
        return ["Training ended before its first episodes did, so it has no curves. Raise steps."]
    # Success may well fall when a curriculum moves on.
    stages = {key: stage for key, stage in rows[-1].items() if key.startswith("curriculum_stage/")}
    last_stage = [row for row in rows if stages.items() <= row.items()]
    span = max(1, len(last_stage) // 20)
    window = np.ones(span) / span
    success = np.convolve([row["outcome/success"] for row in last_stage], window, "valid")
    returns = np.convolve([row["episode/return"] for row in last_stage], window, "valid")
    best = int(success.argmax())
    audit = f"`navsim audit --from {shlex.quote(str(run))}` includes this policy."
    success_fell = success[best] - success[-1] >= NOTABLE_FALL
    if success_fell and returns[-1] > returns[best] and not _has_costs(rows):
        return [
            f"The return rose from {returns[best]:,.4g} to {returns[-1]:,.4g} while "
            f"training success fell from {success[best]:.0%} to {success[-1]:.0%}. "
            f"This looks like reward hacking. {audit}"
        ]
    is_long_enough = len(last_stage) >= 10  # a short curve is mostly noise
    if success_rate < LOW and is_long_enough and returns[-1] > returns[0]:
        return [
            f"The return rose from {returns[0]:,.4g} to {returns[-1]:,.4g}, but the policy's "
            f"validation success is {success_rate:.0%}. The cause may be the reward, what the "
            f"policy observes, or the budget. To check the reward: {audit}"
        ]
    return []


def _has_costs(rows: Rows) -> bool:
    """Return whether `require` added costs.

    The return then moves with their weights, so its trend says nothing.
    """
    return any(key.startswith("margin/") for row in rows for key in row)
