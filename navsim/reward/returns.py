"""The return of a sequence of rewards."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray


def return_to_go(rewards: ArrayLike, gamma: float) -> NDArray[np.float64]:
    """Return G, where G[t] = rewards[t] + gamma * G[t + 1] along the first axis."""
    _check(gamma)
    returns = np.array(rewards, dtype=np.float64)
    for step in reversed(range(len(returns) - 1)):
        returns[step] += gamma * returns[step + 1]
    return returns


def discounted_return(rewards: ArrayLike, gamma: float) -> float:
    """Return the sum of gamma ** t * rewards[t]."""
    _check(gamma)
    values = np.asarray(rewards, dtype=np.float64)
    return float(gamma ** np.arange(len(values)) @ values)


def horizon(gamma: float) -> float:
    """Return 1 / (1 - gamma), which is about how many steps ahead a learner cares."""
    _check(gamma)
    return math.inf if gamma == 1 else 1 / (1 - gamma)


def _check(gamma: float) -> None:
    if not 0 <= gamma <= 1:
        raise ValueError(f"gamma must lie between 0 and 1, not {gamma}.")
