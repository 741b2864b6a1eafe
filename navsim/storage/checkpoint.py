"""checkpoint.pt: a policy, what it observes and commands, and the learner's state."""

import io
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Any, Self, TypedDict

import torch

from navsim.agents.learner import LEARNERS
from navsim.agents.policy import Policy
from navsim.common.errors import ConfigError
from navsim.common.files import FORMAT, check_format, write_bytes
from navsim.env.types import Actions, Quantity
from navsim.storage.migrations import migrated_checkpoint


class Validated(TypedDict, total=False):
    """How a policy did in validation."""

    steps: int
    success_rate: float
    episodes: int
    sim: str
    # Only an audit's search records these:
    outcomes: dict[str, float]
    sustained: Any  # the fields of a SustainedReward, or None


@dataclass(frozen=True)
class Checkpoint:
    """A policy, and all that its training needs to resume.

    Attributes:
        learner_name: The learner that can load the policy.
        policy_state: The policy's weights, in that learner's own form.
        observed: The quantities that the policy observes, in order.
        actions: What the parts of its action command.
        dt: The seconds of a control step.
        steps: The steps of training so far.
        learner: The trainer's state, in its own form.
        seconds: The time spent training so far.
        stages: The stage that each curriculum has reached.
        adaptation: Under `require`, the state of the costs, as `Adaptation` saves it.
        validation: In best.pt, why this policy was kept.
    """

    learner_name: str
    policy_state: dict[str, Any]
    observed: dict[str, Quantity]
    actions: Actions
    dt: float
    steps: int
    learner: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0
    stages: dict[str, int] = field(default_factory=dict)
    adaptation: dict[str, Any] = field(default_factory=dict)
    validation: Validated = field(default_factory=Validated)

    def policy(self) -> Policy:
        """Build the policy from its weights. Its learner must be registered."""
        if self.learner_name not in LEARNERS:
            raise ConfigError(
                f"This policy needs its learner, '{self.learner_name}', which is not loaded. "
                "Name that file, as in plugins=[FILE.py]; in Python, import it first."
            )
        learner_class = LEARNERS[self.learner_name]
        return learner_class.load_policy(self.policy_state, self.observed, self.actions)

    def save(self, path: Path) -> None:
        write_bytes(path, self._serialised())

    def reloaded(self) -> Self:
        """Return the checkpoint as it would come back from its file.

        Refuse a state that would not.
        """
        try:
            return self._from_dict(_unpickled(io.BytesIO(self._serialised())))
        except Exception:  # pickle and torch raise many kinds
            raise ConfigError(
                f"The state of the learner '{self.learner_name}' cannot be saved safely. Its "
                "state_dict and policy_state may hold tensors and plain Python values, and no "
                "NumPy values."
            ) from None

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a checkpoint of any version."""
        if not path.is_file():
            raise ConfigError(f"{path} does not exist. Give the folder of a trained run.")
        try:
            data = _unpickled(path)
        except PermissionError:
            raise ConfigError(f"{path} cannot be read. Check its permissions.") from None
        except Exception:  # torch raises half a dozen kinds, depending on where the file ends
            raise ConfigError(
                f"{path} is cut off or damaged. Restore it, or delete it and train again."
            ) from None
        return cls._from_dict(migrated_checkpoint(check_format(data, path)))

    @classmethod
    def _from_dict(cls, data: dict[str, Any]) -> Self:
        data = {name: value for name, value in data.items() if name in cls.__dataclass_fields__}
        data["observed"] = {name: Quantity(**fields) for name, fields in data["observed"].items()}
        data["actions"] = Actions(**data["actions"])
        return cls(**data)

    def _serialised(self) -> bytes:
        # Not asdict(self): a copy of a parameter holds the whole vector that it is a view of.
        observed = {name: asdict(quantity) for name, quantity in self.observed.items()}
        plain = {"observed": observed, "actions": asdict(self.actions)}
        buffer = io.BytesIO()
        torch.save({"format": FORMAT, **vars(self), **plain}, buffer)
        return buffer.getvalue()


def _unpickled(file: Path | IO[bytes]) -> Any:
    return torch.load(file, map_location="cpu", weights_only=True)
