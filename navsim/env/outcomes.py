"""Decides how episodes end: by the task's own rules, and by those of the config."""

from collections.abc import Callable, Mapping
from typing import cast

import numpy as np
from torch import Tensor

from navsim.env.derived import DerivedQuantity
from navsim.env.readings import Readings
from navsim.env.rules import Rules
from navsim.env.types import Array, Quantity, State
from navsim.reward.expression.expression import Expression
from navsim.reward.transition import Transition

STREAK = "success_streak"
STREAK_QUANTITY = Quantity("Steps in a row that the rule of success has held")
OF_THE_STEP = ("before.", "action", "previous_action")


def ruled_flags(rules: Rules, own: State, t: Transition) -> dict[str, Array]:
    """`own` holds the task's flags, and `t` the step as the task alone would have ended it."""
    flags = {**own, **{name: rule.flag(t).numpy() for name, rule in rules.failure_rules.items()}}
    if rules.success_rule:
        flags["success"] = rules.success_rule.flag(t).numpy()
    if rules.success_hold > 1:
        before, after = (cast(Readings, state).arrays for state in (t.before, t.after))
        after[STREAK] = (before[STREAK] + 1) * np.asarray(flags["success"], bool)
        flags["success"] = after[STREAK] >= rules.success_hold
    return flags


class ExpressionQuantity(DerivedQuantity):
    """One of task.quantities. At the start of an episode, nothing has moved or been commanded."""

    def __init__(self, expression: Expression, still: Callable[[Readings], Transition]) -> None:
        self._expression, self._still = expression, still

    def read(self, state: Mapping[str, Tensor]) -> Tensor:
        return self.update(self._still(cast(Readings, state)))

    def update(self, t: Transition) -> Tensor:
        return self._expression.values(t)

    @property
    def has_memory(self) -> bool:
        return any(name.startswith(OF_THE_STEP) for name in self._expression.names)
