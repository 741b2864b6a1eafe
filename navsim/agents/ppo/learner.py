"""PPO as a learner: its limits, its memory, and the loading of its policy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import torch

from navsim.agents.learner import Learner, Trainer, TrainingSetup, register_learner
from navsim.agents.policy import Policy
from navsim.agents.ppo.networks import DISCRETE, Actor, ActorPolicy, DiscreteActor, hidden_sizes
from navsim.agents.ppo.trainer import PPOSettings, PPOTrainer
from navsim.common.errors import ConfigError
from navsim.env.environment import Environment
from navsim.env.types import Actions, Quantity

MAX_ROLLOUT = 4_000_000  # steps held in memory at once
LEAST_UPDATES = 50  # in a training, as long as that leaves LEAST_ENVS
LEAST_ENVS = 256
FLOAT = 4  # bytes


@register_learner("ppo")
@dataclass(frozen=True)
class PPO(PPOSettings, Learner):
    """Proximal policy optimisation, whose result does not depend on the reward's scale."""

    def trainer(self, env: Environment, setup: TrainingSetup) -> Trainer:
        return PPOTrainer(env, self, setup)

    @classmethod
    def load_policy(
        cls, state: Mapping[str, Any], observed: Mapping[str, Quantity], actions: Actions
    ) -> Policy:
        actor_class = DiscreteActor if DISCRETE in state else Actor
        actor = actor_class(observed, actions, hidden_sizes(state), torch.Generator())
        actor.load_state_dict(state)
        return ActorPolicy(actor)

    def check(self, actions: Actions, setup: TrainingSetup) -> None:
        if setup.num_envs * self.rollout > MAX_ROLLOUT:
            raise ConfigError(f"num_envs times learner.rollout is over {MAX_ROLLOUT:,}. Lower one.")
        parts = len(actions.names)
        if len(self.initial_action) > parts:
            raise ConfigError(f"learner.initial_action takes at most {parts} values. Shorten it.")

    def check_warm_start(self, policy_state: Mapping[str, Any]) -> None:
        hidden = hidden_sizes(policy_state)
        if hidden != list(self.hidden):
            layers = ",".join(map(str, hidden))
            raise ConfigError(f"that run has another network. Add 'learner.hidden=[{layers}]'.")

    def memory(self, observation_size: int, setup: TrainingSetup) -> Mapping[str, float]:
        rows = min(setup.num_envs * self.rollout, (setup.steps or 0) + setup.num_envs)
        layers = [observation_size, *self.hidden]
        # Step by step, as one table, and twice more while their variance is taken.
        observations = 4 * rows * observation_size
        # The actor's and the critic's, with gradients, Adam's moments, and a checkpoint of those.
        weights = 16 * sum(inputs * outputs for inputs, outputs in pairwise(layers))
        activations = min(rows, self.minibatch) * (sum(layers) + 2 * max(layers))
        networks = weights + activations
        return {
            "one rollout. Lower num_envs or learner.rollout, or observe less": FLOAT * observations,
            "the networks. Lower learner.hidden or learner.minibatch": FLOAT * networks,
        }

    def num_envs_for(self, steps: int, usual: int) -> int:
        """Halve a large batch until the budget has enough updates."""
        num_envs = usual
        while num_envs >= 2 * LEAST_ENVS and steps < LEAST_UPDATES * num_envs * self.rollout:
            num_envs //= 2
        return num_envs

    def for_changing_reward(self) -> Self:
        """Return settings under which the critic's scale follows the reward's."""
        return replace(self, return_memory=self.return_memory or 2)
