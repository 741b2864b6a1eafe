"""What a policy acts in: a task's episodes with their reward, noise, delay and curricula."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from navsim.env.curriculum import Curricula
from navsim.env.curves import Curves
from navsim.env.history import History
from navsim.env.metrics import EpisodeMetrics
from navsim.env.noise import NoiseAndDelay
from navsim.env.scoring import Scorer, Step
from navsim.env.settings import MetricSettings, NoiseSettings
from navsim.env.state import BatchState
from navsim.env.task_env import EnvSpec, TaskEnv
from navsim.env.types import Array
from navsim.reward.manager import Reward


class Environment(TaskEnv):
    """A batch of environments, as a learner or a policy sees it. navsim builds it."""

    def __init__(
        self,
        spec: EnvSpec,
        scorer: Scorer,
        noise: NoiseSettings,
        metrics: Mapping[str, MetricSettings],
        curricula: Curricula | None = None,
        curves: bool = False,
    ) -> None:
        super().__init__(spec)
        self._scorer = scorer
        self.manager = scorer.manager
        self.curricula = curricula
        self._curves = Curves(self.num_envs) if curves else None
        self._history = History(self.rules.history) if self.rules.history > 1 else None
        self._is_over = np.zeros(self.num_envs, bool)  # ended, and not yet reset
        self.with_costs: Callable[[Step], Reward] | None = None  # the reward, under `require`
        try:
            self.metrics = EpisodeMetrics(self, metrics, with_curves=curves)
            self._noise = NoiseAndDelay(self, noise) if noise else None
            if curricula:
                self._enter_stage(curricula)
                self.reset()
        except BaseException:
            self.close()
            raise

    @property
    def env_steps(self) -> int:
        """The steps of training so far, summed over the environments."""
        return int(self._scorer.env_steps)

    @property
    def is_random(self) -> bool:
        """Whether two plays of one world differ, as by noise, delay or a derived quantity."""
        has_noise = self._noise is not None and self._noise.settings.is_random
        return has_noise or self.derived.is_random or self.task.varies_within_worlds()

    def reset(self, envs: Array | None = None, seeds: Array | None = None) -> None:
        """Start new episodes in `envs` (default: all), from `seeds` (default: drawn)."""
        envs = np.arange(self.num_envs) if envs is None else envs
        self.start_episodes(envs, seeds)
        self.metrics.restart(envs)
        self._is_over[envs] = False
        if self._curves:
            self._curves.restart(envs)
        if self._noise:
            self._noise.restart(envs)

    def step(self, action: Tensor | Array, reset: bool = True) -> Step:
        """Act in every environment. With `reset`, those that finish begin a new episode."""
        noise = self._noise
        curricula = self.curricula
        if noise:
            action = noise.act(self.checked(action))
        step = self._scorer(self.simulate(action))
        step.metrics.update(self.metrics.record(step.transition, step.done))
        if self.with_costs:
            step = replace(step, reward=self.with_costs(step))
        has_memory = noise or self._history  # and so must be shown every state
        self._final: Tensor | BatchState = self._seen(step.final) if has_memory else step.final
        if self._curves:
            self._curves.record(step)
        if curricula:
            # Gymnasium's vector interface steps an ended episode once more, as its reset.
            ended = step.done[~self._is_over[step.done]]
            self._is_over[ended] = not reset
            if curricula.advance(self.env_steps, ended, step.transition.success.numpy()):
                self._enter_stage(curricula)
        finished = step.done if reset else step.done[:0]
        self.between_steps(finished)
        if noise and len(finished):
            noise.restart(finished)
        return step

    def observe(self) -> Tensor:
        """Return what the policy sees: the observed quantities side by side, in SI units."""
        return self._seen(self.state)

    def observe_final(self) -> Tensor:
        """Return the observation after the last step, before any reset."""
        final = self._final
        return final if isinstance(final, Tensor) else self.observation(final)

    def curves(self) -> dict[str, float]:
        """Return the latest point of each curve."""
        row = self._curves.row() if self._curves else {}
        if self.curricula:
            return row | self.curricula.row()
        return row

    def _seen(self, state: BatchState) -> Tensor:
        """Return the policy's observation of a state, with its noise, delay and history."""
        seen = self._noise.observe(state) if self._noise else self.observation(state)
        if self._history:
            return torch.from_numpy(self._history.stacked(seen.numpy(), state.arrays["step"]))
        return seen

    def _enter_stage(self, curricula: Curricula) -> None:
        """Take on the task, the reward and the noise of the curricula's present stages."""
        task, reward, noise = curricula.parts()
        if task != self.task:
            self.adopt(task)
        self.manager.set_config(reward, self.env_steps)
        if self._noise:
            self._noise.settings = noise
        elif noise:
            self._noise = NoiseAndDelay(self, noise)
