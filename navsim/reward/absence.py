"""Values that an environment did not give. They are NaN, in `Transition.may_be_absent`."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import torch
from torch import Tensor

from navsim.reward.reading import Reads
from navsim.reward.transition import Transition

Compute = Callable[[Transition], Tensor]


def filled(t: Transition, value: float) -> Transition:
    """Return a copy with `value` in place of all that is absent."""
    if not t.may_be_absent:
        return t

    def fill(state: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return {
            name: values.masked_fill(values.isnan(), value) if name in t.may_be_absent else values
            for name, values in state.items()
        }

    return replace(t, before=fill(t.before), after=fill(t.after), may_be_absent=frozenset())


def absent_inputs(compute: Compute, t: Transition) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Return where each quantity that it reads is absent, before the step and after it."""
    reads = Reads.of(compute, t)
    return _where_absent(reads.before, t), _where_absent(reads.after, t)


def _where_absent(values: Mapping[str, Tensor], t: Transition) -> dict[str, Tensor]:
    return {
        name: torch.isnan(value).reshape(len(value), -1).any(1)
        for name, value in values.items()
        if name in t.may_be_absent
    }


def would_add_reward(compute: Compute, t: Transition) -> Tensor:
    """Flag where a term is not 0, whether an absent value is 0 or just meets no condition."""
    return (compute(filled(t, 0)) != 0) & (compute(replace(t, may_be_absent=frozenset())) != 0)


def fix_for_absent(name: str) -> str:
    """Return the fix, where an absent value could mean two things."""
    return (
        f"Use it only where `present({name})` holds, or give it a default "
        f"(under task=gym, task.info_defaults.{name}=0)."
    )
