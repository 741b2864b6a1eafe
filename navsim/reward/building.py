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
        """Compile the expression, and keep it. Errors name the config's `key`."""
        expression = Expression(self.expr, key, self.params)
        vars(self)["_compiled"] = expression  # the dataclass is frozen
        return expression

    @property
    def compiled(self) -> Expression:
        expression: Expression = vars(self)["_compiled"]
        return expression

    def __call__(self, t: Transition) -> Tensor:
        return self.compiled.number(t)


class Built(NamedTuple):
    """A term as it was built from its config, with the gate of its `when`."""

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
    """Return the names of a dataclass's fields. Any other class has none."""
    return {entry.name for entry in fields(cls)} if cls and is_dataclass(cls) else set()


def build(where: str, type_name: str, settings: Mapping[str, Any], spellings: Spellings) -> Built:
    """Build a term from its settings, which errors place under the key `where`."""
    cls = TERMS.find(type_name)
    _check_class(where, cls, settings)
    common = parse(_Common, {key: value for key, value in settings.items() if key in COMMON}, where)
    parameters = _parameters(cls, settings, nested=common.params or {})
    term = _instance(where, cls, parameters, spellings)
    if common.as_difference and term.kind != "rate":
        raise ConfigError(
            f"{where}.as_difference is for a rate, not a {term.kind!r} term. Drop it."
        )
    gate = None
    if common.when is not None:
        gate = Expression(common.when, f"{where}.when", _gate_parameters(term), is_condition=True)
    if isinstance(term, ExpressionTerm):
        _compile(where, term, gate)
    return Built(term, gate, common.as_difference, _saved_form(cls, parameters, common))


def _check_class(where: str, cls: type[RewardTerm], settings: Mapping[str, Any]) -> None:
    """Refuse an unknown kind, and an ambiguous setting: both navsim's key and a parameter."""
    if cls.kind not in ("rate", "event", "difference"):
        raise ConfigError(f"{cls.__name__}.kind must be 'rate', 'event' or 'difference'.")
    # These are the two of navsim's keys that a term may also have as a field.
    ambiguous = sorted(field_names(cls) & settings.keys() & {"when", "as_difference"})
    if ambiguous:
        key = ambiguous[0]
        raise ConfigError(
            f"{where}.{key} is navsim's own key, and {cls.__name__} has a parameter of that name. "
            f"Write {where}.params.{key} for the parameter."
        )


def _parameters(
    cls: type[RewardTerm], settings: Mapping[str, Any], nested: dict[str, Any]
) -> dict[str, Any]:
    """Return a term's arguments, from the keys beside `params` and those `nested` under it."""
    beside = {key: value for key, value in settings.items() if key not in COMMON}
    if cls is not ExpressionTerm:
        return beside | nested
    parameters = {
        key: value for key, value in beside.items() if key in field_names(cls) or key not in nested
    }
    if nested:
        parameters["params"] = nested
    return parameters


def _gate_parameters(term: RewardTerm) -> Params:
    """Return the term's numeric parameters, which its `when` may read by name."""
    if isinstance(term, ExpressionTerm):
        return term.params
    return {
        key: value for key, value in field_values(term).items() if isinstance(value, int | float)
    }


def _compile(where: str, term: ExpressionTerm, gate: Expression | None) -> None:
    """Compile a term's expression, and refuse a parameter that neither it nor its gate reads."""
    used = set(term.compile(f"{where}.expr").names)
    if gate:
        used |= gate.names
    unused = sorted(term.params.keys() - used)
    if unused:
        raise ConfigError(
            f"{where}.params.{unused[0]} is not in its expression. Use it or drop it."
        )


def _saved_form(
    cls: type[RewardTerm], parameters: Mapping[str, Any], common: _Common
) -> dict[str, Any]:
    """Return a term's settings as they are saved. A parameter named like a common key is nested."""
    saved = dict(parameters)
    clashing = sorted(saved.keys() & COMMON)
    if clashing and cls is not ExpressionTerm:
        nested = {key: saved.pop(key) for key in clashing}
        saved["params"] = nested
    if common.when is not None:
        saved["when"] = common.when
    if common.as_difference:
        saved["as_difference"] = True
    return saved


def _instance(
    where: str, cls: type[RewardTerm], parameters: Mapping[str, Any], spellings: Spellings
) -> RewardTerm:
    """Return a term of that class, with its parameters checked."""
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
