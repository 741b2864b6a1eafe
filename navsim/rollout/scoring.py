"""Scores transitions, and keeps the clock that schedules follow."""

from collections.abc import Callable
from typing import cast

import numpy as np

from navsim.env.readings import Readings
from navsim.env.types import Array
from navsim.reward.manager import Reward, RewardManager
from navsim.reward.transition import Transition

BATCH = 8192  # rows; more would save no time, and hold more memory
MOST_STEPS = 32


class Step:
    """Its reward is worked out when it is first read, along with any others that are due."""

    def __init__(self, transition: Transition, catch_up: Callable[[], None]) -> None:
        self.transition, self._catch_up = transition, catch_up
        ended = transition.terminated.numpy() | transition.truncated.numpy()
        self.done = np.flatnonzero(ended)  # the environments whose episode ended
        self.metrics: dict[str, Array] = {}  # of those episodes
        self.scored: Reward | None = None

    @property
    def reward(self) -> Reward:
        if self.scored is None:
            self._catch_up()
        return cast(Reward, self.scored)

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
        self._unscored: list[Step] = []
        manager.set_step(env_steps)

    def __call__(self, t: Transition) -> Step:
        step, rows = Step(t, self.catch_up), len(t.action)
        self._unscored.append(step)
        if len(self._unscored) >= min(BATCH / rows, MOST_STEPS) or not self.manager.is_batchable:
            self.catch_up()
        if self._training:
            self.env_steps += rows
            self.manager.set_step(self.env_steps)
        return step

    def catch_up(self) -> None:
        """Score the steps that are due."""
        steps, self._unscored = self._unscored, []
        rewards = self.manager.score_batch([step.transition for step in steps])
        for step, reward in zip(steps, rewards, strict=True):
            step.scored = reward
