"""Model predictive path integral control (Williams and others, 2016)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import Array, Positive, register_policy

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

    def command(self, robot: Situation) -> Array:
        low, high = self.limits(robot)
        times = self.times()
        plan = np.zeros((len(times), len(low))) if robot.plan is None else robot.plan
        plan = _interpolation(times + self.task.dt, times) @ plan
        noise = robot.rng.normal(0, self.noise * high, (self.samples, KNOTS, len(low)))
        tried = plan + _interpolation(times, np.linspace(0, times[-1], KNOTS)) @ noise
        tried[0] = plan  # going on as planned
        tried[1] = 0  # stopping
        tried = tried.clip(low, high)
        costs = self.costs(robot, tried)
        weights = np.exp((costs.min() - costs) / self.temperature)
        robot.plan = np.tensordot(weights / weights.sum(), tried, 1)
        first: Array = robot.plan[0]
        return first


def _interpolation(wanted: Array, known: Array) -> Array:
    """Return the matrix that takes values at the known times to values at the wanted ones."""
    return np.column_stack([np.interp(wanted, known, unit) for unit in np.eye(len(known))])
