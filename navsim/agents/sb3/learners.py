"""The three learners: their limits, their memory, and the loading of their policies.

Only training imports Stable-Baselines3.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar, Self

from navsim.agents.learner import Learner, Trainer, TrainingSetup, register_learner
from navsim.agents.policy import Policy, RecurrentPolicy, TorchPolicy
from navsim.agents.sb3.networks import LstmActor, SquashedActor
from navsim.agents.sb3.settings import (
    NetworkSettings,
    OffPolicySettings,
    RecurrentSettings,
    SacSettings,
    Td3Settings,
)
from navsim.common.errors import ConfigError
from navsim.common.extras import require_extra
from navsim.common.log import warn
from navsim.env.environment import Environment
from navsim.env.types import Actions, Quantity

RECENT_STEPS = 100_000
FLOAT = 4  # bytes


class ModelLearner(NetworkSettings, Learner):
    """A learner that Stable-Baselines3 trains. `trainer_class` names its class in trainers.py."""

    trainer_class: ClassVar[str]

    # A replay buffer would not follow the searches' drifting rewards, and an LSTM is slow.
    searches_with = "ppo"
    step_cost = 8

    def trainer(self, env: Environment, setup: TrainingSetup) -> Trainer:
        from navsim.agents.sb3 import trainers

        trainer: Trainer = getattr(trainers, self.trainer_class)(env, self, setup)
        return trainer

    def check(self, actions: Actions, setup: TrainingSetup) -> None:
        require_extra("learners", "This learner")

    def check_warm_start(self, policy_state: Mapping[str, Any]) -> None:
        hidden = [len(layer["bias"]) for layer in policy_state["layers"][:-1]]
        if hidden != list(self.hidden):
            layers = ",".join(map(str, hidden))
            raise ConfigError(f"that run has another network. Add 'learner.hidden=[{layers}]'.")

    def _network_memory(self, inputs: int) -> dict[str, float]:
        """Return the bytes that the networks take in training, as an entry of `memory`."""
        layers = [inputs, *self.hidden]
        # Up to three, with their targets, gradients, Adam's moments, and a checkpoint of those.
        weights = 30 * sum(fan_in * fan_out for fan_in, fan_out in pairwise(layers))
        activations = 6 * self.minibatch * sum(layers)
        size = weights + activations
        return {"the networks. Lower learner.hidden or learner.minibatch": FLOAT * size}


class OffPolicyLearner(OffPolicySettings, ModelLearner):
    """What SAC and TD3 share: a replay buffer, and continuous actions."""

    @classmethod
    def load_policy(
        cls, state: Mapping[str, Any], observed: Mapping[str, Quantity], actions: Actions
    ) -> Policy:
        return TorchPolicy(SquashedActor(state, observed))

    def check(self, actions: Actions, setup: TrainingSetup) -> None:
        if actions.tables:
            raise ConfigError("SAC and TD3 need continuous actions. Use learner=ppo.")
        if setup.steps and self.warmup >= setup.steps:
            warn(
                f"learner.warmup is {self.warmup:,} steps, which is all of steps, so nothing is "
                "learnt. Raise steps, or lower it."
            )
        super().check(actions, setup)

    def for_changing_reward(self) -> Self:
        """Return settings that forget sooner, since a replay buffer keeps old rewards."""
        return replace(self, buffer=min(self.buffer, RECENT_STEPS))

    def memory(self, observation_size: int, setup: TrainingSetup) -> Mapping[str, float]:
        rows = min(self.buffer, setup.steps) if setup.steps else self.buffer
        stored = 2 * FLOAT * observation_size * rows
        return {
            "the replay buffer. Lower learner.buffer": stored,
            **self._network_memory(observation_size),
        }


@register_learner("sac")
@dataclass(frozen=True)
class Sac(SacSettings, OffPolicyLearner):
    """Soft actor-critic."""

    trainer_class = "SacTrainer"


@register_learner("td3")
@dataclass(frozen=True)
class Td3(Td3Settings, OffPolicyLearner):
    """Twin delayed deep deterministic policy gradients."""

    trainer_class = "Td3Trainer"


@register_learner("recurrent_ppo")
@dataclass(frozen=True)
class RecurrentPpo(RecurrentSettings, ModelLearner):
    """Proximal policy optimisation, with an LSTM before the actor and another before the critic."""

    trainer_class = "RecurrentTrainer"

    @classmethod
    def load_policy(
        cls, state: Mapping[str, Any], observed: Mapping[str, Quantity], actions: Actions
    ) -> Policy:
        actor = LstmActor(state, observed, actions)
        return RecurrentPolicy(actor, actor.memory_size)

    def check(self, actions: Actions, setup: TrainingSetup) -> None:
        parts = len(actions.names)
        if len(self.initial_action) > parts:
            raise ConfigError(f"learner.initial_action takes at most {parts} values. Shorten it.")
        super().check(actions, setup)

    def check_warm_start(self, policy_state: Mapping[str, Any]) -> None:
        size = policy_state["lstm"]["weight_hh"].shape[1]
        if size != self.lstm:
            raise ConfigError(f"that run has another network. Add learner.lstm={size}.")
        super().check_warm_start(policy_state)

    def memory(self, observation_size: int, setup: TrainingSetup) -> Mapping[str, float]:
        rollout = 3 * FLOAT * setup.num_envs * self.rollout * (observation_size + 4 * self.lstm)
        lstms = 80 * FLOAT * self.lstm * (observation_size + self.lstm)
        return {
            "one rollout. Lower num_envs or learner.rollout": rollout,
            "the LSTMs. Lower learner.lstm": lstms,
            **self._network_memory(self.lstm),
        }
