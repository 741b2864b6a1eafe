"""Noise and delay between a policy and its environment. An episode's seed decides them."""

import math

import numpy as np
import torch
from torch import Tensor

from navsim.common.errors import ConfigError, suggest
from navsim.common.settings import ends_of
from navsim.env.random import EpisodeRandom
from navsim.env.settings import NoiseSettings
from navsim.env.state import BatchState
from navsim.env.task_env import TaskEnv
from navsim.env.types import Array


class NoiseAndDelay:
    def __init__(self, env: TaskEnv, settings: NoiseSettings) -> None:
        for name in settings.noise.keys() - env.sensed.keys():
            fix = suggest(name, env.sensed)
            raise ConfigError(f"task.noise.{name}: the policy does not observe that. {fix}")
        self.settings, self._env, self._envs = settings, env, np.arange(env.num_envs)
        self._sizes = [math.prod(quantity.shape) for quantity in env.sensed.values()]
        self._episodes, self._noise = EpisodeRandom("disturbances"), EpisodeRandom("noise")
        self._deviations = np.zeros((env.num_envs, sum(self._sizes)), np.float32)
        self._observations = _DelayLine(env, sum(self._sizes))
        self._actions = _DelayLine(env, len(env.actions.names))
        self.restart(self._envs)

    def restart(self, envs: Array) -> None:
        """These environments have begun new episodes."""
        settings, observed = self.settings, self._env.sensed
        self._episodes.seek(self._env.seeds[envs], 0)
        late, slow, *loud = self._episodes.uniform(2 + len(observed)).numpy().T
        self._observations.draw(envs, settings.observation_delay, late)
        self._actions.draw(envs, settings.action_delay, slow)
        spans = (ends_of(settings.noise.get(name, 0.0)) for name in observed)
        deviations = [
            low + fraction * (high - low) for (low, high), fraction in zip(spans, loud, strict=True)
        ]
        self._deviations[envs] = np.repeat(np.transpose(deviations), self._sizes, axis=1)

    def observe(self, state: BatchState) -> Tensor:
        """Call it for each state, before its episode is reset."""
        steps = state.arrays["step"].astype(int)
        seen = self._env.observation(state)
        if self.settings.noise:
            self._noise.seek(self._env.seeds, steps)
            seen += self._noise.normal(seen.shape[1]) * torch.from_numpy(self._deviations)
        return torch.from_numpy(self._observations.pass_on(seen.numpy(), steps))

    def act(self, action: Array) -> Array:
        """Until its first command arrives a robot rests, if it can."""
        env = self._env
        steps = env.state.arrays["step"].astype(int)
        applied = self._actions.pass_on(action, steps)
        if not env.actions.tables:
            applied[steps < self._actions.delays] = 0
        return applied


class _DelayLine:
    """Gives each environment what it was given some steps ago, or else its first."""

    def __init__(self, env: TaskEnv, size: int) -> None:
        self.delays, self._envs = np.zeros(env.num_envs, int), np.arange(env.num_envs)
        self._ring = np.zeros((1, env.num_envs, size), np.float32)
        self._steps = np.zeros(env.num_envs, int)  # of each one's latest entry

    def draw(self, envs: Array, delay: int | tuple[int, int], fractions: Array) -> None:
        low, high = ends_of(delay)
        self.delays[envs] = np.minimum(low + (fractions * (high + 1 - low)).astype(int), high)
        if high >= len(self._ring):  # a curriculum may lengthen it under running episodes
            held = self._steps - (self._steps - np.arange(high + 1)[:, None]) % (high + 1)
            self._ring = self._ring[held % len(self._ring), self._envs]

    def pass_on(self, values: Array, steps: Array) -> Array:
        ring, self._steps = self._ring, steps
        ring[steps % len(ring), self._envs] = values
        delayed: Array = ring[np.maximum(steps - self.delays, 0) % len(ring), self._envs]
        return delayed
