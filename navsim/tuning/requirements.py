"""What the robot must do: comparisons of metrics, each with a margin that a search can climb."""

import ast
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import torch

from navsim.common.errors import ConfigError
from navsim.config.schema import TuneSettings
from navsim.reward.expression.compiler import CONSTANTS
from navsim.reward.expression.expression import Expression
from navsim.reward.expression.syntax import ExpressionText
from navsim.reward.transition import Transition

KEY = "tune.require"
RAW, RAW_AS_NAME = "reward_raw/", "reward_raw__"  # a slash would divide

Metrics = Mapping[str, float]


class Requirement:
    def __init__(self, node: ast.expr) -> None:
        text = ast.unparse(node)
        self.text = text.replace(RAW_AS_NAME, RAW)
        self._holds = Expression(text, KEY, is_condition=True)
        self._margin = Expression(_margin(node), KEY)
        names = self._holds.names - CONSTANTS.keys()
        self.metrics = sorted(name.replace(RAW_AS_NAME, RAW) for name in names)
        self.bound = _bound(node)
        if not self.metrics:
            raise ConfigError(f"{KEY}: `{self.text}` names no metric. Compare one with a number.")

    def holds(self, metrics: Metrics) -> bool:
        """Never if it reads a metric that was not measured."""
        return self._value(self._holds, metrics) == 1

    def margin(self, metrics: Metrics) -> float:
        """How far inside it they lie, in its own units. NaN if that is not known."""
        margin = self._value(self._margin, metrics)
        return margin if math.isfinite(margin) else math.nan

    def margin_error(self, metrics: Metrics, errors: Metrics) -> float:
        """The margin's standard error, given those of the metrics. NaN if it was not measured."""
        if math.isnan(margin := self.margin(metrics)):
            return math.nan
        uncertain = errors.keys() & {*self.metrics}
        moved = [self.margin({**metrics, n: metrics[n] + errors[n]}) for n in sorted(uncertain)]
        return math.hypot(*(other - margin for other in moved))

    def _value(self, expression: Expression, metrics: Metrics) -> float:
        if any(name not in metrics for name in self.metrics):
            return math.nan
        state = {n.replace(RAW, RAW_AS_NAME): torch.tensor([metrics[n]]) for n in self.metrics}
        return expression.number(Transition.from_outcomes({}, state, torch.zeros(1, 1))).item()


@dataclass(frozen=True)
class Goal:
    requirements: list[Requirement]
    objective: str | None
    minimises: bool

    @classmethod
    def of(cls, settings: TuneSettings) -> Self:
        objective = settings.minimize or settings.maximize
        if not (settings.require or objective):
            raise ConfigError(
                "Say what the robot must do, as in 'tune.require=\"success_rate >= 0.95\"'."
            )
        requirements = []
        if settings.require:
            text = settings.require.replace(RAW, RAW_AS_NAME)
            Expression(text, KEY)  # so that an error points into what the user wrote
            parts = {
                ast.unparse(node): node for node in _conjuncts(ExpressionText.of(text, KEY).tree())
            }
            requirements = list(map(Requirement, parts.values()))
        return cls(requirements, objective, settings.maximize is None)

    def __str__(self) -> str:
        aim = [f"{'least' if self.minimises else 'most'} {self.objective}"] * bool(self.objective)
        return ", ".join([*(each.text for each in self.requirements), *aim])

    @property
    def metrics(self) -> list[str]:
        named = [name for each in self.requirements for name in each.metrics]
        return list(dict.fromkeys([*named, *filter(None, [self.objective])]))

    def is_met(self, metrics: Metrics) -> bool:
        is_measured = all(name in metrics for name in self.metrics)  # the objective too
        return is_measured and all(each.holds(metrics) for each in self.requirements)

    def cost(self, metrics: Metrics) -> float:
        """The objective, of which less is better. NaN if it was not measured."""
        return metrics.get(self.objective or "", math.nan) * (1 if self.minimises else -1)


def _conjuncts(node: ast.expr) -> Iterator[ast.expr]:
    match node:
        case ast.BoolOp(op=ast.And(), values=values):
            yield from (part for value in values for part in _conjuncts(value))
        case ast.Compare(left=left, ops=ops, comparators=rest):
            for a, op, b in zip([left, *rest], ops, rest, strict=False):
                yield ast.Compare(a, [op], [b])
        case _:
            yield node


def _margin(node: ast.expr) -> str:
    """An expression that is positive where this one holds."""
    match node:
        case ast.Compare(left=left, ops=[op], comparators=[right]):
            gap = f"(({ast.unparse(left)}) - ({ast.unparse(right)}))"
            forms = {ast.Lt: "-{}", ast.LtE: "-{}", ast.Eq: "-abs{}", ast.NotEq: "abs{}"}
            return forms.get(type(op), "{}").format(gap)
        case ast.Compare() | ast.BoolOp(op=ast.And()):
            return f"min([{', '.join(map(_margin, _conjuncts(node)))}])"
        case ast.BoolOp(values=values):
            return f"max([{', '.join(map(_margin, values))}])"
        case ast.UnaryOp(op=ast.Not(), operand=inner):
            return f"-({_margin(inner)})"
    raise ConfigError(
        f"{KEY}: `{ast.unparse(node)}` is not a comparison. Write one, as in success_rate >= 0.95."
    )


def _bound(node: ast.expr) -> dict[str, float] | None:
    """For one metric set against a number: that number, as `low` or `high`."""
    if isinstance(node, ast.Compare) and not isinstance(node.ops[0], ast.Eq | ast.NotEq):
        sides, is_greater = (node.left, *node.comparators), type(node.ops[0]) in (ast.Gt, ast.GtE)
        for (name, number), is_low in ((sides, is_greater), (sides[::-1], not is_greater)):
            with suppress(ValueError):
                if isinstance(name, ast.Name):
                    return {"low" if is_low else "high": float(ast.literal_eval(number))}
    return None
