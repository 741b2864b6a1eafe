"""Policies: from observations in SI units to actions in [-1, 1]."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from navsim.env.types import Actions, Quantity

CHOOSES = "table_sizes"  # the key that marks a ChoicePolicy's state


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
        self._sizes = [math.prod(quantity.shape) for quantity in observed.values()]
        self._encodings = [quantity.encoding for quantity in observed.values()]
        # Added to each variance. Inverse ranges are mostly small, and scaling them up to unit
        # variance would let their many columns drown the rest.
        floors: list[float] = []
        for size, encoding in zip(self._sizes, self._encodings, strict=True):
            floors += [1.0 if encoding == "inverse" else 1e-6] * (size + (encoding == "direction"))
        self.size = len(floors)
        self.register_buffer("floors", torch.tensor(floors))
        self.moments = RunningMoments(self.size)

    def encode(self, observation: Tensor) -> Tensor:
        parts = []
        for part, encoding in zip(
            observation.split_with_sizes(self._sizes, -1), self._encodings, strict=True
        ):
            if encoding == "inverse":
                parts.append(part.clamp(min=0.05).reciprocal())
            elif encoding == "direction":
                length = torch.linalg.vector_norm(part, dim=-1, keepdim=True)
                parts += [part / length.clamp(min=1e-6), length.log1p()]
            else:
                parts.append(part)
        return torch.cat(parts, -1)

    def standardiser(self) -> Callable[[Tensor], Tensor]:
        """For encoded observations, until the moments next change."""
        mean, scale = self.moments.mean, (self.moments.variance + self.floors).rsqrt()
        return lambda encoded: (encoded - mean).mul_(scale).clamp_(-8, 8)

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
        action: Tensor = self.actor(self.features(observation))
        return action.clamp(-1, 1)


class ChoicePolicy(NetworkPolicy):
    """The likeliest of PPO's choices."""

    rows: Tensor

    def _outputs_for(self, actions: Actions) -> int:
        self._sizes = [len(table) for table in actions.tables]
        self.register_buffer(CHOOSES, torch.tensor(self._sizes))
        rows = torch.block_diag(*map(torch.from_numpy, actions.tables))
        self.register_buffer("rows", rows, persistent=False)
        return sum(self._sizes)

    def forward(self, observation: Tensor) -> Tensor:
        parts = self.actor(self.features(observation)).split(self._sizes, -1)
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
