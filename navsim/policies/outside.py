"""Python functions and ONNX files as policies."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from navsim.agents.policy import Policy
from navsim.common.errors import ConfigError
from navsim.common.files import read_json
from navsim.common.log import warn
from navsim.env.task import Task
from navsim.env.types import Actions, Array, Quantity

DESCRIPTION_KEY = "navsim"  # in an ONNX file's metadata


class OutsidePolicy(Policy):
    """Someone else's model, which may take another observation than it would be given."""

    def prepare(self, task: Task, observed: Mapping[str, Quantity]) -> None:
        self.actions = task.actions()
        self.observed = observed

    def check_size(self, size: int) -> None:
        """Refuse a model whose input is not the size of the observation."""
        sizes = {name: math.prod(quantity.shape) for name, quantity in self.observed.items()}
        if size != sum(sizes.values()):
            listed = ", ".join(f"{name} ({count})" for name, count in sizes.items())
            raise ConfigError(
                f"It takes {size} values, and would be given {sum(sizes.values())}: {listed}. "
                "Give the robot, task.observations and task.history that it was trained with."
            )


class FunctionPolicy(Policy):
    """A function from a batch of observations to a batch of actions."""

    def __init__(self, function: Callable[[Array], Any]) -> None:
        self._function = function

    def act(self, observation: Array) -> Array:
        return np.asarray(self._function(observation))


@dataclass
class OnnxPolicy(OutsidePolicy):
    """An ONNX model, whose first input is the observation and whose first output is the action.

    Further inputs are its memory, which starts as zeros and comes back as its last outputs.
    One that navsim exported describes itself: it reads the inputs named there and gives commands.
    """

    path: Path
    key: str  # under `policies`
    outputs: Literal["actions", "commands"] | None = None  # in [-1, 1], or in the task's units

    def __post_init__(self) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                self.path, options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # its kinds share no base
            raise ConfigError(f"It is not an ONNX model that runs here ({error}).") from None
        self._zeros = {node.name: _zeros_for(node) for node in self._session.get_inputs()}
        self._memories: dict[int, list[Array]] = {}
        self._described = self._description()
        ages = [column.get("steps_ago", 0) for column in self._described.get("inputs", [])]
        self.history_length = 1 + max(ages, default=0)

    def inputs(self, task: Task) -> Sequence[str]:
        return [
            column["name"]
            for column in self._described.get("inputs", [])
            if "steps_ago" not in column
        ]

    def prepare(self, task: Task, observed: Mapping[str, Quantity]) -> None:
        super().prepare(task, observed)
        first, *memory = self._zeros.values()
        if isinstance(self._session.get_inputs()[0].shape[-1], int):
            self.check_size(first.size)
        if len(memory) >= len(self._session.get_outputs()):
            raise ConfigError(
                f"It takes {', '.join(self._zeros)}. Export it with one input, the observation, "
                "and any memory as further inputs and as its last outputs."
            )
        actions = self.actions
        is_unambiguous = actions.choices or np.allclose(
            [actions.least, actions.limits], [[-1], [1]]
        )
        if self._described:
            self._check_description(task, actions)
            self.outputs = self.outputs or "commands"
        elif task.is_external and not (is_unambiguous or self.outputs):
            raise ConfigError(
                f"Its outputs may be in the environment's units, or in [-1, 1]. Add "
                f"policies.{self.key}.outputs=commands for the first, or =actions."
            )

    def reset(self, envs: Array, seeds: Array) -> None:
        _, *empty_memory = self._zeros.values()
        for env in envs.tolist():
            self._memories[env] = list(empty_memory)

    def act(self, observation: Array) -> Array:
        """Act one row at a time, since many files fix their batch at one."""
        first = next(iter(self._zeros.values()))
        rows = []
        for env, row in enumerate(observation.astype(first.dtype)):
            inputs = [row.reshape(*first.shape[:-1], -1), *self._memories[env]]
            outputs = self._session.run(None, dict(zip(self._zeros, inputs, strict=True)))
            num_memories = len(inputs) - 1
            self._memories[env] = outputs[len(outputs) - num_memories :]
            rows.append(outputs[0].ravel())
        output = np.array(rows)
        return self.actions.action_for(output) if self.outputs == "commands" else output

    def _description(self) -> dict[str, Any]:
        """Return navsim's description of the model, from its metadata or a JSON file beside it."""
        inside = self._session.get_modelmeta().custom_metadata_map.get(DESCRIPTION_KEY)
        if inside:
            return dict(json.loads(inside))
        beside = self.path.with_suffix(".json")
        if beside.is_file() and b'"first_column"' in beside.read_bytes():
            return read_json(beside, "inputs", "outputs", "dt")
        if self._session.get_outputs()[0].name == "command" and not self.outputs:
            raise ConfigError(
                "Its output is a command, and nothing says what its inputs are. Export it again, "
                f"or copy its policy.json to {beside.name}."
            )
        return {}

    def _check_description(self, task: Task, actions: Actions) -> None:
        """Refuse a model that gives other commands. Warn if its inputs or its rate have changed."""
        described = self._described
        names = tuple(output["name"] for output in described["outputs"])
        if names != actions.names:
            raise ConfigError(
                f"It commands {', '.join(names)}. Give the robot that it was made for."
            )
        for column in described["inputs"]:
            now = self.observed[column["name"]].doc
            if now != column["doc"] and "steps_ago" not in column:
                warn(
                    f'Its input {column["name"]} was "{column["doc"]}" in training, '
                    f'and is now "{now}".'
                )
        if described["dt"] != task.dt:
            warn(f"It was trained to act every {described['dt']:g} s, and not every {task.dt:g}.")


def _zeros_for(node: Any) -> Array:
    """Return zeros for an input of the model, with a size of 1 on each free axis."""
    shape = [size if isinstance(size, int) else 1 for size in node.shape]
    dtypes = {"tensor(double)": np.float64, "tensor(float16)": np.float16}
    return np.zeros(shape, dtypes.get(node.type, np.float32))
