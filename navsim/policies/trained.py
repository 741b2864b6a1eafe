"""A trained policy away from its run, in Python."""

import math
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from navsim.agents.policy import RecurrentPolicy, WithHistory
from navsim.common.files import user_path
from navsim.env.history import history_length, newest
from navsim.env.types import Array
from navsim.storage.checkpoint import Checkpoint
from navsim.storage.folder import RunFolder
from navsim.storage.warnings import warn_of

Observation = ArrayLike | Mapping[str, ArrayLike]


class TrainedPolicy:
    """A run's policy, to call from Python.

    It takes an environment's observation or a dict of the quantities in it, singly or as a batch.
    Given dicts, it keeps the history itself, if it was trained with one.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._policy = checkpoint.policy()
        self._with_history = WithHistory(self._policy, history_length(checkpoint.observed))
        self.description = describe_policy(checkpoint)
        self._batch = 0

    def reset(self, envs: ArrayLike | None = None) -> None:
        """Clear the policy's memory for these rows of the batch, or by default for all."""
        rows = np.arange(self._batch) if envs is None else np.asarray(envs)
        self._with_history.reset(rows, np.zeros_like(rows))

    def __call__(self, values: Observation) -> Array:
        """Return a robot's command in SI units, or the action of someone else's environment."""
        actions = self._checkpoint.actions
        command = actions.commands(self._action(values)).clip(*actions.single_precision_range)
        command = command.astype(int if actions.levels else np.float32)
        if actions.shape is not None:
            command = command.reshape((*command.shape[:-1], *actions.shape))
        return command[()]  # a scalar, where it has no axis

    def act(self, values: Observation) -> Array:
        """Return the action for `make_env`: in [-1, 1], or the index of a choice."""
        action = self._action(values)
        choices = self._checkpoint.actions.choices
        if not choices:
            return action
        distances = np.square(action[..., None, :] - np.array(choices)).sum(-1)
        return np.asarray(distances.argmin(-1))

    def _action(self, values: Observation) -> Array:
        """Return the action in [-1, 1], with the observation's batch axes."""
        policy = self._policy
        size = self.description["size"]
        if isinstance(values, Mapping):
            policy = self._with_history
            values = self._join(values)
            size //= history_length(self._checkpoint.observed)
        batch = np.array(values, np.float32)
        if batch.shape[-1:] != (size,):
            raise ValueError(f"The policy takes {size} values, not shape {tuple(batch.shape)}.")
        rows = batch.reshape(-1, size)
        if len(rows) != self._batch:
            self._batch = len(rows)
            self.reset()
        with torch.no_grad():
            action = np.asarray(policy.act(rows)).clip(-1, 1)
        return action.reshape(*batch.shape[:-1], -1)

    def _join(self, values: Mapping[str, ArrayLike]) -> Array:
        """Flatten the quantities that the policy reads into one observation."""
        parts = []
        sensed = newest(self._checkpoint.observed)
        for name, quantity in sensed.items():
            if name not in values:
                raise ValueError(f"The policy reads {list(sensed)}; add '{name}'.")
            value = np.asarray(values[name])
            batch_shape = value.shape[: value.ndim - len(quantity.shape)]
            parts.append(value.reshape(*batch_shape, -1))
        return np.concatenate(parts, axis=-1)


def load_policy(run: str | PathLike[str]) -> TrainedPolicy:
    """Load a trained policy, without loading any plugin.

    Args:
        run: A run's folder, or its checkpoint.

    Returns:
        The policy. Calling it gives commands in SI units, and `act` gives actions for `make_env`.
    """
    path = user_path(run)
    policy = TrainedPolicy(Checkpoint.load(path if path.is_file() else path / "checkpoint.pt"))
    warn_of(RunFolder(path.parent if path.is_file() else path))
    return policy


def describe_policy(checkpoint: Checkpoint) -> dict[str, Any]:
    """Return the layout and the units of a policy's inputs and outputs, as in policy.json."""
    inputs = []
    column = 0
    for name, quantity in checkpoint.observed.items():
        entry = {"name": name, "first_column": column, "shape": list(quantity.shape)}
        if quantity.steps_ago:
            entry["steps_ago"] = quantity.steps_ago
        entry |= {"unit": quantity.unit, "frame": quantity.frame, "doc": quantity.doc}
        inputs.append(entry)
        column += math.prod(quantity.shape)

    actions = checkpoint.actions
    parts = zip(actions.names, actions.units, actions.limits, actions.least, strict=True)
    outputs = [
        {"name": name, "unit": unit, "limit": limit, "low": low} for name, unit, limit, low in parts
    ]
    description: dict[str, Any] = {"dt": checkpoint.dt, "size": column}
    policy = checkpoint.policy()
    if isinstance(policy, RecurrentPolicy):
        description["memory"] = policy.memory_size
    return description | {"inputs": inputs, "outputs": outputs}
