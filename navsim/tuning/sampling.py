"""Where to try next: the expected improvement, times the chance of meeting the requirements."""

import numpy as np

from navsim.env.types import Array
from navsim.tuning.surrogate import EVEN, Surrogate

OPENING = 0.7  # the fraction of each range that the first trials spread over
PARENTS = 5  # the best points so far
NEAR = 2000  # candidates drawn around those
FAR = 100  # candidates drawn anywhere
STEPS = (0.04, 0.08, 0.16)  # from a parent, in fractions of a range


def initial_design(size: int, rng: np.random.Generator) -> Array:
    """Return a Latin hypercube, with enough points for a slope along each dimension."""
    count = min(size + 1, 12)
    strata = rng.permuted(np.tile(np.arange(count), (size, 1)), axis=1).T
    points: Array = 0.5 + OPENING * ((strata + 0.5) / count - 0.5)
    return points


def propose(surrogate: Surrogate, tried: Array, count: int, rng: np.random.Generator) -> Array:
    """Propose new points.

    Each is chosen as if those before it had given what is expected of them.
    """
    for _ in range(count):
        posterior = surrogate.at(tried)
        parents = tried[rng.choice(posterior.order()[:PARENTS], NEAR)]
        near = parents + rng.choice(STEPS, (NEAR, 1)) * rng.normal(size=parents.shape)
        candidates = np.vstack([near.clip(0, 1), rng.random((FAR, tried.shape[1]))])
        predicted = surrogate.at(candidates)
        score = predicted.inside
        is_inside = posterior.inside >= EVEN
        if is_inside.any():
            best_cost = posterior.cost[is_inside].min()
            score = score + _log_improvement(best_cost - predicted.cost, predicted.cost_error)
        best = candidates[score.argmax()]
        tried = np.vstack([tried, best])
        surrogate = surrogate.expecting(best)
    return tried[len(tried) - count :]


def _log_improvement(gain: Array, error: Array) -> Array:
    """Return the log of the expected improvement, for a normal gain with this mean and error."""
    from scipy.special import ndtr  # slow to import

    z = gain / error
    expected = error * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
    logarithm: Array = np.log(np.maximum(expected, 1e-300))
    return logarithm
