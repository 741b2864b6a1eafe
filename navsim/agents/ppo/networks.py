"""PPO's networks, and the policy that its actor stands for."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from navsim.agents.features import LARGEST, Features
from navsim.agents.policy import TorchPolicy
from navsim.env.types import Actions, Array, Quantity

DISCRETE = "table_sizes"  # the key that marks a DiscreteActor's state


def mlp(sizes: Sequence[int], last_gain: float, generator: torch.Generator) -> nn.Sequential:
    """Build a ReLU network with orthogonal weights. `sizes` includes its inputs and outputs."""
    layers: list[nn.Module] = []
    gains = [math.sqrt(2)] * (len(sizes) - 2) + [last_gain]
    for (inputs, outputs), gain in zip(pairwise(sizes), gains, strict=True):
        with torch.random.fork_rng([]):  # the caller's own random stream stays as it is
            linear = nn.Linear(inputs, outputs)
        nn.init.orthogonal_(linear.weight, gain, generator)
        nn.init.zeros_(linear.bias)
        layers += [linear, nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


class Actor(nn.Module):
    """The policy network for continuous actions. Its output is the mean of PPO's Gaussian."""

    def __init__(
        self,
        observed: Mapping[str, Quantity],
        actions: Actions,
        hidden: Sequence[int],
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        self.features = Features(observed)
        sizes = [self.features.size, *hidden, self._outputs_for(actions)]
        self.actor = mlp(sizes, last_gain=0.01, generator=generator)

    def _outputs_for(self, actions: Actions) -> int:
        """Prepare for these actions, and return how many outputs the network needs."""
        return len(actions.names)

    def forward(self, observation: Tensor) -> Tensor:
        return self.action_for(self.actor(self.features(observation)))

    def action_for(self, output: Tensor) -> Tensor:
        """Return the action that the network's output stands for, without exploration noise."""
        return output.clamp(-1, 1)


class DiscreteActor(Actor):
    """The policy network for discrete actions. It outputs logits, and acts on the likeliest."""

    rows: Tensor

    def _outputs_for(self, actions: Actions) -> int:
        self._sizes = [len(table) for table in actions.tables]
        self.register_buffer(DISCRETE, torch.tensor(self._sizes))
        rows = torch.block_diag(*map(torch.from_numpy, actions.tables))
        self.register_buffer("rows", rows, persistent=False)
        return sum(self._sizes)

    def action_for(self, output: Tensor) -> Tensor:
        return likeliest(output, self._sizes, self.rows)


def likeliest(logits: Tensor, sizes: list[int], rows: Tensor) -> Tensor:
    """Return the action of one choice from each table. `rows` has the tables along its diagonal."""
    parts = logits.split(sizes, -1)
    chosen = [nn.functional.one_hot(part.argmax(-1), part.shape[-1]) for part in parts]
    return torch.cat(chosen, -1).float() @ rows


class ActorPolicy(TorchPolicy):
    """Acts in NumPy, whose calls cost far less than torch's between the steps of a simulator."""

    def __init__(self, actor: Actor) -> None:
        super().__init__(actor)
        self._actor = actor
        features = actor.features
        self._mean = _transposed_copy(features.moments.mean)
        self._scale = _transposed_copy(features.scale())
        layers = [
            (_transposed_copy(layer.weight), _transposed_copy(layer.bias))
            for layer in actor.actor
            if isinstance(layer, nn.Linear)
        ]
        self._hidden = layers[:-1]
        self._last = layers[-1]

    def act(self, observation: Array) -> Array:
        values = (self._actor.features.encode(observation) - self._mean) * self._scale
        values = values.clip(-LARGEST, LARGEST)
        for weight, bias in self._hidden:
            values = np.maximum(values @ weight + bias, 0)
        weight, bias = self._last
        return self._actor.action_for(torch.from_numpy(values @ weight + bias)).numpy()


def _transposed_copy(tensor: Tensor) -> Array:
    return tensor.numpy(force=True).T.copy()


def hidden_sizes(state: Mapping[str, Tensor]) -> list[int]:
    """Return the widths of the hidden layers in an actor's saved state."""
    return [len(value) for key, value in state.items() if key.endswith(".bias")][:-1]
