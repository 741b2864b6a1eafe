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
        if self.success is None:
            return None
        return Expression(self.success, "task.success", is_condition=True)

    @cached_property
    def success_inputs(self) -> set[str]:
        """The names that success depends on. `success` stands for the task's own rule."""
        names = ["success"] if self.success_rule is None else list(self.success_rule.names)
        for name in names:  # which grows as it is read
            if rule := self.quantity_rules.get(name.removeprefix("before.")):
                names += rule.names.difference(names)
        return {name.removeprefix("before.") for name in names}

    @cached_property
    def failure_rules(self) -> dict[str, Expression]:
        return _compiled(self.failures, "failures", "failure")

    @cached_property
    def quantity_rules(self) -> dict[str, Expression]:
        return _compiled(self.quantities, "quantities", "quantity")


def _compiled(texts: dict[str, Text | None], key: str, what: str) -> dict[str, Expression]:
    for name in texts:
        check_name(name, what)
    return {
        name: Expression(text, f"task.{key}.{name}", is_condition=key == "failures")
        for name, text in texts.items()
        if text is not None
    }
