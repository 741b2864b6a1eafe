"""What a policy acts in: a task's episodes with their reward, noise, delay and curricula."""

from collections.abc import Callable, Mapping
from typing import Self, cast

import numpy as np
from torch import Tensor

from navsim.env.curriculum import Curricula
from navsim.env.curves import Curves
from navsim.env.metrics import EpisodeMetrics
from navsim.env.noise import Disturber
from navsim.env.settings import Disturbances, MetricSettings
from navsim.env.state import Readings
from navsim.env.task_env import Environment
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


def failure_pay(env: Environment, manager: RewardManager) -> dict[str, dict[str, float]]:
    """What each term pays for each kind of failure, in a step where nothing else happens."""
    usual = manager(env.standstill()).weighted
    payers = [name for name, term in manager.terms.items() if term.kind != "difference"]
    failed = {failure: manager(env.standstill(failure)).weighted for failure in env.outcomes[1:-1]}
    return {
        failure: {name: (paid[name] - usual[name]).mean().item() for name in payers}
        for failure, paid in failed.items()
    }
