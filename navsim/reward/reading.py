"""Finds what some code reads of a step, and whether it writes to it, by running it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from navsim.common.errors import ConfigError
from navsim.common.log import muted
from navsim.reward.transition import Transition

Reader = Callable[[Transition], Any]  # a term, a rule, a metric or a derived quantity


@dataclass(frozen=True)
class Reads:
    """What some code read of a step."""

    before: dict[str, Tensor]
    after: dict[str, Tensor]
    labels: set[str]  # of the other tensors that it read

    @classmethod
    def of(cls, reader: Reader, t: Transition, labels: Mapping[int, str] | None = None) -> Self:
        """Run the code on that step. `labels` names further tensors to watch, by their `id`."""
        before = _WatchedState(t.before)
        after = _WatchedState(t.after)
        tensors = _WatchedTensors(labels or {})
        with tensors if labels else nullcontext():  # watching them slows every operation
            reader(replace(t, before=before, after=after))
        return cls(before.read, after.read, tensors.read)

    @property
    def quantities(self) -> set[str]:
        return self.before.keys() | self.after.keys()


def reads_of(reader: Reader, t: Transition) -> set[str]:
    """Return what the code reads, among the quantities, `action` and `previous_action`."""
    actions = {id(t.action): "action", id(t.previous_action): "previous_action"}
    with muted():
        reads = Reads.of(reader, t, actions)
    return reads.quantities | reads.labels


def reads_beyond_state(reader: Reader, t: Transition) -> list[str]:
    """Return what the code reads of a step besides the state after it and the action."""
    # Copies, since two of them may be one tensor.
    flags: dict[str, Any] = {
        name: getattr(t, name).clone()
        for name in ("previous_action", "success", "failure", "terminated", "truncated")
    }
    outcome = {name: flag.clone() for name, flag in t.outcome.items()}
    events = {name: flag.clone() for name, flag in t.events.items()}
    labels = {id(flag): name for part in (flags, outcome, events) for name, flag in part.items()}
    with muted():
        reads = Reads.of(reader, replace(t, outcome=outcome, events=events, **flags), labels)
    return sorted([*(f"before.{name}" for name in reads.before), *reads.labels])


class _WatchedState(Mapping[str, Tensor]):
    """A state that notes which of its quantities are read."""

    def __init__(self, state: Mapping[str, Tensor]) -> None:
        self._state = state
        self.read: dict[str, Tensor] = {}

    def __getitem__(self, name: str) -> Tensor:
        return self.read.setdefault(name, self._state[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._state)

    def __len__(self) -> int:
        return len(self._state)


class _WatchedTensors(TorchFunctionMode):
    """Notes which of some tensors have their values read. Their shapes do not count."""

    def __init__(self, labels: Mapping[int, str]) -> None:
        super().__init__()
        self._labels = labels
        self.read = set[str]()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if _reads_values(getattr(func, "__name__", ""), result):
            for argument in [*args, *(kwargs or {}).values()]:
                items = argument if isinstance(argument, list | tuple) else [argument]
                self.read |= {self._labels[id(item)] for item in items if id(item) in self._labels}
        return result


def _reads_values(function: str, result: Any) -> bool:
    """Return whether a torch function looked at its arguments' values, and not only their form."""
    is_attribute = function == "__get__" and not isinstance(result, Tensor)
    is_of_shape = function in ("__len__", "size", "dim") or function.endswith("_like")
    return not (is_attribute or is_of_shape or function.startswith("new_"))


@torch.inference_mode(False)  # in inference mode, torch counts no writes
def check_pure(what: str, compute: Reader, t: Transition) -> None:
    """Refuse code that changes a tensor of `t` in place. The error calls that code `what`."""
    watched: dict[str, Tensor] = {}

    def watch(label: str, value: Any) -> Any:
        if isinstance(value, Tensor):
            watched[label] = value.clone()
            return watched[label]
        if hasattr(value, "items"):
            return {key: watch(f"{label}['{key}']", inner) for key, inner in value.items()}
        return value

    copies = {field.name: watch(f"t.{field.name}", getattr(t, field.name)) for field in fields(t)}
    compute(replace(t, **copies))
    for label, copy in watched.items():
        if copy._version:  # torch counts the writes, even those that leave the values as they are
            raise ConfigError(
                f"{what} changes {label} in place. Make a new tensor: d = d - 1, not d -= 1."
            )
