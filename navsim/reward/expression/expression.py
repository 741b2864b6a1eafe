"""An expression, compiled once."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from navsim.common.errors import ConfigError
from navsim.reward.expression.syntax import ExpressionText, Text

if TYPE_CHECKING:
    from torch import Tensor

    from navsim.reward.transition import Transition

Params = dict[str, float | tuple[float, ...]]


class Expression:
    """An expression that is compiled once, and then evaluated on transitions.

    Args:
        text: The expression.
        key: Where it stands in the config, for errors.
        params: Named constants that it may read.
        is_condition: Whether only its truth is used, and not its value.
    """

    def __init__(
        self,
        text: Text,
        key: str,
        params: Mapping[str, Any] | None = None,
        is_condition: bool = False,
    ) -> None:
        # Only now: it imports torch, which bad input need not wait for.
        from navsim.reward.expression.compiler import Compiler

        self.source = ExpressionText.of(text, key)
        self.params = params or {}
        compiler = Compiler(self.source, self.params)
        self._root = compiler.compile(self.source.tree(), is_condition)
        self.names = frozenset(compiler.names)
        self.is_flag = self._root.is_flag
        self._number = self._root.number
        self._negations = compiler.negations

    def values(self, t: Transition) -> Tensor:
        """Evaluate it to floats of any shape, with a row for each environment."""
        value = self._number(t)
        count = len(t.action)
        return value if len(value) == count else value.expand(count, *value.shape[1:])

    def number(self, t: Transition) -> Tensor:
        """Evaluate it to one float for each environment, and refuse any other shape."""
        value = self.values(t)
        if value.ndim > 1:
            problem = f"it gives shape {tuple(value.shape[1:])}, and must give one number"
            raise self.source.error(0, problem, "Use an index, or min, max, norm, mean or any.")
        return value

    def flag(self, t: Transition) -> Tensor:
        """Flag where it holds. It does not where that depends on an absent value."""
        value = self.number(t)
        if t.may_be_absent:
            for node, operand in self._negations:
                negated = operand(t)
                is_absent = negated.isnan().reshape(len(negated), -1).any(1)
                if (is_absent & value.isnan()).any():
                    raise self._negated_absence(node, t)
        return value.abs() > 0

    def _negated_absence(self, node: ast.expr, t: Transition) -> ConfigError:
        """Return the error for a `not` whose operand depends on an absent quantity."""
        from navsim.reward.absence import fix_for_absent

        absent = [name for name in _names_in(node) if name in t.may_be_absent]
        name = absent[0] if absent else "NAME"
        problem = f"the environment did not give '{name}', so `not` has no clear meaning"
        return self.source.error(node, problem, fix_for_absent(name))


def _names_in(node: ast.expr) -> Iterator[str]:
    """Yield the names in a part of an expression, with `before.x` as `x`."""
    for part in ast.walk(node):
        if isinstance(part, ast.Attribute):
            yield part.attr
        elif isinstance(part, ast.Name):
            yield part.id
