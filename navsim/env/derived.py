"""Quantities computed from others, perhaps with a memory that the environment resets."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, ClassVar

from navsim.common.registry import C, Registry

if TYPE_CHECKING:
    from torch import Tensor

    from navsim.env.random import EpisodeRandom
    from navsim.reward.transition import Transition


class DerivedQuantity(ABC):
    """A quantity added to every task that has the quantities which it reads."""

    unit: ClassVar[str] = ""
    frame: ClassVar[str] = ""
    random: EpisodeRandom  # draw from this, so that the episode's seed decides

    @abstractmethod
    def read(self, state: Mapping[str, Tensor]) -> Tensor:
        """Return the value in `state`. With a memory, the value when an episode starts."""

    def update(self, t: Transition) -> Tensor:
        """Return the value after a step.

        Override it for a memory: `t.before` holds the last value.
        """
        return self.read(t.after)

    @property
    def has_memory(self) -> bool:
        return type(self).update is not DerivedQuantity.update


DERIVED: Registry[DerivedQuantity] = Registry("quantity", DerivedQuantity)


def register_quantity(name: str) -> Callable[[C], C]:
    """Return a class decorator after which terms may read `name`, and policies observe it."""
    return DERIVED.register(name)
