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
    reward: float  # of a step there
    observed: list[str]
    observation: Tensor
    ranges: Tensor  # that each column covered

    def nearness(self, state: State) -> Tensor:
        """1 there, and 0 a whole range away."""
        gaps = (side_by_side(state, self.observed).nan_to_num() - self.observation).abs()
        return 1 - (gaps / self.ranges).clamp(max=1)[:, self.ranges > 0].mean(dim=1).nan_to_num()


def best_rewarded_state(cfg: RunConfig) -> Target:
    """Random actions are held for random times. A reward counts if it lasts two steps, so
    that a bonus for an event does not pass for a sustained reward."""
    settings = cfg.settings
    rng = np.random.default_rng(cfg.settings.seed)
    count = settings.num_envs
    setup = Setup(settings.sim, settings.num_envs)
    with evaluation_env(cfg.without_noise(), setup, cfg.last_step) as env:
        actions = env.actions
        first = env.observe()[0]
        values = np.zeros((count, len(actions.names)))
        held = np.zeros(count)
        low = first
        high = first
        best = first
        most = -math.inf
        before = torch.tensor(-math.inf)
        for _ in range(math.ceil((settings.steps or 0) / count)):
            held = held - 1
            due = held <= 0
            values[due] = rng.uniform(-1, 1, values[due].shape)
            held[due] = LONGEST_HOLD ** rng.random(due.sum())
            step = env.step(actions.spread(values))
            t = step.transition
            seen = env.observe_final()
            reward = step.reward.total.masked_fill(
                t.terminated | t.truncated | t.success, -math.inf
            )
            sustained = torch.minimum(reward, before)
            before = reward
            if sustained.max() > most:
                best = seen[sustained.argmax()]
                most = sustained.max().item()
            low, high = torch.minimum(low, seen.amin(0)), torch.maximum(high, seen.amax(0))
        return Target(most, list(env.sensed), best, high - low)
