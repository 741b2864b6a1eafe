"""Where to try next: the expected improvement, times the chance of meeting the requirements."""

import numpy as np

from navsim.env.types import Array
from navsim.tuning.surrogate import EVEN, Surrogate

OPENING = 0.7  # the fraction of each range that the first trials spread over
PARENTS, NEAR, FAR = 5, 2000, 100  # the best points; candidates about them, and anywhere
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
        new = surrogate.at(candidates)
        score = new.inside
        is_inside = posterior.inside >= EVEN
        if is_inside.any():
            score = score + _log_improvement(
                posterior.cost[is_inside].min() - new.cost, new.cost_error
            )
        best = candidates[score.argmax()]
        tried = np.vstack([tried, best])
        surrogate = surrogate.expecting(best)
    return tried[len(tried) - count :]


def _log_improvement(gain: Array, error: Array) -> Array:
    from scipy.special import ndtr  # slow to import

    z = gain / error
    expected = error * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
    logarithm: Array = np.log(np.maximum(expected, 1e-300))
    return logarithm
