"""Finds the best-rewarded state by held random actions, which reach further than PPO's noise."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from navsim.config.run_config import RunConfig
from navsim.env.state import side_by_side
from navsim.env.types import Setup, State
from navsim.runs.build import evaluation_env

LONGEST_HOLD = 50  # steps


@dataclass(frozen=True)
class Target:
    """The best-rewarded state that random exploration reached."""

    reward: float  # of a step there
    observed: list[str]
    observation: Tensor
    ranges: Tensor  # that each column covered

    def nearness(self, state: State) -> Tensor:
        """Return 1 at the target, falling to 0 a whole range away."""
        gaps = (side_by_side(state, self.observed).nan_to_num() - self.observation).abs()
        return 1 - (gaps / self.ranges).clamp(max=1)[:, self.ranges > 0].mean(dim=1).nan_to_num()


def best_rewarded_state(cfg: RunConfig) -> Target:
    """Hold random actions for random times, and return the state with the highest reward.

    A reward counts if it lasts two steps, so that a bonus for an event does not pass for a
    sustained reward.
    """
    settings = cfg.settings
    rng = np.random.default_rng(cfg.settings.seed)
    count = settings.num_envs
    setup = Setup(settings.sim, settings.num_envs)
    with evaluation_env(cfg.without_noise(), setup, cfg.last_step) as env:
        actions = env.actions
        first = env.observe()[0]
        values = np.zeros((count, len(actions.names)))
        steps_to_hold = np.zeros(count)
        low = first
        high = first
        best = first
        best_reward = -math.inf
        previous_reward = torch.tensor(-math.inf)
        for _ in range(math.ceil((settings.steps or 0) / count)):
            steps_to_hold = steps_to_hold - 1
            due = steps_to_hold <= 0
            values[due] = rng.uniform(-1, 1, values[due].shape)
            steps_to_hold[due] = LONGEST_HOLD ** rng.random(due.sum())
            step = env.step(actions.spread(values))
            t = step.transition
            observation = env.observe_final()
            is_over = t.terminated | t.truncated | t.success
            reward = step.reward.total.masked_fill(is_over, -math.inf)
            sustained = torch.minimum(reward, previous_reward)
            previous_reward = reward
            if sustained.max() > best_reward:
                best = observation[sustained.argmax()]
                best_reward = sustained.max().item()
            low = torch.minimum(low, observation.amin(0))
            high = torch.maximum(high, observation.amax(0))
        return Target(best_reward, list(env.sensed), best, high - low)
