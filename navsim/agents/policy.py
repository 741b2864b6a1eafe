"""The Policy interface: what evaluation, replays, the audit and export all take."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

import torch
from torch import nn

from navsim.common.errors import ConfigError
from navsim.env.state import side_by_side
from navsim.env.types import Array, Behaviour, State


class Policy(ABC):
    """Acts in a batch of environments, without exploration noise."""

    # A privileged policy gets the true state, by name, in place of the observation.
    privileged: ClassVar[bool] = False

    def reset(self, envs: Array, seeds: Array) -> None:  # noqa: B027
        """These environments began episodes from these seeds. The first call names them all."""

    @abstractmethod
    def act(self, observation: Any) -> Array:
        """From an array of shape (environments, size) in SI units, to actions in [-1, 1]."""

    def to_module(self) -> nn.Module:
        """The same function in torch, for export."""
        raise ConfigError(f"{type(self).__name__} cannot be exported. Give it a to_module method.")


class TorchPolicy(Policy):
    """A policy with no memory, from a module that maps observations to actions."""

    def __init__(self, module: nn.Module) -> None:
        self.module = module.eval().requires_grad_(False)

    def act(self, observation: Array) -> Array:
        action: Array = self.module(torch.from_numpy(observation)).numpy()
        return action

    def to_module(self) -> nn.Module:
        return self.module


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

    def __init__(self, policy: Policy, observed: Iterable[str]) -> None:
        self._policy, self._observed = policy, list(observed)

    def reset(self, envs: Array, seeds: Array) -> None:
        self._policy.reset(envs, seeds)

    def act(self, observation: State) -> Array:
        if self._policy.privileged:
            return self._policy.act(observation)
        return self._policy.act(side_by_side(observation, self._observed).nan_to_num().numpy())
