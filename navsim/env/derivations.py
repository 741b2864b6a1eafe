"""Keeps the derived quantities of a batch up to date."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from navsim.common.errors import ConfigError, RewardError
from navsim.common.registry import summary_line
from navsim.env.derived import DerivedQuantity
from navsim.env.random import EpisodeRandom
from navsim.env.state import BatchState
from navsim.env.types import Array, Quantity
from navsim.reward.manager import explain_failure
from navsim.reward.reading import Reads, check_pure
from navsim.reward.transition import Transition


class Derivations:
    """Computes the derived quantities of a batch, in the order in which they were added."""

    def __init__(self, seeds: Array) -> None:
        """Start with no quantities. The caller keeps the running episodes' `seeds` up to date."""
        self.quantities: dict[str, Quantity] = {}
        self.unavailable: dict[str, str] = {}  # why a registered quantity does not fit here
        self.may_be_absent = frozenset[str]()  # of all quantities, the task's own included
        self._seeds = seeds
        self._inputs: dict[str, set[str]] = {}
        self._active: dict[str, tuple[DerivedQuantity, EpisodeRandom]] = {}

    @property
    def updates(self) -> dict[str, Callable[[Transition], Tensor]]:
        """The function that computes each quantity after a step, in their order."""
        return {name: quantity.update for name, (quantity, _) in self._active.items()}

    @property
    def is_random(self) -> bool:
        """Whether any of them has drawn a random number."""
        return any(random.has_drawn for _, random in self._active.values())

    def allow_absent(self, names: Iterable[str]) -> None:
        """Let only these quantities be absent from now on, with those derived from them."""
        self.may_be_absent = frozenset(names)
        for name, inputs in self._inputs.items():
            if inputs & self.may_be_absent:
                self.may_be_absent |= {name}

    def add_registered(
        self, kinds: Mapping[str, type[DerivedQuantity]], still: Transition, taken: Collection[str]
    ) -> None:
        """Add each registered quantity, and refuse one whose name is `taken`."""
        for name, kind in kinds.items():
            if name in taken:
                raise ConfigError(f"The task already has a quantity '{name}'. Rename yours.")
            self.add(name, kind(), still)

    def add(self, name: str, quantity: DerivedQuantity, still: Transition, doc: str = "") -> None:
        """Add a quantity, or note it as unavailable if the task lacks one of its inputs.

        `still` is a step in which nothing moves. The quantity's value is added to its state.
        """
        state = cast(BatchState, still.after)
        random = EpisodeRandom(name)
        if not hasattr(quantity, "random"):
            object.__setattr__(quantity, "random", random)
        self._active[name] = (quantity, random)
        replaced = state.arrays.pop(name, None)
        absent_before = self.may_be_absent
        self.may_be_absent = self.may_be_absent | {name}
        try:  # it may be NaN for now, until its inputs are known
            self._derive(state, name, quantity.read, state)
            self._derive(BatchState(state.arrays), name, quantity.update, still)
        except RewardError as error:
            if not isinstance(error.__cause__, KeyError):
                raise
            del self._active[name]
            state.arrays.pop(name, None)
            if replaced is not None:
                state.arrays[name] = replaced
            self.unavailable[name] = str(error)
            return
        finally:
            self.may_be_absent = absent_before
        self._inputs[name] = Reads.of(quantity.update, still).quantities
        self.allow_absent(absent_before)
        self._derive(state, name, quantity.read, state)
        check_pure(f"The quantity '{name}'", quantity.update, still)
        doc = doc or summary_line(type(quantity))
        shape = state.arrays[name].shape[1:]
        self.quantities[name] = Quantity(doc, quantity.unit, shape, quantity.frame)

    def restart(self, state: BatchState, earlier: BatchState, running: Array) -> None:
        """Add the quantities to a fresh `state`. `running` episodes keep their memories."""
        for name, (quantity, _) in self._active.items():
            self._derive(state, name, quantity.read, state)
            if quantity.has_memory:
                state.arrays[name][running] = earlier.arrays[name][running]

    def update(self, after: BatchState, t: Transition) -> None:
        """Add the quantities to the state after a step."""
        for name, (quantity, _) in self._active.items():
            self._derive(after, name, quantity.update, t)
            if name in self.may_be_absent and quantity.has_memory:
                self._start_memory(after, name, t)

    def _start_memory(self, after: BatchState, name: str, t: Transition) -> None:
        """Begin a memory on the first step that has its inputs. It cannot bridge a later gap."""
        updated = after.arrays[name]
        was_absent = t.before[name].isnan().numpy()
        if (np.isnan(updated) & ~was_absent).any():
            raise RewardError(
                f"The quantity '{name}' builds on the step before, and the environment has "
                "stopped giving a value that it reads. Give that value a default."
            )
        starts = np.isnan(updated)
        if starts.any():
            quantity, _ = self._active[name]
            self._derive(after, name, quantity.read, after)
            after.arrays[name] = np.where(starts, after.arrays[name], updated)

    def _derive(
        self, state: BatchState, name: str, compute: Callable[[Any], Tensor], source: Any
    ) -> None:
        """Compute a quantity from `source`, check it, and store it in `state`."""
        _, random = self._active[name]
        random.seek(self._seeds, state.arrays["step"])
        try:
            value = torch.as_tensor(compute(source)).detach().numpy().astype(np.float32)
        except Exception as error:
            raise RewardError(f"The quantity '{name}' {explain_failure(error, state)}") from error
        is_bad = np.isinf(value) if name in self.may_be_absent else ~np.isfinite(value)
        if value.shape[:1] != state.arrays["step"].shape or is_bad.any():
            raise RewardError(f"The quantity '{name}' must be finite, with a row an environment.")
        state.arrays[name] = value
