"""Chooses the behaviour that stands for solving the task: the best prompt success known."""

from collections.abc import Sequence

import numpy as np

from navsim.audits.candidates import Candidate
from navsim.env.types import Array

NAMED = "audit.solve"  # the name of the policy that the user named
PROMPT = 1.5  # times the steps of the quickest


def solvers(candidates: Sequence[Candidate], weights: Array) -> list[Candidate]:
    """Those that succeed promptly, and at least half as often as any other, by return."""
    if given := [t for t in candidates if t.role == "named" or (t.role == "solve" and t.is_exact)]:
        return [candidate for candidate in given[-1:] if candidate.successes.any()]
    most = max(candidate.successes.mean() for candidate in candidates)
    able = [candidate for candidate in candidates if candidate.successes.mean() >= most / 2 > 0]
    if not able:
        return []
    # By episode, since each solves its own set of them, and some lie further from success.
    steps = [np.where(t.successes, [e.steps_to_success for e in t.episodes], np.inf) for t in able]
    quickest = np.min(steps, axis=0)
    prompt = [
        candidate
        for candidate, own in zip(able, steps, strict=True)
        if candidate.role == "solve"
        or own[candidate.successes].sum() <= PROMPT * quickest[candidate.successes].sum()
    ] or able
    best = best_returns(prompt, weights)
    return sorted(
        prompt,
        key=lambda t: (t.role == "free", (best - t.raw_returns @ weights)[t.successes].mean()),
    )


def best_returns(solvers: Sequence[Candidate], weights: Array) -> Array:
    """From each initial state, the highest return of a success."""
    returns: Array = np.max(
        [np.where(t.successes, t.raw_returns @ weights, -np.inf) for t in solvers], 0
    )
    return returns


def completed(solvers: Sequence[Candidate]) -> Candidate:
    """The first. Where it does not succeed, the next that does stands in."""
    reference, *others = solvers
    for other in others:
        reference = reference.but_for(other.successes & ~reference.successes, other)
    return reference
