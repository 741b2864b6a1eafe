"""Regression of a noisy result on points of the unit cube."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from navsim.env.types import Array

# Log-normal priors, as medians, for a result of variance 1. With few points they matter much.
AMPLITUDE = 0.7
SLOPE = 0.7
NOISE = 0.3
LENGTH = 0.3  # times the square root of the dimension
PRIOR_WIDTH = 0.7


@dataclass(frozen=True)
class GaussianProcess:
    """A Matérn kernel plus a linear one, since more of a term mostly does more of the same."""

    x: Tensor
    y: Tensor  # standardised
    mean: float
    scale: float
    log_settings: Tensor  # amplitude, slope, noise, and a length for each dimension

    @classmethod
    def fit(cls, x: Array, y: Array) -> Self:
        """Fit the kernel's settings to the results, by maximising their posterior."""
        from scipy.optimize import minimize  # slow to import

        lengths = [LENGTH * math.sqrt(x.shape[1])] * x.shape[1]
        prior = torch.tensor([AMPLITUDE, SLOPE, NOISE, *lengths], dtype=torch.float64).log()
        mean = float(y.mean())
        scale = float(y.std()) or 1.0
        unfitted = cls(torch.tensor(x), torch.tensor((y - mean) / scale), mean, scale, prior)

        def loss(settings: Array) -> tuple[float, Array]:
            parameters = torch.tensor(settings).requires_grad_()
            model = replace(unfitted, log_settings=parameters)
            misfit = model.y @ model._weights / 2 + model._cholesky.diagonal().log().sum()
            total = misfit + ((parameters - prior) / PRIOR_WIDTH).square().sum() / 2
            return total.item(), torch.autograd.grad(total, parameters)[0].numpy()

        bounds = [(centre - 4, centre + 4) for centre in prior.tolist()]
        best = minimize(loss, prior.numpy(), jac=True, bounds=bounds, tol=1e-4).x
        return replace(unfitted, log_settings=torch.tensor(best))

    @property
    def noise(self) -> float:
        """The standard deviation of results at one point."""
        return self.scale * self.log_settings[2].exp().item()

    def predict(self, points: Array) -> tuple[Array, Array]:
        """Return the mean result at each point, and the standard error of that mean."""
        x = torch.tensor(points)
        amplitude, slope = self.log_settings[:2].exp()
        covariance = self._kernel(self.x, x)
        explained = (
            torch.linalg.solve_triangular(self._cholesky, covariance, upper=False).square().sum(0)
        )
        prior = amplitude**2 + slope**2 * (1 + (x - 0.5).square().sum(1))
        mean = covariance.T @ self._weights
        error = (prior - explained).clamp(min=1e-9).sqrt()
        return self.mean + self.scale * mean.numpy(), self.scale * error.numpy()

    def expecting(self, point: Array) -> Self:
        """Return the process as if a trial there had given just the mean."""
        result = torch.tensor((self.predict(point[None])[0] - self.mean) / self.scale)
        x = torch.cat([self.x, torch.tensor(point[None])])
        return replace(self, x=x, y=torch.cat([self.y, result]))

    def _kernel(self, a: Tensor, b: Tensor) -> Tensor:
        amplitude, slope = self.log_settings[:2].exp()
        lengths = self.log_settings[3:].exp()
        u, v = a / lengths, b / lengths
        squares = u.square().sum(1)[:, None] + v.square().sum(1) - 2 * u @ v.T
        r = (5 * squares.clamp(min=1e-12)).sqrt()
        smooth = amplitude**2 * (1 + r + r**2 / 3) * (-r).exp()
        kernel: Tensor = smooth + slope**2 * (1 + (a - 0.5) @ (b - 0.5).T)
        return kernel

    @cached_property
    def _cholesky(self) -> Tensor:
        noise = (2 * self.log_settings[2]).exp() * torch.eye(len(self.x))
        factor: Tensor = torch.linalg.cholesky(self._kernel(self.x, self.x) + noise)
        return factor

    @cached_property
    def _weights(self) -> Tensor:
        return torch.cholesky_solve(self.y[:, None], self._cholesky)[:, 0]
