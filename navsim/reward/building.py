"""From a term's parameters in the config to the term, and to its gate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from navsim.common.errors import ConfigError
from navsim.common.settings import Settings, Spellings, field_values, parse
from navsim.reward.expression.expression import Expression, Params
from navsim.reward.expression.syntax import Text
from navsim.reward.term import TERMS, RewardTerm, TermKind, register_term

if TYPE_CHECKING:
    from torch import Tensor

    from navsim.reward.transition import Transition

COMMON = ("weight", "schedule", "when", "params", "as_difference")


@register_term("expr")
@dataclass(frozen=True)
class ExpressionTerm(RewardTerm):
    """The value of `expr`. A term that has an `expr` needs no type."""

    expr: Text
    params: Params = field(default_factory=dict)
    kind: TermKind = "rate"  # type: ignore[misc]

    def compile(self, key: str) -> Expression:
        expression = vars(self)["_compiled"] = Expression(self.expr, key, self.params)
        return expression

    @property
    def compiled(self) -> Expression:
        expression: Expression = vars(self)["_compiled"]
        return expression

    def __call__(self, t: Transition) -> Tensor:
        return self.compiled.number(t)


class Built(NamedTuple):
    term: RewardTerm
    gate: Expression | None
    as_difference: bool
    parameters: dict[str, Any]  # as they are saved


@dataclass(frozen=True)
class _Common(Settings):
    when: Text | None = None
    params: dict[str, Any] | None = None
    as_difference: bool = False


def field_names(cls: type | None) -> set[str]:
    return {f.name for f in fields(cls)} if cls and is_dataclass(cls) else set()


def build(where: str, type_name: str, given: Mapping[str, Any], spellings: Spellings) -> Built:
    cls = TERMS.find(type_name)
    if cls.kind not in ("rate", "event", "difference"):
        raise ConfigError(f"{cls.__name__}.kind must be 'rate', 'event' or 'difference'.")
    ambiguous = sorted(field_names(cls) & given.keys() & {"when", "as_difference"})
    if ambiguous:
        key = ambiguous[0]
        raise ConfigError(
            f"{where}.{key} is navsim's own key, and {cls.__name__} has a parameter of that name. "
            f"Write {where}.params.{key} for the parameter."
        )
    common = parse(_Common, {key: v for key, v in given.items() if key in COMMON}, where)
    named = common.params or {}
    parameters = {k: v for k, v in given.items() if k not in COMMON}
    if cls is ExpressionTerm:
        parameters = {
            k: v for k, v in parameters.items() if k in field_names(cls) or k not in named
        }
        parameters |= {"params": named} if named else {}
    else:
        parameters |= named
    term = _instance(where, cls, parameters, spellings)

    if common.as_difference and term.kind != "rate":
        raise ConfigError(
            f"{where}.as_difference is for a rate, not a {term.kind!r} term. Drop it."
        )

    numbers: Params = {k: v for k, v in field_values(term).items() if isinstance(v, int | float)}
    if isinstance(term, ExpressionTerm):
        numbers = term.params
    gate = None
    if common.when is not None:
        gate = Expression(common.when, f"{where}.when", numbers, is_condition=True)
    if isinstance(term, ExpressionTerm):
        used = term.compile(f"{where}.expr").names | (gate.names if gate else set())
        unused = sorted(term.params.keys() - used)
        if unused:
            name = unused[0]
            raise ConfigError(f"{where}.params.{name} is not in its expression. Use it or drop it.")
    if cls is not ExpressionTerm and (clashing := parameters.keys() & COMMON):
        nested = {key: parameters.pop(key) for key in sorted(clashing)}
        parameters["params"] = nested
    parameters |= {"when": common.when} if gate else {}
    parameters |= {"as_difference": True} if common.as_difference else {}
    return Built(term, gate, common.as_difference, parameters)


def _instance(
    where: str, cls: type[RewardTerm], parameters: Mapping[str, Any], spellings: Spellings
) -> RewardTerm:
    if is_dataclass(cls):
        unannotated = sorted(parameters.keys() & vars(cls).keys() - field_names(cls))
        if unannotated:
            key = unannotated[0]
            raise ConfigError(f"{cls.__name__}.{key} is not a parameter. Annotate its type.")
        return parse(cls, parameters, where, beside=COMMON, spellings=spellings)
    if parameters:
        raise ConfigError(
            f"Unknown key '{where}.{next(iter(parameters))}'. "
            f"{cls.__name__} has no parameters; only a dataclass or a function can have them."
        )
    return cls()
