"""Applies a reward to transitions, and keeps the step count that schedules follow."""

from dataclasses import dataclass, field
from typing import cast

import numpy as np

from navsim.env.state import BatchState
from navsim.env.task_env import TaskEnv
from navsim.env.types import Array
from navsim.reward.manager import Reward, RewardManager
from navsim.reward.transition import Transition


@dataclass(frozen=True)
class Step:
    """What one step of a batch of environments returns."""

    transition: Transition
    reward: Reward
    done: Array  # the indices of the environments whose episode ended
    metrics: dict[str, Array] = field(default_factory=dict)  # of those episodes

    @property
    def final(self) -> BatchState:
        """The state after the step, before any reset."""
        return cast(BatchState, self.transition.after)


class Scorer:
    """Scores steps, and counts them for schedules.

    In training, the count includes every environment's steps. Otherwise it is fixed.
    """

    def __init__(
        self, manager: RewardManager, env_steps: float = 0, training: bool = False
    ) -> None:
        self.manager = manager
        self.env_steps = env_steps
        self._training = training
        manager.set_step(env_steps)

    def __call__(self, t: Transition) -> Step:
        reward = self.manager(t)
        done = np.flatnonzero(t.terminated.numpy() | t.truncated.numpy())
        step = Step(t, reward, done)
        if self._training:
            self.env_steps += len(t.action)
            self.manager.set_step(self.env_steps)
        return step


def failure_rewards(env: TaskEnv, manager: RewardManager) -> dict[str, dict[str, float]]:
    """Return each term's reward for each kind of failure, on a step where nothing else happens."""
    usual = manager(env.null_transition()).weighted
    terms = [name for name, term in manager.terms.items() if term.kind != "difference"]
    failures = env.outcomes[1:-1]  # success is first, and timeout last
    failed = {name: manager(env.null_transition(name)).weighted for name in failures}
    return {
        failure: {name: (rewards[name] - usual[name]).mean().item() for name in terms}
        for failure, rewards in failed.items()
    }
