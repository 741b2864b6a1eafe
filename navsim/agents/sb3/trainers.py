"""Drives a Stable-Baselines3 model, one short call of its `learn` for each update."""

import math
import random
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import SAC, TD3
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.noise import NormalActionNoise
from torch import nn

from navsim.agents.learner import Trainer, TrainingSetup
from navsim.agents.sb3.settings import (
    OffPolicySettings,
    RecurrentSettings,
    SacSettings,
    Td3Settings,
)
from navsim.agents.sb3.vec_env import EncodedEnv, Scales, Standardised
from navsim.env.environment import Environment

STEPS_PER_ROW = 2048  # of the logged curves, for SAC and TD3


class ModelTrainer(Trainer):
    """Trains a Stable-Baselines3 model on standardised observations and rewards."""

    actor_keys: tuple[str, ...]  # what the names of the actor's parameters begin with

    def __init__(self, env: Environment, settings: Any, setup: TrainingSetup) -> None:
        assert setup.steps
        self._env = env
        self._budget = setup.steps
        self._scales = Scales(env)
        self._encoded = EncodedEnv(env, self._scales)
        moments = self._scales.features.moments
        moments.update(torch.from_numpy(self._encoded.reset()))
        moments.variance += 0.1  # at the start some inputs are all alike
        self._standardised = Standardised(self._encoded, self._scales)
        self._seed = setup.seed
        with self._seeded():
            self._model = self._build(
                settings,
                env=self._standardised,
                gamma=env.gamma,
                learning_rate=lambda _: settings.learning_rate * self._fraction_left(),
                device=setup.device,
            )
            self._model.action_space.seed(np.random.randint(2**31))
        self._model.set_logger(Logger(None, []))

    @abstractmethod
    def _build(self, settings: Any, **common: Any) -> Any:
        """Create the model. `common` are the arguments that every algorithm takes."""

    @abstractmethod
    def _learn(self) -> None:
        """Step the environment and train, for one row of the curves."""

    @abstractmethod
    def _actor_layers(self) -> list[nn.Module]:
        """Return the modules that hold the actor's linear layers, in order."""

    def update(self) -> dict[str, float]:
        with self._seeded():
            self._learn()
        # Only now, so that the update saw the inputs that the policy acted on.
        self._scales.features.moments.update(torch.from_numpy(self._encoded.take_seen()))
        self._standardised.refresh()
        logged = self._model.logger.name_to_value
        row = {
            key.removeprefix("train/"): value
            for key, value in logged.items()
            if key.startswith("train/")
        }
        if not all(parameter.isfinite().all() for parameter in self._model.policy.parameters()):
            raise FloatingPointError(
                "The network is no longer finite. Lower learner.learning_rate."
            )
        return row | {"reward_scale": self._scales.reward_scale()}

    def policy_state(self) -> dict[str, Any]:
        modules = [module for part in self._actor_layers() for module in part.modules()]
        layers = [_on_cpu(module) for module in modules if isinstance(module, nn.Linear)]
        return {"features": self._scales.features.state_dict(), "layers": layers}

    def state_dict(self) -> dict[str, Any]:
        return {"model": self._model.get_parameters(), "scales": self._scales.state_dict()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._model.set_parameters(state["model"])
        self._scales.load_state_dict(state["scales"])
        self._standardised.refresh()

    def warm_start(self, state: Mapping[str, Any], same_reward: bool) -> None:
        """Take over the actor, and also the critic if it learnt the same reward."""
        networks = state["model"]["policy"]
        scales = state["scales"]
        if not same_reward:
            networks = _starting_with(self.actor_keys, networks)
            scales = _starting_with(("features.",), scales)
        self._model.policy.load_state_dict(dict(networks), strict=False)
        self._scales.load_state_dict(dict(scales), strict=False)
        self._standardised.refresh()

    def _fraction_left(self) -> float:
        return max(1 - self._env.env_steps / self._budget, 0.0)

    @contextmanager
    def _seeded(self) -> Iterator[None]:
        """Seed the global generators, which the library draws from, and restore them afterwards."""
        python_state = random.getstate()
        numpy_state = np.random.get_state()
        seed = int(np.random.SeedSequence([self._seed, self._env.env_steps]).generate_state(1)[0])
        try:
            with torch.random.fork_rng([]):
                random.seed(seed)
                np.random.seed(seed)
                torch.manual_seed(seed)
                yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


class OffPolicyTrainer(ModelTrainer):
    """Trains SAC or TD3.

    A checkpoint has no replay buffer, so a resumed run fills a new one before it learns.
    """

    actor_keys = ("actor.", "actor_target.")

    def _options(self, settings: OffPolicySettings) -> dict[str, Any]:
        """Return the arguments that SAC and TD3 share, and work out when and how often to train."""
        num_envs = self._env.num_envs
        self._learns_from = self._env.env_steps + settings.warmup
        self._gradient_steps = max(round(num_envs / settings.steps_per_update), 1)
        buffer_size = min(settings.buffer, self._budget + num_envs)
        return {
            "policy": "MlpPolicy",
            "policy_kwargs": {
                "net_arch": list(settings.hidden),
                "optimizer_kwargs": {"fused": True},
            },
            "buffer_size": max(buffer_size, num_envs * settings.n_steps),
            "batch_size": settings.minibatch,
            "learning_starts": settings.warmup,
            "train_freq": max(round(settings.steps_per_update / num_envs), 1),
            "tau": settings.tau,
            "n_steps": settings.n_steps,
        }

    def _learn(self) -> None:
        steps = self._env.env_steps
        count = min(STEPS_PER_ROW, self._budget - steps)
        if steps < self._learns_from:
            self._model.gradient_steps = 0
            count = min(count, self._learns_from - steps)
        else:
            self._model.gradient_steps = self._gradient_steps
        self._model.learn(count, log_interval=None, reset_num_timesteps=False)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        super().load_state_dict(state)
        self._model.learning_starts = max(self._model.learning_starts - self._env.env_steps, 0)

    def warm_start(self, state: Mapping[str, Any], same_reward: bool) -> None:
        super().warm_start(state, same_reward)
        self._model.learning_starts = 0  # so the policy fills the buffer, and not random actions


class SacTrainer(OffPolicyTrainer):
    def _build(self, settings: SacSettings, **common: Any) -> SAC:
        entropy = f"auto_{settings.initial_entropy}"
        return SAC(ent_coef=entropy, **self._options(settings), **common)

    def _actor_layers(self) -> list[nn.Module]:
        return [self._model.actor.latent_pi, self._model.actor.mu]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"log_entropy": self._model.log_ent_coef.detach()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        super().load_state_dict(state)
        self._model.log_ent_coef.data.copy_(state["log_entropy"])


class Td3Trainer(OffPolicyTrainer):
    def _build(self, settings: Td3Settings, **common: Any) -> TD3:
        zeros = np.zeros(len(self._env.actions.names))
        noise = NormalActionNoise(zeros, zeros + settings.exploration_std)
        return TD3(action_noise=noise, **self._options(settings), **common)

    def _actor_layers(self) -> list[nn.Module]:
        return [self._model.actor.mu]


class RecurrentTrainer(ModelTrainer):
    actor_keys = ("lstm_actor.", "mlp_extractor.policy_net.", "action_net.", "log_std")

    def _build(self, settings: RecurrentSettings, **common: Any) -> RecurrentPPO:
        model = RecurrentPPO(
            "MlpLstmPolicy",
            n_steps=settings.rollout,
            batch_size=settings.minibatch,
            n_epochs=settings.epochs,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip,
            ent_coef=settings.entropy,
            policy_kwargs={
                "net_arch": list(settings.hidden),
                "lstm_hidden_size": settings.lstm,
                "activation_fn": nn.ReLU,
                "log_std_init": math.log(settings.initial_std),
            },
            **common,
        )
        if not self._env.actions.tables:
            start = torch.tensor(settings.initial_action)
            model.policy.action_net.bias.data[: len(start)] = start  # type: ignore[operator]
        return model

    def _learn(self) -> None:
        self._model.learn(1, log_interval=None, reset_num_timesteps=False)  # one rollout

    def _actor_layers(self) -> list[nn.Module]:
        return [self._model.policy.mlp_extractor.policy_net, self._model.policy.action_net]

    def policy_state(self) -> dict[str, Any]:
        lstm = _on_cpu(self._model.policy.lstm_actor)
        # The policy runs it as an LSTMCell, whose parameters have no layer number.
        cell = {key.removesuffix("_l0"): value for key, value in lstm.items()}
        return super().policy_state() | {"lstm": cell}


def _starting_with(prefixes: tuple[str, ...], state: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in state.items() if key.startswith(prefixes)}


def _on_cpu(module: nn.Module) -> dict[str, torch.Tensor]:
    return {key: value.cpu() for key, value in module.state_dict().items()}
