"""An expression, compiled once."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from navsim.reward.expression.syntax import Source, Text

if TYPE_CHECKING:
    from torch import Tensor

    from navsim.reward.transition import Transition

Params = dict[str, float | tuple[float, ...]]


class Expression:
    def __init__(self, text: Text, key: str, params: Mapping[str, Any] | None = None) -> None:
        # Only now: it imports torch, which bad input need not wait for.
        from navsim.reward.expression.compiler import Compiler

        self.source = Source.of(text, key)
        compiler = Compiler(self.source, params or {})
        self._root = compiler.compile(self.source.tree())
        self.names, self.is_flag = frozenset(compiler.names), self._root.is_flag
        self._number = self._root.number

    def values(self, t: Transition) -> Tensor:
        """Floats of any shape, with a row for each environment."""
        value, count = self._number(t), len(t.action)
        return value if len(value) == count else value.expand(count, *value.shape[1:])

    def number(self, t: Transition) -> Tensor:
        value = self.values(t)
        if value.ndim > 1:
            problem = f"it gives shape {tuple(value.shape[1:])}, and must give one number"
            raise self.source.error(0, problem, "Use an index, or min, max, norm, mean or any.")
        return value

    def flag(self, t: Transition) -> Tensor:
        return self.number(t) != 0
