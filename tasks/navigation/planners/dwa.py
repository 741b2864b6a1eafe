"""The dynamic window approach (Fox, Burgard and Thrun, 1997), on a local cost to go."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import Array, Quantity, Task, register_policy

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

    def prepare(self, task: Task, observed: Mapping[str, Quantity]) -> None:
        super().prepare(task, observed)
        self._sequences_at: dict[float, Array] = {}  # by top speed, for the latest

    def command(self, robot: Situation) -> Array:
        if robot.top_speed not in self._sequences_at:
            self._sequences_at = {robot.top_speed: self._sequences(robot)}
        sequences = self._sequences_at[robot.top_speed]
        best: Array = sequences[self.costs(robot, sequences).argmin(), 0]
        return best

    def _sequences(self, robot: Situation) -> Array:
        """Return the grid of commands, each held over the horizon."""
        low, high = self.limits(robot)
        counts = [self.speeds, self.turns]
        if self.drive.moves_sideways:
            counts.insert(1, LATERAL_SAMPLES)
        axes = [
            np.union1d(np.linspace(least, most, count), 0)
            for least, most, count in zip(low, high, counts, strict=True)
        ]
        commands = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes))
        return np.repeat(commands[:, None], len(self.times), axis=1)
