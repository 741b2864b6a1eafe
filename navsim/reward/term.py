"""Reward terms, and the registry in which configs find them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Literal

from navsim.registry import C, Registry
from navsim.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor

    from navsim.reward.transition import Transition


class RewardTerm(Settings, ABC):
    """A stateless function of a transition. Its dataclass fields are its parameters.

    `kind` says how it relates to time: a `rate` is paid for as long as something holds, an
    `event` when something happens, and a `difference` for a change over the step.
    """

    kind: ClassVar[Literal["rate", "event", "difference"]] = "rate"

    @abstractmethod
    def __call__(self, t: Transition) -> Tensor:
        """The unweighted value for each environment: shape (n,), numbers or flags."""


TERMS: Registry[RewardTerm] = Registry("term type", RewardTerm)


def register_term(name: str) -> Callable[[C], C]:
    """Class decorator: configs may then use the term as `type: name`."""
    return TERMS.register(name)
