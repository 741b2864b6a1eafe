"""The Policy interface: what evaluation, replays, the audit and export all take."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn

from navsim.common.errors import ConfigError
from navsim.common.registry import C, Registry
from navsim.common.settings import Settings
from navsim.env.history import History, history_length, newest
from navsim.env.state import side_by_side
from navsim.env.task import Task
from navsim.env.types import Array, Behaviour, Quantity, State


class Policy(Settings, ABC):
    """Acts in a batch of environments, without exploration noise."""

    # A privileged policy gets the true state, by name, in place of the observation.
    privileged: ClassVar[bool] = False
    # A stochastic one draws from the seeds that `reset` gives it, so no two episodes are alike.
    is_stochastic: ClassVar[bool] = False

    history_length: int = 1  # the steps of its `inputs` that it reads, as in task.history

    def inputs(self, task: Task) -> Sequence[str]:
        """Return the quantities that it reads under `compare`. With none, it gets the config's."""
        return ()

    def prepare(self, task: Task, observed: Mapping[str, Quantity]) -> None:
        """Get ready for the task, before `compare` plays any episode.

        Raise a ConfigError if the task or the observed quantities do not suit this policy.
        """

    def reset(self, envs: Array, seeds: Array) -> None:
        """Begin episodes in these environments, from these seeds. The first call names them all."""

    def skip_until_reset(self, envs: Array) -> None:
        """Note that these environments have no episode left, so any action will do for them."""

    @abstractmethod
    def act(self, observation: Any) -> Array:
        """Return actions in [-1, 1], for observations of shape (environments, size) in SI units."""

    def to_module(self) -> nn.Module:
        """Return the same function in torch, for export."""
        raise ConfigError(f"{type(self).__name__} cannot be exported. Give it a to_module method.")


class TorchPolicy(Policy):
    """A policy with no memory, from a module that maps observations to actions.

    Args:
        module: Takes observations of shape (environments, size), and returns actions in [-1, 1].
    """

    def __init__(self, module: nn.Module) -> None:
        self.module = module.eval().requires_grad_(False)

    def act(self, observation: Array) -> Array:
        action: Array = self.module(torch.from_numpy(observation)).numpy()
        return action

    def to_module(self) -> nn.Module:
        return self.module


class RecurrentPolicy(Policy):
    """A policy with a memory, which is zeros when an episode begins.

    Args:
        module: Maps an observation and a memory to an action and the next memory.
        memory_size: The number of values in one environment's memory.
    """

    def __init__(self, module: nn.Module, memory_size: int) -> None:
        self.module = module.eval().requires_grad_(False)
        self.memory_size = memory_size
        self._memory = torch.zeros(0, memory_size)

    def reset(self, envs: Array, seeds: Array) -> None:
        self._memory[envs[envs < len(self._memory)]] = 0

    def act(self, observation: Array) -> Array:
        if len(observation) != len(self._memory):
            self._memory = torch.zeros(len(observation), self.memory_size)
        action, self._memory = self.module(torch.from_numpy(observation), self._memory)
        return np.asarray(action)

    def to_module(self) -> nn.Module:
        return self.module


class WithHistory(Policy):
    """Gives a policy its history, where the environment gives one step's observation."""

    def __init__(self, policy: Policy, length: int) -> None:
        self._policy = policy
        self._history = History(length)
        self._steps = np.zeros(0, int)

    def reset(self, envs: Array, seeds: Array) -> None:
        self._steps[envs[envs < len(self._steps)]] = 0
        self._policy.reset(envs, seeds)

    def act(self, observation: Array) -> Array:
        if len(observation) != len(self._steps):
            self._steps = np.zeros(len(observation), int)
        stacked = self._history.stacked(observation, self._steps)
        self._steps += 1
        return self._policy.act(stacked)


class ScriptedPolicy(Policy):
    """One of a task's behaviours. All of its episodes must start together."""

    privileged = True

    def __init__(self, behaviour: Behaviour) -> None:
        self._behaviour = behaviour

    def reset(self, envs: Array, seeds: Array) -> None:
        self._control = self._behaviour.start(seeds.tolist())

    def act(self, observation: State) -> Array:
        return self._control(observation)


class OnTrueState(Policy):
    """Feeds a policy the quantities that it was trained on, whatever the environment observes."""

    privileged = True

    def __init__(self, policy: Policy, observed: Mapping[str, Quantity]) -> None:
        length = history_length(observed)
        self._observed = list(newest(observed))
        self._policy = WithHistory(policy, length) if length > 1 else policy

    def reset(self, envs: Array, seeds: Array) -> None:
        self._policy.reset(envs, seeds)

    def skip_until_reset(self, envs: Array) -> None:
        self._policy.skip_until_reset(envs)

    def act(self, observation: State) -> Array:
        if self._policy.privileged:
            return self._policy.act(observation)
        return self._policy.act(side_by_side(observation, self._observed).nan_to_num().numpy())


POLICIES: Registry[Policy] = Registry("policy", Policy)


def register_policy(name: str) -> Callable[[C], C]:
    """Return a class decorator after which `navsim compare` knows the policy by `name`.

    Args:
        name: Up to 48 letters, digits and underscores.

    Returns:
        A decorator for a subclass of `Policy`, whose dataclass fields are the keys under
        `policies.NAME`.
    """
    return POLICIES.register(name)
