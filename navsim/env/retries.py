"""Spends part of a training on the episodes that failed."""

import numpy as np

from navsim.env.types import Array

MEMORY = 1000  # failures
LEAST_FAILURES = 50  # with fewer, a policy would learn those few worlds by heart


class Retries:
    """Starts the last environments of a batch from the seeds of recent failures.

    Attributes:
        first: The index of the first such environment. Those before it play ordinary episodes.
        failed_seeds: The seeds of the latest episodes that ended without success.
        is_on: Whether they still retry, or play new episodes like the rest.
    """

    def __init__(self, first: int) -> None:
        self.first = first
        self.failed_seeds = np.zeros(0, np.int64)
        self.is_on = True

    def add(self, failed_seeds: Array) -> None:
        self.failed_seeds = np.append(self.failed_seeds, failed_seeds)[-MEMORY:]

    def seeds_for(self, envs: Array, new_seeds: Array, rng: np.random.Generator) -> Array:
        """Return the seeds from which these environments start."""
        seeds = new_seeds.copy()
        is_retry = envs >= self.first
        if self.is_on and len(self.failed_seeds) >= LEAST_FAILURES and is_retry.any():
            seeds[is_retry] = rng.choice(self.failed_seeds, is_retry.sum())
        return seeds
