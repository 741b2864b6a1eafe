"""Chooses the behaviour that stands for doing the job: the best-paid prompt success known."""

from collections.abc import Sequence

import numpy as np

from navsim.audits.candidates import Trial
from navsim.env.types import Array

NAMED = "audit.solve"  # the trial of the policy that the user named
PROMPT = 1.5  # times the steps of the quickest


def solvers(trials: Sequence[Trial], weights: Array) -> list[Trial]:
    """Those that succeed promptly, and at least half as often as any other: the best paid first."""
    if given := [t for t in trials if t.role == "named" or (t.role == "solve" and t.is_exact)]:
        return [trial for trial in given[-1:] if trial.successes.any()]
    most = max(trial.successes.mean() for trial in trials)
    able = [trial for trial in trials if trial.successes.mean() >= most / 2 > 0]
    if not able:
        return []
    # By start, since each solves its own set of them, and some lie further from success.
    steps = [np.where(t.successes, [e.steps_to_success for e in t.episodes], np.inf) for t in able]
    quickest = np.min(steps, axis=0)
    prompt = [
        trial
        for trial, own in zip(able, steps, strict=True)
        if trial.role == "solve"
        or own[trial.successes].sum() <= PROMPT * quickest[trial.successes].sum()
    ] or able
    best = best_pay(prompt, weights)
    return sorted(
        prompt,
        key=lambda t: (t.role == "free", (best - t.raw_returns @ weights)[t.successes].mean()),
    )


def best_pay(solvers: Sequence[Trial], weights: Array) -> Array:
    """From each start, the most that a success earned."""
    pay: Array = np.max(
        [np.where(t.successes, t.raw_returns @ weights, -np.inf) for t in solvers], 0
    )
    return pay


def completed(solvers: Sequence[Trial]) -> Trial:
    """The first. Where it does not succeed, the next that does stands in."""
    yardstick, *others = solvers
    for other in others:
        yardstick = yardstick.but_for(other.successes & ~yardstick.successes, other)
    return yardstick
