"""Policies: from observations in SI units to actions in [-1, 1]."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from navsim.env.types import Actions, Array, Quantity

CHOOSES = "table_sizes"  # the key that marks a ChoicePolicy's state
LARGEST = 8  # standardised input

Policy = Callable[[Tensor], Tensor]
Rows = TypeVar("Rows", Tensor, Array)


class RunningMoments(nn.Module):
    """The mean and the variance of everything seen so far."""

    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("variance", torch.zeros(shape))
        self.register_buffer("count", torch.zeros(()))

    def update(self, batch: Tensor) -> None:
        self.count += len(batch)
        share, mean = len(batch) / self.count, batch.mean(0)
        variance, shift = (batch - mean).square().mean(0), mean - self.mean
        self.variance += share * (variance - self.variance + (1 - share) * shift.square())
        self.mean += share * shift


class Features(nn.Module):
    """Encodes each observed quantity as its description asks, and standardises the result."""

    floors: Tensor

    def __init__(self, observed: Mapping[str, Quantity]) -> None:
        super().__init__()
        sizes = [math.prod(quantity.shape) for quantity in observed.values()]
        encodings = [quantity.encoding for quantity in observed.values()]
        columns = (slice(*ends) for ends in pairwise(accumulate(sizes, initial=0)))
        self._encodings = list(zip(columns, encodings, strict=True))
        # Added to each variance. Inverse ranges are mostly small, and scaling them up to unit
        # variance would let their many columns drown the rest.
        floors: list[float] = []
        for size, encoding in zip(sizes, encodings, strict=True):
            floors += [1.0 if encoding == "inverse" else 1e-6] * (size + (encoding == "direction"))
        self.size = len(floors)
        self.register_buffer("floors", torch.tensor(floors))
        self.moments = RunningMoments(self.size)

    def encode(self, observation: Rows) -> Rows:
        xp: Any = torch if isinstance(observation, Tensor) else np
        parts = []
        for columns, encoding in self._encodings:
            part = observation[..., columns]
            if encoding == "inverse":
                parts.append(xp.reciprocal(part.clip(min=0.05)))
            elif encoding == "direction":
                length = xp.linalg.norm(part, axis=-1, keepdims=True)
                parts += [part / length.clip(min=1e-6), xp.log1p(length)]
            else:
                parts.append(part)
        encoded: Rows = xp.concatenate(parts, axis=-1)
        return encoded

    def standardiser(self) -> Callable[[Tensor], Tensor]:
        """For encoded observations, until the moments next change."""
        mean, scale = self.moments.mean, self.scale()
        return lambda encoded: (encoded - mean).mul_(scale).clamp_(-LARGEST, LARGEST)

    def scale(self) -> Tensor:
        return (self.moments.variance + self.floors).rsqrt()

    def forward(self, observation: Tensor) -> Tensor:
        return self.standardiser()(self.encode(observation))


def mlp(sizes: Sequence[int], last_gain: float, generator: torch.Generator) -> nn.Sequential:
    layers: list[nn.Module] = []
    gains = [math.sqrt(2)] * (len(sizes) - 2) + [last_gain]
    for (inputs, outputs), gain in zip(pairwise(sizes), gains, strict=True):
        with torch.random.fork_rng([]):  # the caller's own random stream stays as it is
            linear = nn.Linear(inputs, outputs)
        nn.init.orthogonal_(linear.weight, gain, generator)
        nn.init.zeros_(linear.bias)
        layers += [linear, nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


class NetworkPolicy(nn.Module):
    """The mean of PPO's Gaussian."""

    def __init__(
        self,
        observed: Mapping[str, Quantity],
        actions: Actions,
        hidden: Sequence[int],
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        self.features = Features(observed)
        self.actor = mlp([self.features.size, *hidden, self._outputs_for(actions)], 0.01, generator)

    def _outputs_for(self, actions: Actions) -> int:
        """Prepare for them, and say how many outputs the actor needs."""
        return len(actions.names)

    def forward(self, observation: Tensor) -> Tensor:
        return self.action_for(self.actor(self.features(observation)))

    def action_for(self, output: Tensor) -> Tensor:
        return output.clamp(-1, 1)


class ChoicePolicy(NetworkPolicy):
    """The likeliest of PPO's choices."""

    rows: Tensor

    def _outputs_for(self, actions: Actions) -> int:
        self._sizes = [len(table) for table in actions.tables]
        self.register_buffer(CHOOSES, torch.tensor(self._sizes))
        rows = torch.block_diag(*map(torch.from_numpy, actions.tables))
        self.register_buffer("rows", rows, persistent=False)
        return sum(self._sizes)

    def action_for(self, output: Tensor) -> Tensor:
        parts = output.split(self._sizes, -1)
        chosen = [nn.functional.one_hot(logits.argmax(-1), logits.shape[-1]) for logits in parts]
        return torch.cat(chosen, -1).float() @ self.rows


class TablePolicy(nn.Module):
    """The action listed for the nearest known observation."""

    observations: Tensor
    actions: Tensor

    def __init__(self, observations: Tensor, actions: Tensor) -> None:
        super().__init__()
        self.register_buffer("observations", observations)
        self.register_buffer("actions", actions)

    def forward(self, observation: Tensor) -> Tensor:
        apart = (observation[:, None] - self.observations).square().sum(-1)
        return self.actions[apart.argmin(1)]


def frozen(policy: Policy) -> Policy:
    """A copy in NumPy, whose calls cost far less than torch's between the steps of a simulator."""
    if not isinstance(policy, NetworkPolicy):
        return policy
    features = policy.features
    tensors = features.moments.mean, features.scale(), *policy.actor.parameters()
    mean, scale, *parameters = (tensor.numpy(force=True).T.copy() for tensor in tensors)
    *hidden, (last_weight, last_bias) = zip(parameters[::2], parameters[1::2], strict=True)

    def act(observation: Tensor) -> Tensor:
        values = ((features.encode(observation.numpy()) - mean) * scale).clip(-LARGEST, LARGEST)
        for weight, bias in hidden:
            values = np.maximum(values @ weight + bias, 0)
        return policy.action_for(torch.from_numpy(values @ last_weight + last_bias))

    return act


def hidden_sizes(state: Mapping[str, Tensor]) -> list[int]:
    return [len(value) for key, value in state.items() if key.endswith(".bias")][:-1]


def restore_policy(
    state: Mapping[str, Tensor], observed: Mapping[str, Quantity], actions: Actions
) -> nn.Module:
    """Any kind of policy, from its state dict."""
    if "observations" in state:
        return TablePolicy(**state)
    kind = ChoicePolicy if CHOOSES in state else NetworkPolicy
    policy = kind(observed, actions, hidden_sizes(state), torch.Generator())
    policy.load_state_dict(state)
    return policy.requires_grad_(False)
