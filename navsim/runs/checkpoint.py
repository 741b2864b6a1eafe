"""checkpoint.pt: a policy, what it reads and commands, and the learner's state."""

import io
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from torch import nn

from navsim.agents.ppo.networks import restore_policy
from navsim.common.errors import ConfigError
from navsim.common.files import FORMAT, check_format, write_bytes
from navsim.env.types import Actions, Quantity


@dataclass(frozen=True)
class Checkpoint:
    policy_state: dict[str, torch.Tensor]
    observed: dict[str, Quantity]
    actions: Actions
    dt: float
    learner: dict[str, Any]
    seconds: float  # spent training so far
    stages: dict[str, int] = field(default_factory=dict)  # of each curriculum
    validation: dict[str, Any] = field(default_factory=dict)  # in best.pt, how it did there

    @property
    def steps(self) -> int:
        return int(self.learner["steps"])

    def policy(self) -> nn.Module:
        state = {key: value.cpu() for key, value in self.policy_state.items()}
        return restore_policy(state, self.observed, self.actions)

    def save(self, path: Path) -> None:
        # Not asdict(self): a copy of a parameter holds the whole vector that it is a view of.
        observed = {name: asdict(quantity) for name, quantity in self.observed.items()}
        plain, buffer = {"observed": observed, "actions": asdict(self.actions)}, io.BytesIO()
        torch.save({"format": FORMAT, **vars(self), **plain}, buffer)
        write_bytes(path, buffer.getvalue())

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.is_file():
            raise ConfigError(f"{path} does not exist. Give the folder of a trained run.")
        try:
            data = torch.load(path, map_location="cpu", weights_only=True)
        except Exception:  # torch raises half a dozen kinds, depending on where the file ends
            raise ConfigError(
                f"{path} is cut off or damaged. Restore it, or delete it and train again."
            ) from None
        check_format(data, path)
        observed = {name: Quantity(**fields) for name, fields in data["observed"].items()}
        actions = Actions(**data["actions"])
        rest = data["dt"], data["learner"], data["seconds"], data.get("stages", {})
        return cls(data["policy_state"], observed, actions, *rest, data.get("validation", {}))
