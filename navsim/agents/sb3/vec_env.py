"""navsim's environment as Stable-Baselines3's, with inputs and rewards near unit scale."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv, VecNormalize
from torch import nn

from navsim.agents.features import LARGEST, Features, RunningMoments
from navsim.env.environment import Environment
from navsim.env.types import Array

LARGEST_REWARD = 10  # once scaled. Clipping instead would change what the best policy is
TINY = 1e-30  # guards against 0 / 0 alone


class Scales(nn.Module):
    """What inputs and rewards are standardised by. No constant has the reward's units."""

    largest: torch.Tensor

    def __init__(self, env: Environment) -> None:
        super().__init__()
        self.features = Features(env.observed)
        self.returns = RunningMoments().double()
        self.register_buffer("largest", torch.zeros(()).double())

    def reward_scale(self) -> float:
        """Return what rewards are divided by: the returns' spread, or more if a reward is large."""
        spread = math.sqrt(self.returns.variance.item())
        return max(spread, self.largest.item() / LARGEST_REWARD, TINY)


class EncodedEnv(VecEnv):
    """Gives SB3 the encoded observations and the reward as it is, and measures both."""

    def __init__(self, env: Environment, scales: Scales) -> None:
        self._env = env
        self._scales = scales
        self._tables = env.actions.tables
        self._returns = torch.zeros(env.num_envs).double()
        self._seen: list[Array] = []
        choices = [len(table) for table in self._tables]
        action_space: spaces.Space[Any]
        if choices:
            action_space = spaces.MultiDiscrete(choices)
        else:
            action_space = spaces.Box(-1, 1, (len(env.actions.names),))
        observation_space = spaces.Box(-np.inf, np.inf, (scales.features.size,))
        super().__init__(env.num_envs, observation_space, action_space)

    def reset(self) -> Array:
        """Return the first observations. The environment starts out reset."""
        return self._scales.features.encode(self._env.observe().numpy())

    def step_async(self, actions: Array) -> None:
        if self._tables:
            rows = [table[chosen] for table, chosen in zip(self._tables, actions.T, strict=False)]
            actions = np.hstack(rows)
        self._action = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        env = self._env
        encode = self._scales.features.encode
        step = env.step(self._action)
        t = step.transition
        reward = step.reward.total
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if len(step.done):
            final = encode(env.observe_final().numpy())
            is_cut_short = t.truncated & ~t.terminated
            for index in step.done:
                infos[index] = {
                    "terminal_observation": final[index],
                    "TimeLimit.truncated": bool(is_cut_short[index]),
                }
        self._returns = env.gamma * self._returns + reward
        self._scales.returns.update(self._returns)
        self._scales.largest.clamp_(min=reward.abs().max())
        self._returns[step.done] = 0
        observation = encode(env.observe().numpy())
        self._seen.append(observation)
        dones = t.terminated | t.truncated
        return observation, reward.numpy(), dones.numpy(), infos

    def take_seen(self) -> Array:
        """Return the observations since the last call."""
        seen = np.concatenate(self._seen)
        self._seen = []
        return seen

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [None] * self.num_envs  # it is asked for render_mode

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise NotImplementedError

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        raise NotImplementedError

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> Sequence[bool]:  # type: ignore[override]
        return [False] * self.num_envs

    def close(self) -> None:
        """Do nothing, since the run closes its environment."""


class Standardised(VecNormalize):
    """Standardises observations and rewards.

    A replay buffer keeps the raw values, and standardises them here as it is sampled.
    """

    def __init__(self, encoded: EncodedEnv, scales: Scales) -> None:
        super().__init__(encoded, training=False)
        self._scales = scales
        self.refresh()

    def refresh(self) -> None:
        """Take up the observations' latest moments."""
        features = self._scales.features
        self._mean = features.moments.mean.numpy().copy()
        self._factor = features.scale().numpy()

    def normalize_obs(self, obs: Any) -> Any:
        return ((obs - self._mean) * self._factor).clip(-LARGEST, LARGEST)

    def unnormalize_obs(self, obs: Any) -> Any:
        return obs / self._factor + self._mean

    def normalize_reward(self, reward: Array) -> Array:
        return reward / np.float32(self._scales.reward_scale())
