"""What a config may add to any task: rules, noise and delay, metrics and curricula."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from pydantic import Field

from navsim.common.registry import check_name
from navsim.common.settings import Settings, Share, ends_of, per_episode
from navsim.env.types import Reduce
from navsim.reward.expression.expression import Expression
from navsim.reward.expression.syntax import Text


@dataclass(frozen=True)
class Rules(Settings):
    """The rules that a config adds under `task`. A null takes one away again."""

    success: Text | None = None  # in place of the task's own rule
    success_hold: Annotated[int, Field(ge=1, le=10_000)] = 1  # steps in a row
    failures: dict[str, Text | None] = field(default_factory=dict)
    quantities: dict[str, Text | None] = field(default_factory=dict)
    history: Annotated[int, Field(ge=1, le=64)] = 1  # steps in an observation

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
            rule = self.quantity_rules.get(name.removeprefix("before."))
            if rule:
                names += rule.names.difference(names)
        return {name.removeprefix("before.") for name in names}

    @cached_property
    def failure_rules(self) -> dict[str, Expression]:
        return _compiled(self.failures, "failures", "failure")

    @cached_property
    def quantity_rules(self) -> dict[str, Expression]:
        return _compiled(self.quantities, "quantities", "quantity")


def _compiled(texts: dict[str, Text | None], key: str, what: str) -> dict[str, Expression]:
    """Compile the expressions under `task.<key>`. Errors call each a `what`."""
    for name in texts:
        check_name(name, what)
    return {
        name: Expression(text, f"task.{key}.{name}", is_condition=key == "failures")
        for name, text in texts.items()
        if text is not None
    }


Delay = Annotated[int | tuple[int, int], per_episode(0, 100)]  # steps
Deviation = Annotated[float | tuple[float, float], per_episode(0.0, 1e6)]


@dataclass(frozen=True)
class NoiseSettings(Settings):
    """The noise and delay between the policy and the world, which are set under `task`."""

    noise: dict[str, Deviation] = field(default_factory=dict)  # by observed quantity
    observation_delay: Delay = 0
    action_delay: Delay = 0

    def __bool__(self) -> bool:
        _, observation_delay = ends_of(self.observation_delay)
        _, action_delay = ends_of(self.action_delay)
        return bool(self.noise or observation_delay or action_delay)

    @property
    def is_random(self) -> bool:
        """Whether it differs from one episode to the next. A fixed delay does not."""
        has_noise = any(ends_of(deviation)[1] > 0 for deviation in self.noise.values())
        delays = ends_of(self.observation_delay), ends_of(self.action_delay)
        return has_noise or any(low < high for low, high in delays)


@dataclass(frozen=True)
class MetricSettings(Settings):
    """A metric: an expression for each step, and how an episode's steps are reduced."""

    expr: Text
    reduce: Reduce = "mean"
    when: Text | None = None  # the steps that count


@dataclass(frozen=True)
class CurriculumSettings(Settings):
    key: str
    start: float | tuple[float, ...]
    stages: Annotated[int, Field(ge=2, le=100)] = 5  # the first and the last included
    advance: Share | None = None  # the rate of success that passes a stage
