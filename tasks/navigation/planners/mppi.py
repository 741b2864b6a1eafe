"""Model predictive path integral control (Williams and others, 2016)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import Array, Positive, Quantity, Task, register_policy

from .planner import Length, Situation
from .rollouts import SamplingPlanner

KNOTS = 5  # of the noise. White noise would be all but lost to the drive's rate limits


@register_policy("mppi")
@dataclass(kw_only=True)
class Mppi(SamplingPlanner):
    """Perturbs its last plan, and averages the results by the softmax of their costs."""

    is_stochastic = True

    samples: Annotated[int, Field(ge=2, le=20_000)] = 300
    noise: Positive = 0.5  # its standard deviation, as a fraction of each command's limit
    temperature: Length = 0.05  # metres of cost

    def prepare(self, task: Task, observed: Mapping[str, Quantity]) -> None:
        super().prepare(task, observed)
        times = self.times
        self._one_step_on = _interpolation(times + self.task.dt, times)
        # It takes a flat row of commands at the knots to one at all the times.
        from_knots = _interpolation(times, np.linspace(0, times[-1], KNOTS))
        self._from_knots = np.kron(from_knots.T, np.eye(len(self.drive.rate_limits)))

    def command(self, robot: Situation) -> Array:
        # Each sequence is one flat row, because NumPy is slow to broadcast over rows of two.
        low, high = self.limits(robot)
        shape = len(self.times), len(low)
        plan = np.zeros(shape) if robot.plan is None else self._one_step_on @ robot.plan
        low, high = np.tile(low, shape[0]), np.tile(high, shape[0])
        noise = robot.rng.standard_normal((self.samples, len(self._from_knots)))
        tried = plan.ravel() + noise @ (self._from_knots * self.noise * high)
        tried[0] = plan.ravel()  # going on as planned
        tried[1] = 0  # stopping
        tried = np.minimum(np.maximum(tried, low), high)
        costs = self.costs(robot, tried.reshape(-1, *shape))
        weights = np.exp((costs.min() - costs) / self.temperature)
        robot.plan = (weights @ tried / weights.sum()).reshape(shape)
        first: Array = robot.plan[0]
        return first


def _interpolation(wanted: Array, known: Array) -> Array:
    """Return the matrix that takes values at the known times to values at the wanted ones."""
    return np.column_stack([np.interp(wanted, known, unit) for unit in np.eye(len(known))])
