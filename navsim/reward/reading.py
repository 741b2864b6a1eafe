"""Finds what some code reads of a step, by running it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from torch import Tensor
from torch.overrides import TorchFunctionMode

from navsim.common.log import muted
from navsim.reward.absence import WatchedState, inputs_of
from navsim.reward.transition import Transition


def reads_of(compute: Callable[[Transition], Any], t: Transition) -> set[str]:
    """Return what it reads, among the quantities, `action` and `previous_action`."""
    actions = {id(t.action): "action", id(t.previous_action): "previous_action"}
    watch = Watching(actions)
    with muted(), watch:
        quantities = inputs_of(compute, t)
    return quantities | watch.read


def reads_beyond_state(compute: Callable[[Transition], Any], t: Transition) -> list[str]:
    """Return what it reads of a step besides the state after it and the action."""
    flags = {
        "previous_action": t.previous_action.clone(),
        "success": t.success.clone(),
        "failure": t.failure.clone(),
        "terminated": t.terminated.clone(),
        "truncated": t.truncated.clone(),
    }
    outcome = {name: flag.clone() for name, flag in t.outcome.items()}
    events = {name: flag.clone() for name, flag in t.events.items()}
    before = WatchedState(t.before)
    watch = Watching({id(v): name for part in (flags, outcome, events) for name, v in part.items()})
    changes: dict[str, Any] = {"before": before, "outcome": outcome, "events": events, **flags}
    with muted(), watch:
        compute(replace(t, **changes))
    return sorted([*(f"before.{name}" for name in before.read), *watch.read])


class Watching(TorchFunctionMode):
    """Notes which of some tensors have their values read. Their shapes do not count."""

    def __init__(self, labels: Mapping[int, str]) -> None:
        super().__init__()
        self._labels = labels
        self.read = set[str]()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        name = getattr(func, "__name__", "")
        is_attribute = name == "__get__" and not isinstance(result, Tensor)
        is_of_shape = name in ("__len__", "size", "dim") or name.endswith("_like")
        if not (is_attribute or is_of_shape or name.startswith("new_")):
            given = [*args, *(kwargs or {}).values()]
            given += [item for each in given if isinstance(each, list | tuple) for item in each]
            self.read |= {self._labels[id(each)] for each in given if id(each) in self._labels}
        return result
