"""What all trainings so far say of any point: its chance to meet the requirements, and its cost.

One training is too noisy to rank a candidate by, so its neighbours count too.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from navsim.env.types import Array
from navsim.tuning.gaussian_process import GaussianProcess

AIM = 1.5  # how far inside each requirement to aim, in standard deviations over seeds
EVEN = np.log(0.5)  # a log-probability
SAFE = np.log(0.8)  # the log-probability of passing the confirmation that counts as safe


class Posterior(NamedTuple):
    """What the surrogate expects of some points. Chances are logarithms."""

    inside: Array  # the chance that the mean lies as far inside as is aimed for
    passes: Array  # the chance that a confirmation finds every requirement met
    cost: Array
    cost_error: Array

    def order(self) -> Array:
        """Rank the points.

        Those far enough inside and safe to pass come first, by their cost, and then the likeliest
        to pass.
        """
        is_safe = (self.inside >= EVEN) & (self.passes >= SAFE)
        return np.lexsort((-self.passes, np.where(is_safe, self.cost, np.inf)))


@dataclass(frozen=True)
class Surrogate:
    """Gaussian processes that model the objective and each requirement's margin."""

    models: list[GaussianProcess]  # of the cost, and then of each margin
    results: Array  # as they were fitted
    episode_errors: Array  # how far other episodes would move each margin, on the same scale
    seeds: int  # of a confirmation

    @classmethod
    def of(cls, points: Array, costs: Array, margins: Array, errors: Array, seeds: int) -> Self:
        """Fit to a row for each training. A point or a result that is not known is NaN."""
        least = np.fmin.reduce(costs, initial=np.inf)
        columns = [-_squashed(least - costs), *map(_squashed_margin, margins.T)]
        known = ~np.isnan(points).any(axis=1)
        models = [GaussianProcess.fit(points[known], column[known]) for column in columns]
        typical_errors = [_typical_error(column) for column in errors.T]
        spreads = [_spread(column) for column in margins.T]
        episode_errors = np.arcsinh(np.divide(typical_errors, spreads))
        return cls(models, np.array(columns).T, episode_errors, seeds)

    def at(self, points: Array) -> Posterior:
        """Return the posterior at points of the unit cube."""
        means, errors = np.stack([model.predict(points) for model in self.models], axis=1)
        return self._posterior(means, errors)

    def from_rows(self, rows: Array) -> Posterior:
        """Return the posterior of a candidate outside the space, from its own trainings."""
        errors = np.array([[model.noise] for model in self.models]) / np.sqrt(rows.sum())
        return self._posterior(self.results[rows].mean(axis=0)[:, None], errors)

    def expecting(self, point: Array) -> Self:
        """Return the surrogate as if a trial at this point had given just what is expected."""
        return replace(self, models=[model.expecting(point) for model in self.models])

    def _posterior(self, means: Array, errors: Array) -> Posterior:
        from scipy.special import log_ndtr  # slow to import

        noise = np.array([model.noise for model in self.models])[1:, None]
        inside = log_ndtr((means[1:] - AIM * noise) / errors[1:]).sum(axis=0)
        # A confirmation has other seeds and other episodes. All trials play the same episodes, so
        # the luck of those shows in no scatter, and counts as well.
        luck = np.sqrt(noise**2 / self.seeds + self.episode_errors[:, None] ** 2)
        passes = log_ndtr(means[1:] / np.hypot(errors[1:], luck)).sum(axis=0)
        return Posterior(inside, passes, means[0], errors[0])


def _typical_error(errors: Array) -> float:
    """Return the median of the known errors, or 0 if none is known."""
    known = errors[errors >= 0]
    return float(np.median(known)) if len(known) else 0.0


def _squashed_margin(margins: Array) -> Array:
    """Squash a requirement's margins.

    Nothing lies inside success_rate >= 1, so there, to be on the line is to be inside.
    """
    is_ceiling = np.fmax.reduce(margins, initial=-np.inf) == 0
    squashed: Array = _squashed(margins) + is_ceiling * (margins == 0)
    return squashed


def _squashed(values: Array) -> Array:
    """Squash outliers, so that a few trainings gone wrong are not all that is fitted.

    NaN counts as the worst.
    """
    is_known = np.isfinite(values)
    if not is_known.any():
        return np.full(len(values), -1.0)
    squashed = np.arcsinh(values / _spread(values))
    return np.where(is_known, squashed, squashed[is_known].min(initial=-1))


def _spread(values: Array) -> float:
    """Return the median of the nonzero deviations from the median, or 1 if there are none."""
    known = values[np.isfinite(values)]
    if len(known) == 0:
        return 1.0
    deviations = abs(known - np.median(known))
    return float(np.median(deviations[deviations > 0])) if deviations.any() else 1.0
