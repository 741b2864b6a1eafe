"""Scores transitions, and keeps the clock that schedules follow."""

from dataclasses import dataclass, field
from typing import cast

import numpy as np

from navsim.env.readings import Readings
from navsim.env.types import Array
from navsim.reward.manager import Reward, RewardManager
from navsim.reward.transition import Transition


@dataclass(frozen=True)
class Step:
    transition: Transition
    reward: Reward
    done: Array  # the indices of the environments whose episode ended
    metrics: dict[str, Array] = field(default_factory=dict)  # of those episodes

    @property
    def final(self) -> Readings:
        """The state after the step, before any reset."""
        return cast(Readings, self.transition.after)


class Scorer:
    """In training the clock counts every environment's steps. Otherwise it stands still."""

    def __init__(
        self, manager: RewardManager, env_steps: float = 0, training: bool = False
    ) -> None:
        self.manager, self.env_steps, self._training = manager, env_steps, training
        manager.set_step(env_steps)

    def __call__(self, t: Transition) -> Step:
        step = Step(t, self.manager(t), np.flatnonzero(t.terminated.numpy() | t.truncated.numpy()))
        if self._training:
            self.env_steps += len(t.action)
            self.manager.set_step(self.env_steps)
        return step
