"""Chooses the behaviour that stands for solving the task: the best prompt success known."""

from collections.abc import Sequence

import numpy as np

from navsim.audits.candidates import Candidate
from navsim.env.types import Array

NAMED = "audit.solve"  # the name of the policy that the user named
PROMPT = 1.5  # times the steps of the quickest
SCRIPTED = ("solve", "script")
CLUMSY = 0.1  # avoidable penalties, as a fraction of the size of a script's terms
RELIABLE = 0.85  # the rate of success from which plain training shows how the task is meant


def solvers(candidates: Sequence[Candidate], weights: Array) -> list[Candidate]:
    """Rank the candidates that succeed promptly, and at least half as often as any other."""
    prescribed = [c for c in candidates if c.role == "named" or (c.role == "solve" and c.is_exact)]
    if prescribed:
        last = prescribed[-1]
        return [last] if last.successes.any() else []
    best_rate = max(candidate.successes.mean() for candidate in candidates)
    able = [c for c in candidates if c.successes.mean() >= best_rate / 2 > 0]
    able = [candidate for candidate in able if not _is_clumsy(candidate, candidates, weights)]
    if not able:
        return []
    prompt = _prompt_ones(able)
    best = best_returns(prompt, weights)

    def regret(candidate: Candidate) -> float:
        return float((best - candidate.raw_returns @ weights)[candidate.successes].mean())

    return sorted(prompt, key=lambda candidate: (candidate.role == "free", regret(candidate)))


def _prompt_ones(candidates: list[Candidate]) -> list[Candidate]:
    """Return the candidates that are nearly as quick as the quickest, or all if none is."""
    # By episode, since each solves its own set of them, and some lie further from success.
    steps = [
        np.where(c.successes, [episode.steps_to_success for episode in c.episodes], np.inf)
        for c in candidates
    ]
    quickest = np.min(steps, axis=0)
    prompt = []
    for candidate, candidate_steps in zip(candidates, steps, strict=True):
        solved = candidate.successes
        is_quick = candidate_steps[solved].sum() <= PROMPT * quickest[solved].sum()
        if is_quick or candidate.role == "solve":
            prompt.append(candidate)
    return prompt if prompt else candidates


def avoidable_penalties(script: Candidate, trained: Sequence[Candidate], weights: Array) -> Array:
    """Return by term what a script loses in a success, and the most careful trained one does not.

    Their penalties are compared with no discount, since one that is only put off is not avoided.
    """

    def paid(candidate: Candidate, start: int) -> Array:
        weighted: Array = candidate.episodes[start].raw.sum(axis=0) * weights
        return -weighted.clip(max=0)

    avoidable = []
    for start in np.flatnonzero(script.successes).tolist():
        successes = [paid(other, start) for other in trained if other.successes[start]]
        if successes:
            least = min(successes, key=np.sum)
            fraction = (1 - least / np.maximum(paid(script, start), 1e-12)).clip(min=0)
            avoidable.append(-fraction * (script.raw_returns[start] * weights).clip(max=0))
    means: Array = np.mean(avoidable, axis=0) if avoidable else np.zeros_like(weights)
    return means


def _saved_by_training(script: Candidate, trained: Sequence[Candidate], weights: Array) -> Array:
    """Return by term what a script loses in a success, and the quickest trained success does not.

    It is 0 for every term if they have no success in common.
    """
    avoided = []
    for start in np.flatnonzero(script.successes):
        others = [candidate for candidate in trained if candidate.successes[start]]
        if others:
            quickest = min(others, key=lambda other: other.episodes[start].steps_to_success)
            penalties = (script.raw_returns[start] * weights).clip(max=0)
            theirs = (quickest.raw_returns[start] * weights).clip(max=0)
            avoided.append(theirs - penalties)
    means: Array = np.mean(avoided, axis=0).clip(min=0) if avoided else np.zeros_like(weights)
    return means


def _is_clumsy(script: Candidate, candidates: Sequence[Candidate], weights: Array) -> bool:
    """Return whether it is a script that plain training beats, mostly by avoiding its penalties.

    Such a script may be quick only because it breaks a limit, so it cannot say what is prompt.
    """
    learners = [candidate for candidate in candidates if candidate.role in ("learner", "run")]
    if script.role not in SCRIPTED or not learners:
        return False
    if min(learner.successes.mean() for learner in learners) < RELIABLE:
        return False
    best = best_returns(learners, weights)
    shared = script.successes & np.isfinite(best)
    if not shared.any():
        return False
    returns = script.raw_returns[shared] * weights
    lead = (best[shared] - returns.sum(axis=1)).mean()
    avoided = _saved_by_training(script, learners, weights).sum()
    is_large = avoided > CLUMSY * abs(returns).sum(axis=1).mean()
    return bool(is_large and 0 < lead < 2 * avoided)


def best_returns(solvers: Sequence[Candidate], weights: Array) -> Array:
    """Return the highest return of a success from each initial state."""
    returns: Array = np.max(
        [np.where(solver.successes, solver.raw_returns @ weights, -np.inf) for solver in solvers], 0
    )
    return returns


def completed(solvers: Sequence[Candidate]) -> Candidate:
    """Return the first candidate. Where it does not succeed, the next that does stands in."""
    reference, *others = solvers
    for other in others:
        reference = reference.but_for(other.successes & ~reference.successes, other)
    return reference
