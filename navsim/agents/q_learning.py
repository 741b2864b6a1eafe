"""Tabular Q-learning, for tasks with few observations and few actions."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from navsim.agents.learner import Learner, Trainer, TrainingSetup, register_learner
from navsim.agents.policy import Policy, TorchPolicy
from navsim.common.errors import ConfigError
from navsim.common.settings import Count, Share
from navsim.env.environment import Environment
from navsim.env.types import Actions, Quantity

EPISODES_PER_UPDATE = 5

Key = tuple[float, ...]


@register_learner("q_learning")
@dataclass(frozen=True)
class QLearning(Learner):
    """conf/learner/q_learning.yaml has the defaults, and says what each does."""

    episodes: Count
    step_size: Share
    final_epsilon: Share
    epsilon_episodes: Count

    counts_steps = False

    def trainer(self, env: Environment, setup: TrainingSetup) -> Trainer:
        return QTrainer(env, self, setup.seed)

    @classmethod
    def load_policy(
        cls, state: Mapping[str, Any], observed: Mapping[str, Quantity], actions: Actions
    ) -> Policy:
        return TorchPolicy(LookupTable(**state))

    def check(self, actions: Actions, setup: TrainingSetup) -> None:
        if setup.steps is not None:
            raise ConfigError("Q-learning counts episodes, not steps. Set learner.episodes.")
        if not actions.choices:
            raise ConfigError("learner=q_learning needs a task with few actions. Use learner=ppo.")

    def check_warm_start(self, policy_state: Mapping[str, Any]) -> None:
        """Accept any table of the same observations."""


class LookupTable(nn.Module):
    """Maps an observation to the action that is listed for the nearest known one."""

    observations: Tensor
    actions: Tensor

    def __init__(self, observations: Tensor, actions: Tensor) -> None:
        super().__init__()
        self.register_buffer("observations", observations)
        self.register_buffer("actions", actions)

    def forward(self, observation: Tensor) -> Tensor:
        squared_distances = (observation[:, None] - self.observations).square().sum(-1)
        return self.actions[squared_distances.argmin(1)]


class QTrainer(Trainer):
    """Learns a table of action values, with epsilon-greedy exploration."""

    def __init__(self, env: Environment, settings: QLearning, seed: int) -> None:
        self._env = env
        self._settings = settings
        self._rng = np.random.default_rng([seed, 1])
        self._choices = torch.tensor(env.actions.choices)
        self._values: dict[Key, list[float]] = defaultdict(lambda: [0.0] * len(self._choices))
        self._episodes = 0

    def progress(self, env_steps: int, budget: int | None) -> float:
        return self._episodes / self._settings.episodes

    def policy_state(self) -> dict[str, Any]:
        best = [self._best(key) for key in self._values]
        return {"observations": torch.tensor(list(self._values)), "actions": self._choices[best]}

    @torch.inference_mode()
    def update(self) -> dict[str, float]:
        """Play a few episodes, and learn from each step."""
        env = self._env
        settings = self._settings
        gamma = self._env.gamma
        until = min(self._episodes + EPISODES_PER_UPDATE, settings.episodes)
        while self._episodes < until:
            epsilon = max(settings.final_epsilon, 1 - self._episodes / settings.epsilon_episodes)
            keys = _keys(env.observe())
            picks = [self._pick(key, epsilon) for key in keys]
            step = env.step(self._choices[picks])
            rewards = step.reward.total.tolist()
            next_keys = _keys(env.observe_final())
            terminated = step.transition.terminated.tolist()
            transitions = zip(keys, picks, rewards, next_keys, terminated, strict=True)
            for key, pick, reward, next_key, is_terminal in transitions:
                future = 0 if is_terminal else gamma * max(self._values[next_key])
                target = reward + future
                self._values[key][pick] += settings.step_size * (target - self._values[key][pick])
            self._episodes += len(step.done)
        return {"epsilon": epsilon, "episodes": self._episodes}

    def state_dict(self) -> dict[str, Any]:
        return {
            "values": dict(self._values),
            "episodes": self._episodes,
            "steps": self._env.env_steps,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._values.update(state["values"])
        self._episodes = state["episodes"]

    def warm_start(self, state: Mapping[str, Any], same_reward: bool) -> None:
        self._values.update(state["values"])

    def _pick(self, key: Key, epsilon: float) -> int:
        """Return a random choice with probability `epsilon`, and otherwise the best one."""
        if self._rng.random() < epsilon:
            return int(self._rng.integers(len(self._choices)))
        return self._best(key)

    def _best(self, key: Key) -> int:
        """Return the choice of the highest value. Ties go to the last one."""
        values = self._values[key]
        return max(reversed(range(len(values))), key=values.__getitem__)


def _keys(observations: Tensor) -> list[Key]:
    return [tuple(row) for row in observations.tolist()]
