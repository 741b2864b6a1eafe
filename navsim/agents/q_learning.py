"""Tabular Q-learning, for tasks with few observations and few actions."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from navsim.agents.ppo.learner import QLearningSettings
from navsim.agents.ppo.networks import TablePolicy
from navsim.env.environment import Rollout

EPISODES_A_ROW = 5

Key = tuple[float, ...]


class QLearning:
    def __init__(self, rollout: Rollout, settings: QLearningSettings, seed: int) -> None:
        self._rollout, self._settings = rollout, settings
        self._rng = np.random.default_rng([seed, 1])
        self._choices = torch.tensor(rollout.env.actions.choices)
        self._values: dict[Key, list[float]] = defaultdict(lambda: [0.0] * len(self._choices))
        self._episodes = 0

    @property
    def progress(self) -> float:
        return min(self._episodes / self._settings.episodes, 1.0)

    @property
    def policy(self) -> TablePolicy:
        best = [self._best(key) for key in self._values]
        return TablePolicy(torch.tensor(list(self._values)), self._choices[best])

    @torch.inference_mode()
    def iterate(self) -> dict[str, float]:
        """Play a few episodes, and learn from each step."""
        rollout, settings, gamma = self._rollout, self._settings, self._rollout.env.gamma
        until = min(self._episodes + EPISODES_A_ROW, settings.episodes)
        while self._episodes < until:
            epsilon = max(settings.final_epsilon, 1 - self._episodes / settings.epsilon_episodes)
            keys = _keys(rollout.observe())
            picks = [self._pick(key, epsilon) for key in keys]
            step = rollout.step(self._choices[picks])
            t = step.transition
            results = (
                step.reward.total.tolist(),
                _keys(rollout.observe_final()),
                t.terminated.tolist(),
            )
            for key, pick, reward, reached, ended in zip(keys, picks, *results, strict=True):
                target = reward + (0 if ended else gamma * max(self._values[reached]))
                self._values[key][pick] += settings.step_size * (target - self._values[key][pick])
            self._episodes += len(step.done)
        return {"epsilon": epsilon, "episodes": self._episodes}

    def state_dict(self) -> dict[str, Any]:
        return {
            "values": dict(self._values),
            "episodes": self._episodes,
            "steps": self._rollout.env_steps,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._values.update(state["values"])
        self._episodes = state["episodes"]

    def warm_start(self, state: Mapping[str, Any], same_reward: bool) -> None:
        self._values.update(state["values"])

    def _pick(self, key: Key, epsilon: float) -> int:
        explores = self._rng.random() < epsilon
        return int(self._rng.integers(len(self._choices))) if explores else self._best(key)

    def _best(self, key: Key) -> int:
        """Ties go to the last choice."""
        values = self._values[key]
        return max(reversed(range(len(values))), key=values.__getitem__)


def _keys(observations: Tensor) -> list[Key]:
    return [tuple(row) for row in observations.tolist()]
