"""Reward terms, and the registry in which configs find them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import field, make_dataclass
from inspect import Parameter, isfunction, signature
from types import FunctionType
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

from navsim.common.errors import ConfigError
from navsim.common.registry import Registry
from navsim.common.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor

    from navsim.reward.transition import Transition

D = TypeVar("D", bound=Callable[..., Any])
TermKind = Literal["rate", "event", "difference"]


class RewardTerm(Settings, ABC):
    """A stateless function of a transition. Its dataclass fields are its parameters.

    `kind` says how it relates to time: a `rate` applies for as long as something holds, an
    `event` when something happens, and a `difference` for a change over the step.
    """

    kind: ClassVar[TermKind] = "rate"

    @abstractmethod
    def __call__(self, t: Transition) -> Tensor:
        """Return the unweighted value for each environment: shape (n,), numbers or flags."""


TERMS: Registry[RewardTerm] = Registry("term type", RewardTerm)


def register_term(name: str, *, kind: TermKind | None = None) -> Callable[[D], D]:
    """Register a reward term, so that configs may say `type: name`.

    Args:
        name: The term's type in configs.
        kind: "rate", "event" or "difference", in place of the class's own.

    Returns:
        A decorator for a `RewardTerm`, or for a function of a transition. Such a function's further
        arguments are the term's parameters.
    """
    add = TERMS.register(name)

    def register(term: D) -> D:
        cls: Any = _as_class(term) if isfunction(term) else term
        if kind:
            cls.kind = kind
        add(cls)
        return term

    return register


class _FunctionTerm(RewardTerm):
    _function: ClassVar[Callable[..., Any]]

    def __call__(self, t: Transition) -> Tensor:
        value: Tensor = type(self)._function(t, **vars(self))
        return value


def _as_class(function: FunctionType) -> type:
    """Return a term's dataclass, whose fields are the function's parameters after the first."""
    arguments = list(signature(function).parameters.values())
    parameters = arguments[1:]
    named_kinds = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    if not arguments or any(parameter.kind not in named_kinds for parameter in parameters):
        raise ConfigError(f"{function.__name__} must take a transition, and then named parameters.")
    specs: list[Any] = []
    for parameter in parameters:
        annotation = Any if parameter.annotation is Parameter.empty else parameter.annotation
        specs.append((parameter.name, annotation, _field_for(parameter)))
    members = {"_function": staticmethod(function), "__doc__": function.__doc__}
    cls = make_dataclass(
        function.__name__,
        specs,
        bases=(_FunctionTerm,),
        namespace=members,
        frozen=True,
        kw_only=True,
    )
    cls.__module__ = function.__module__
    cls.__qualname__ = function.__qualname__
    return cls


def _field_for(parameter: Parameter) -> Any:
    """Return a dataclass field with the parameter's default, if it has one."""
    if parameter.default is Parameter.empty:
        return field()
    if isinstance(parameter.default, Hashable):
        return field(default=parameter.default)
    return field(default_factory=lambda: parameter.default)
