"""Values that an environment did not give. They are NaN, in `Transition.may_be_absent`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import torch
from torch import Tensor

from navsim.reward.transition import Transition

Compute = Callable[[Transition], Tensor]


def filled(t: Transition, value: float) -> Transition:
    """Return a copy with `value` in place of all that is absent."""
    if not t.may_be_absent:
        return t
    before, after = (
        {
            n: v.masked_fill(v.isnan(), value) if n in t.may_be_absent else v
            for n, v in state.items()
        }
        for state in (t.before, t.after)
    )
    return replace(t, before=before, after=after, may_be_absent=frozenset())


def absent_inputs(compute: Compute, t: Transition) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Return where each quantity that it reads is absent, before the step and after it."""
    before, after = WatchedState(t.before), WatchedState(t.after)
    compute(replace(t, before=before, after=after))
    return before.absent(t), after.absent(t)


def inputs_of(compute: Compute, t: Transition) -> set[str]:
    """Return the quantities that it reads."""
    before, after = absent_inputs(compute, replace(t, may_be_absent=frozenset(t.after)))
    return before.keys() | after.keys()


def would_add_reward(compute: Compute, t: Transition) -> Tensor:
    """Flag where a term is not 0, whether an absent value is 0 or just meets no condition."""
    return (compute(filled(t, 0)) != 0) & (compute(replace(t, may_be_absent=frozenset())) != 0)


def fix_for_absent(name: str) -> str:
    """Return the fix, where an absent value could mean two things."""
    return (
        f"Use it only where `present({name})` holds, or give it a default "
        f"(under task=gym, task.info_defaults.{name}=0)."
    )


class WatchedState(Mapping[str, Tensor]):
    """A state that notes which of its quantities are read."""

    def __init__(self, state: Mapping[str, Tensor]) -> None:
        self._state = state
        self.read = dict[str, Tensor]()

    def __getitem__(self, name: str) -> Tensor:
        return self.read.setdefault(name, self._state[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._state)

    def __len__(self) -> int:
        return len(self._state)

    def absent(self, t: Transition) -> dict[str, Tensor]:
        return {
            name: torch.isnan(value).reshape(len(value), -1).any(1)
            for name, value in self.read.items()
            if name in t.may_be_absent
        }
