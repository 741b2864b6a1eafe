"""These learners' policies in plain torch, so that evaluation and export need no extra."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from navsim.agents.features import Features
from navsim.agents.ppo.networks import likeliest
from navsim.env.types import Actions, Quantity


class SquashedActor(nn.Module):
    """An actor whose output goes through tanh: SAC's mean action, or TD3's action."""

    def __init__(self, state: Mapping[str, Any], observed: Mapping[str, Quantity]) -> None:
        super().__init__()
        self.features = _features(state, observed)
        self.layers = _layers(state["layers"])

    def forward(self, observation: Tensor) -> Tensor:
        return torch.tanh(self.layers(self.features(observation)))


class LstmActor(nn.Module):
    """A recurrent actor, whose memory is the LSTM's hidden and cell states side by side."""

    rows: Tensor

    def __init__(
        self, state: Mapping[str, Any], observed: Mapping[str, Quantity], actions: Actions
    ) -> None:
        super().__init__()
        self.features = _features(state, observed)
        self.layers = _layers(state["layers"])
        hidden_size = state["lstm"]["weight_hh"].shape[1]
        self.lstm = nn.LSTMCell(self.features.size, hidden_size, device="meta")
        self.lstm.load_state_dict(state["lstm"], assign=True)
        self.memory_size = 2 * self.lstm.hidden_size
        self._sizes = [len(table) for table in actions.tables]
        self.register_buffer("rows", torch.block_diag(*map(torch.from_numpy, actions.tables)))

    def forward(self, observation: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        hidden, cell = self.lstm(self.features(observation), memory.chunk(2, -1))
        output = self.layers(hidden)
        action = likeliest(output, self._sizes, self.rows) if self._sizes else output.clamp(-1, 1)
        return action, torch.cat([hidden, cell], -1)


def _features(state: Mapping[str, Any], observed: Mapping[str, Quantity]) -> Features:
    features = Features(observed)
    features.load_state_dict(state["features"])
    return features


def _layers(states: Sequence[Mapping[str, Tensor]]) -> nn.Sequential:
    """Build a ReLU network from the saved states of its linear layers."""
    layers: list[nn.Module] = []
    for state in states:
        outputs, inputs = state["weight"].shape
        linear = nn.Linear(inputs, outputs, device="meta")  # which draws no random numbers
        linear.load_state_dict(state, assign=True)
        layers += [linear, nn.ReLU()]
    return nn.Sequential(*layers[:-1])
