"""The dynamic window approach (Fox, Burgard and Thrun, 1997), on a local cost to go."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import Array, register_policy

from .planner import Situation
from .rollouts import SamplingPlanner

Samples = Annotated[int, Field(ge=2, le=51)]
LATERAL_SAMPLES = 5


@register_policy("dwa")
@dataclass(kw_only=True)
class Dwa(SamplingPlanner):
    """Holds each of a grid of commands over the horizon, and takes the cheapest."""

    speeds: Samples = 7
    turns: Samples = 15

    def command(self, robot: Situation) -> Array:
        low, high = self.limits(robot)
        counts = [self.speeds, self.turns]
        if self.drive.moves_sideways:
            counts.insert(1, LATERAL_SAMPLES)
        axes = [
            np.union1d(np.linspace(least, most, count), 0)
            for least, most, count in zip(low, high, counts, strict=True)
        ]
        commands = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes))
        held = np.repeat(commands[:, None], len(self.times()), axis=1)
        best: Array = commands[self.costs(robot, held).argmin()]
        return best
