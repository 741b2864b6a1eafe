"""Keeps the derived quantities of a batch up to date."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from navsim.env.derived import DERIVED, DerivedQuantity
from navsim.env.readings import Readings
from navsim.env.types import Array, Quantity
from navsim.errors import ConfigError, RewardError
from navsim.registry import summary_line
from navsim.reward.manager import explain_failure
from navsim.reward.purity import check_pure
from navsim.reward.transition import Transition


class Derivations:
    def __init__(self) -> None:
        self.quantities: dict[str, Quantity] = {}
        self.unavailable: dict[str, str] = {}  # why a registered quantity does not fit here
        self._active: dict[str, DerivedQuantity] = {}

    @classmethod
    def fitting(
        cls,
        state: Readings,
        still: Transition,
        kinds: Mapping[str, type[DerivedQuantity]] = DERIVED,
    ) -> Self:
        """Take on each of `kinds` whose inputs `state` has, and add it there."""
        self = cls()
        for name, kind in kinds.items():
            if name in state:
                raise ConfigError(f"The task already has a quantity '{name}'. Rename yours.")
            quantity = kind()
            try:
                _derive(state, name, quantity.read, state)
                _derive(Readings(state.arrays), name, quantity.update, still)
            except RewardError as error:
                if not isinstance(error.__cause__, KeyError):
                    raise
                state.arrays.pop(name, None)
                self.unavailable[name] = str(error)
                continue
            check_pure(f"The quantity '{name}'", quantity.update, still)
            shape = state.arrays[name].shape[1:]
            self.quantities[name] = Quantity(summary_line(kind), kind.unit, shape, kind.frame)
            self._active[name] = quantity
        return self

    def restart(self, state: Readings, earlier: Readings, running: Array) -> None:
        """Add them to a fresh `state`. Episodes that are `running` keep their memories."""
        for name, quantity in self._active.items():
            _derive(state, name, quantity.read, state)
            if quantity.has_memory:
                state.arrays[name][running] = earlier.arrays[name][running]

    def update(self, after: Readings, t: Transition) -> None:
        """Add them to the state after a step."""
        for name, quantity in self._active.items():
            _derive(after, name, quantity.update, t)


def _derive(state: Readings, name: str, compute: Callable[[Any], Tensor], source: Any) -> None:
    try:
        value = torch.as_tensor(compute(source)).detach().numpy().astype(np.float32)
    except Exception as error:
        raise RewardError(f"The quantity '{name}' {explain_failure(error, state)}") from error
    if value.shape[:1] != state.arrays["step"].shape or not np.isfinite(value).all():
        raise RewardError(f"The quantity '{name}' must be finite, with a row an environment.")
    state.arrays[name] = value
