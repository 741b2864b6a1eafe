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
    """Adds noise to a policy's observations, and delays both them and its actions."""

    def __init__(self, env: TaskEnv, settings: NoiseSettings) -> None:
        unobserved = [name for name in settings.noise if name not in env.sensed]
        if unobserved:
            name = unobserved[0]
            fix = suggest(name, env.sensed)
            raise ConfigError(f"task.noise.{name}: the policy does not observe that. {fix}")
        self.settings = settings
        self._env = env
        self._sensors: dict[str, _SensorNoise] = {}
        self._command_columns: slice | None = None
        self._last_actions = np.zeros_like(env.previous_action)  # as the policy gave them
        size = 0
        for name, quantity in env.sensed.items():
            columns = slice(size, size + math.prod(quantity.shape))
            self._sensors[name] = _SensorNoise(name, columns, env.num_envs)
            if name == env.task.command_quantity:
                self._command_columns = columns
            size = columns.stop
        self._delay_random = EpisodeRandom("disturbances")
        self._observations = _DelayLine(env, size)
        self._actions = _DelayLine(env, len(env.actions.names))
        self.restart(np.arange(env.num_envs))

    def restart(self, envs: Array) -> None:
        """Draw the delays and the noise levels of these environments' new episodes."""
        self._last_actions[envs] = 0
        seeds = self._env.seeds[envs]
        self._delay_random.seek(seeds, 0)
        observation_fractions, action_fractions = self._delay_random.uniform(2).numpy().T
        self._observations.draw(envs, self.settings.observation_delay, observation_fractions)
        self._actions.draw(envs, self.settings.action_delay, action_fractions)
        for name, deviation in self.settings.noise.items():
            self._sensors[name].draw_level(envs, seeds, deviation)

    def observe(self, state: BatchState) -> Tensor:
        """Return what the policy sees. Call it for each state, before its episode is reset."""
        steps = state.arrays["step"].astype(int)
        seen = self._env.observation(state).numpy()
        command = self._command_columns
        if command:
            seen[:, command] = self._env.actions.commands(self._last_actions)
        for name in self.settings.noise:
            self._sensors[name].add_to(seen, self._env.seeds, steps)
        delayed = self._observations.pass_on(seen, steps)
        if command:
            delayed[:, command] = seen[:, command]
        return torch.from_numpy(delayed)

    def act(self, action: Array) -> Array:
        """Return the action that arrives now.

        Until its first command arrives a robot rests, if it can.
        """
        env = self._env
        self._last_actions[:] = action
        steps = env.state.arrays["step"].astype(int)
        applied = self._actions.pass_on(action, steps)
        if not env.actions.tables:
            applied[steps < self._actions.delays] = 0
        return applied


class _SensorNoise:
    """The noise on one quantity. It goes by its name, whatever else a policy observes."""

    def __init__(self, name: str, columns: slice, num_envs: int) -> None:
        self._columns = columns
        self._deviations = np.zeros((num_envs, 1), np.float32)
        self._level_random = EpisodeRandom(f"noise level of {name}")
        self._random = EpisodeRandom(f"noise on {name}")

    def draw_level(self, envs: Array, seeds: Array, deviation: float | tuple[float, float]) -> None:
        low, high = ends_of(deviation)
        self._level_random.seek(seeds, 0)
        self._deviations[envs] = low + self._level_random.uniform(1).numpy() * (high - low)

    def add_to(self, observation: Array, seeds: Array, steps: Array) -> None:
        values = observation[:, self._columns]
        self._random.seek(seeds, steps)
        values += self._random.normal(values.shape[1]).numpy() * self._deviations


class _DelayLine:
    """Gives each environment what it was given some steps ago, or else its first."""

    def __init__(self, env: TaskEnv, size: int) -> None:
        self.delays = np.zeros(env.num_envs, int)
        self._envs = np.arange(env.num_envs)
        self._ring = np.zeros((1, env.num_envs, size), np.float32)
        self._steps = np.zeros(env.num_envs, int)  # of each one's latest entry

    def draw(self, envs: Array, delay: int | tuple[int, int], fractions: Array) -> None:
        """Set these environments' delays, each at its fraction of the range of `delay`."""
        low, high = ends_of(delay)
        self.delays[envs] = np.minimum(low + (fractions * (high + 1 - low)).astype(int), high)
        if high >= len(self._ring):  # a curriculum may lengthen it under running episodes
            held = self._steps - (self._steps - np.arange(high + 1)[:, None]) % (high + 1)
            self._ring = self._ring[held % len(self._ring), self._envs]

    def pass_on(self, values: Array, steps: Array) -> Array:
        """Store this step's values, and return those that each environment's delay lets out."""
        ring = self._ring
        self._steps = steps
        ring[steps % len(ring), self._envs] = values
        delayed: Array = ring[np.maximum(steps - self.delays, 0) % len(ring), self._envs]
        return delayed
