"""Moves settings stage by stage, as training goes on or as it succeeds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from navsim.env.settings import NoiseSettings
from navsim.env.task import Task
from navsim.env.types import Array
from navsim.reward.config import RewardConfig

WINDOW = 100  # episodes; a lone environment, as in Q-learning, uses fewer

StagedParts = tuple[Task, RewardConfig, NoiseSettings]


@dataclass(frozen=True)
class Curriculum:
    """One curriculum, with its key in full and the value at which it ends."""

    key: str
    values: list[Any]  # of each stage: a number, or [low, high]
    advance: float | None


class Curricula:
    """The stage that each curriculum has reached in one training."""

    def __init__(
        self,
        ramps: Mapping[str, Curriculum],
        parts_at: Callable[[Mapping[str, Any]], StagedParts],
        budget: float,
        num_envs: int,
        stages: Mapping[str, int],
    ) -> None:
        self.stages = {name: stages.get(name, 0) for name in ramps}
        self._ramps = ramps
        self._parts_at = parts_at
        self._budget = budget
        self._records = {name: _SuccessRecord(num_envs, counts_running=True) for name in ramps}

    def parts(self) -> StagedParts:
        """Return the task and the reward as they are at the present stages."""
        settings = {ramp.key: ramp.values[self.stages[name]] for name, ramp in self._ramps.items()}
        return self._parts_at(settings)

    def advance(self, env_steps: float, done: Array, successes: Array) -> bool:
        """Update the stages after a step, and return whether any changed."""
        earlier = dict(self.stages)
        for name, ramp in self._ramps.items():
            last = len(ramp.values) - 1
            if ramp.advance is None:
                self.stages[name] = min(int(env_steps / self._budget * (last + 1)), last)
            elif len(done) and self.stages[name] < last:
                record = self._records[name]
                if record.add(done, successes[done]) >= ramp.advance:
                    self.stages[name] += 1
                    self._records[name] = _SuccessRecord(len(successes), counts_running=False)
        return self.stages != earlier

    def unfinished(self) -> list[str]:
        """Return a warning for each curriculum that has not reached its configured value."""
        return [
            f"The curriculum {name} ended at stage {self.stages[name] + 1} of {len(ramp.values)}, "
            f"with {ramp.key}={ramp.values[self.stages[name]]}, and the policy is evaluated at "
            f"{ramp.values[-1]}. Train for longer, or lower curriculum.{name}.advance."
            for name, ramp in self._ramps.items()
            if self.stages[name] < len(ramp.values) - 1
        ]

    def row(self) -> dict[str, float]:
        """Return each curriculum's value and stage, for the training curves."""
        values = {name: ramp.values[self.stages[name]] for name, ramp in self._ramps.items()}
        return {
            **{f"curriculum/{name}": float(np.max(value)) for name, value in values.items()},
            **{f"curriculum_stage/{name}": stage for name, stage in self.stages.items()},
        }


class _SuccessRecord:
    """The successes of the episodes that began in one stage, in the order in which they began.

    Those still running count as failures, or the quick successes would pass a stage too soon.
    """

    def __init__(self, num_envs: int, counts_running: bool) -> None:
        self._window = min(WINDOW, 10 * num_envs)
        # `_places` holds each running episode's index in `_successes`, or is negative.
        if counts_running:
            self._successes = np.zeros(num_envs, int)
            self._places = np.arange(num_envs)
        else:
            self._successes = np.zeros(0, int)
            self._places = np.full(num_envs, -1)

    def add(self, done: Array, successes: Array) -> float:
        """Count these episodes, and return the best rate over any run of consecutive ones."""
        places = self._places[done]
        self._successes[places[places >= 0]] = successes[places >= 0]
        self._places[done] = len(self._successes) + np.arange(len(done))
        self._successes = np.append(self._successes, np.zeros(len(done), int))
        sums = np.append(0, self._successes.cumsum())
        best = (sums[self._window :] - sums[: -self._window]).max(initial=-1) / self._window
        # No run that lies wholly before the oldest running episode can still change.
        settled = max(self._places.min() - self._window, 0)
        self._successes = self._successes[settled:]
        self._places = self._places - settled
        return float(best)
