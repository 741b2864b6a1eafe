"""What a policy acts in: an environment, its reward, noise and delay, and curricula."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from torch import Tensor

from navsim.env.environment import Environment
from navsim.env.readings import Readings
from navsim.env.types import Array
from navsim.rollout.curriculum import Curricula
from navsim.rollout.curves import Curves
from navsim.rollout.disturbance import Disturber
from navsim.rollout.metrics import EpisodeMetrics
from navsim.rollout.scoring import Scorer, Step
from navsim.rollout.settings import Disturbances, MetricSettings


class Rollout:
    def __init__(
        self,
        env: Environment,
        scorer: Scorer,
        disturbances: Disturbances,
        metrics: Mapping[str, MetricSettings],
        curricula: Curricula | None = None,
        curves: bool = False,
    ) -> None:
        self.env, self.curricula = env, curricula
        self._scorer, self.manager = scorer, scorer.manager
        self.metrics = EpisodeMetrics(env, metrics, of_task=curves)
        self._curves = Curves(env.num_envs) if curves else None
        self._disturber = Disturber(env, disturbances) if disturbances else None
        self._is_over = np.zeros(env.num_envs, bool)  # ended, and not yet reset
        if curricula:
            self._enter_stage(curricula)
            self.reset()

    @property
    def env_steps(self) -> int:
        """The steps of training so far."""
        return int(self._scorer.env_steps)

    def reset(self, envs: Array | None = None, seeds: Array | None = None) -> None:
        """Start new episodes in `envs` (default: all), from `seeds` (default: drawn)."""
        envs = np.arange(self.env.num_envs) if envs is None else envs
        self.env.reset(envs, seeds)
        self.metrics.restart(envs)
        self._is_over[envs] = False
        if self._disturber:
            self._disturber.restart(envs)

    def step(self, action: Tensor | Array, reset: bool = True) -> Step:
        """Act in every environment. With `reset`, those that finish begin a new episode."""
        env, disturber, curricula = self.env, self._disturber, self.curricula
        step = self._scorer(env.step(disturber.act(env.checked(action)) if disturber else action))
        step.metrics.update(self.metrics.record(step.transition, step.done))
        self._final: Tensor | Readings = disturber.observe(step.final) if disturber else step.final
        if self._curves:
            self._curves.record(step)
        if curricula:
            # Gymnasium's vector interface steps an ended episode once more, as its reset.
            ended = step.done[~self._is_over[step.done]]
            self._is_over[ended] = not reset
            if curricula.advance(self.env_steps, ended, step.transition.success.numpy()):
                self._enter_stage(curricula)

        env.move_on(finished := step.done if reset else step.done[:0])
        if disturber and len(finished):
            disturber.restart(finished)
        return step

    def observe(self) -> Tensor:
        """What the policy sees: the observed quantities side by side, in SI units."""
        if self._disturber:
            return self._disturber.observe(self.env.state)
        return self.env.observation(self.env.state)

    def observe_final(self) -> Tensor:
        """The same after the last step, before any reset."""
        final = self._final
        return final if isinstance(final, Tensor) else self.env.observation(final)

    def curves(self) -> dict[str, float]:
        """The latest point of each curve."""
        row = self._curves.row() if self._curves else {}
        return row | (self.curricula.row() if self.curricula else {})

    def _enter_stage(self, curricula: Curricula) -> None:
        task, reward, disturbances = curricula.parts()
        if task != self.env.task:
            self.env.adopt(task)
        self._scorer.catch_up()
        self.manager.set_table(reward, self.env_steps)
        if self._disturber:
            self._disturber.settings = disturbances
        elif disturbances:
            self._disturber = Disturber(self.env, disturbances)

    def close(self) -> None:
        self.env.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
