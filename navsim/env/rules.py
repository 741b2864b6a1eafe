"""The rules that a config may add to any task: success, failures and quantities."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from pydantic import Field

from navsim.registry import check_name
from navsim.reward.expression.expression import Expression
from navsim.reward.expression.syntax import Text
from navsim.settings import Settings


@dataclass(frozen=True)
class Rules(Settings):
    """They stand under `task`. A null takes one away again."""

    success: Text | None = None  # in place of the task's own rule
    success_hold: Annotated[int, Field(ge=1, le=10_000)] = 1  # steps in a row
    failures: dict[str, Text | None] = field(default_factory=dict)
    quantities: dict[str, Text | None] = field(default_factory=dict)

    @property
    def change_success(self) -> bool:
        return self.success is not None or self.success_hold > 1

    @property
    def change_outcomes(self) -> bool:
        return self.change_success or bool(self.failure_rules)

    @cached_property
    def success_rule(self) -> Expression | None:
        return None if self.success is None else Expression(self.success, "task.success")

    @cached_property
    def failure_rules(self) -> dict[str, Expression]:
        return _compiled(self.failures, "failures", "failure")

    @cached_property
    def quantity_rules(self) -> dict[str, Expression]:
        return _compiled(self.quantities, "quantities", "quantity")


def _compiled(texts: dict[str, Text | None], key: str, what: str) -> dict[str, Expression]:
    for name in texts:
        check_name(name, what)
    return {n: Expression(text, f"task.{key}.{n}") for n, text in texts.items() if text is not None}
