"""What the robot must do: comparisons of metrics, each with a margin that a search can climb."""

import ast
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

import torch

from navsim.common.errors import ConfigError
from navsim.reward.expression.compiler import CONSTANTS
from navsim.reward.expression.expression import Expression
from navsim.reward.expression.syntax import ExpressionText
from navsim.reward.transition import Transition

RAW = "reward_raw/"
RAW_AS_NAME = "reward_raw__"  # in an expression, where a slash would divide

Metrics = Mapping[str, float]


class Requirement:
    """One condition on an evaluation's metrics, such as success_rate >= 0.95."""

    def __init__(self, node: ast.expr, key: str) -> None:
        text = ast.unparse(node)
        self.text = text.replace(RAW_AS_NAME, RAW)
        self._holds = Expression(text, key, is_condition=True)
        self._margin = Expression(_margin(node, key), key)
        subject = _subject(node)
        self._subject = Expression(subject, key) if subject else None
        self.has_value = bool(subject)  # it compares one thing with a number
        names = self._holds.names - CONSTANTS.keys()
        self.metrics = sorted(name.replace(RAW_AS_NAME, RAW) for name in names)
        self.bound = _bound(node)
        if not self.metrics:
            raise ConfigError(f"{key}: `{self.text}` names no metric. Compare one with a number.")

    def holds(self, metrics: Metrics) -> bool:
        """Return whether the metrics meet it. They do not if one that it reads was not measured."""
        return self._value(self._holds, metrics) == 1

    def value(self, metrics: Metrics) -> float:
        """Return what it compares with a number. It is NaN if there is no one such thing."""
        return self._value(self._subject, metrics) if self._subject else math.nan

    def margin(self, metrics: Metrics) -> float:
        """Return by how much the metrics meet it, in its own units, or NaN if that is not known."""
        margin = self._value(self._margin, metrics)
        return margin if math.isfinite(margin) else math.nan

    def margin_error(self, metrics: Metrics, errors: Metrics) -> float:
        """Return the margin's standard error, given those of the metrics.

        NaN if it was not measured.
        """
        margin = self.margin(metrics)
        if math.isnan(margin):
            return math.nan
        uncertain = sorted(errors.keys() & set(self.metrics))
        moved = [self.margin({**metrics, name: metrics[name] + errors[name]}) for name in uncertain]
        return math.hypot(*(other - margin for other in moved))

    def _value(self, expression: Expression, metrics: Metrics) -> float:
        if any(name not in metrics for name in self.metrics):
            return math.nan
        state = {
            name.replace(RAW, RAW_AS_NAME): torch.tensor([metrics[name]]) for name in self.metrics
        }
        transition = Transition.from_outcomes({}, state, torch.zeros(1, 1))
        return expression.number(transition).item()


def requirements_in(text: str | None, key: str = "require") -> list[Requirement]:
    """Return a requirement for each part that `and` joins.

    `key` is the setting that errors name.
    """
    if not text:
        return []
    text = text.replace(RAW, RAW_AS_NAME)
    Expression(text, key)  # so that an error points into it
    parts = {ast.unparse(node): node for node in _conjuncts(ExpressionText.of(text, key).tree())}
    return [Requirement(node, key) for node in parts.values()]


def _conjuncts(node: ast.expr) -> Iterator[ast.expr]:
    """Yield the conditions that must all hold. A chain such as a < b < c gives two."""
    match node:
        case ast.BoolOp(op=ast.And(), values=values):
            yield from (part for value in values for part in _conjuncts(value))
        case ast.Compare(left=left, ops=ops, comparators=rest):
            for a, op, b in zip([left, *rest], ops, rest, strict=False):
                yield ast.Compare(a, [op], [b])
        case _:
            yield node


def _margin(node: ast.expr, key: str) -> str:
    """Return an expression that is positive where this one holds."""
    match node:
        case ast.Compare(left=left, ops=[op], comparators=[right]):
            gap = f"(({ast.unparse(left)}) - ({ast.unparse(right)}))"
            forms = {ast.Lt: "-{}", ast.LtE: "-{}", ast.Eq: "-abs{}", ast.NotEq: "abs{}"}
            return forms.get(type(op), "{}").format(gap)
        case ast.Compare() | ast.BoolOp(op=ast.And()):
            return f"min([{', '.join(_margin(part, key) for part in _conjuncts(node))}])"
        case ast.BoolOp(values=values):
            return f"max([{', '.join(_margin(part, key) for part in values)}])"
        case ast.UnaryOp(op=ast.Not(), operand=inner):
            return f"-({_margin(inner, key)})"
    raise ConfigError(
        f"{key}: `{ast.unparse(node)}` is not a comparison. Write one, as in success_rate >= 0.95."
    )


def _subject(node: ast.expr) -> str:
    """Return the one side of a comparison that names metrics, if only one does."""
    sides = (node.left, *node.comparators) if isinstance(node, ast.Compare) else ()
    named = [side for side in sides if any(isinstance(part, ast.Name) for part in ast.walk(side))]
    return ast.unparse(named[0]) if len(named) == 1 else ""


def _bound(node: ast.expr) -> dict[str, float] | None:
    """Return the number that one metric is set against, as `low` or `high`, or else None."""
    if not isinstance(node, ast.Compare) or isinstance(node.ops[0], ast.Eq | ast.NotEq):
        return None
    left = node.left
    (right,) = node.comparators
    is_greater = type(node.ops[0]) in (ast.Gt, ast.GtE)
    with suppress(ValueError):  # the other side is not a number
        if isinstance(left, ast.Name):
            return {"low" if is_greater else "high": float(ast.literal_eval(right))}
        if isinstance(right, ast.Name):
            return {"high" if is_greater else "low": float(ast.literal_eval(left))}
    return None
