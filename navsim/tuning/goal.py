"""What a tune searches for: requirements, and one objective."""

import math
from dataclasses import dataclass
from typing import Self

from navsim.common.errors import ConfigError
from navsim.config.requirements import Metrics, Requirement, requirements_in
from navsim.config.schema import TuneSettings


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
        requirements = requirements_in(settings.require, "tune.require")
        return cls(requirements, objective, settings.maximize is None)

    def __str__(self) -> str:
        parts = [requirement.text for requirement in self.requirements]
        if self.objective:
            parts.append(f"{'least' if self.minimises else 'most'} {self.objective}")
        return ", ".join(parts)

    @property
    def metrics(self) -> list[str]:
        named = [name for each in self.requirements for name in each.metrics]
        return list(dict.fromkeys([*named, *filter(None, [self.objective])]))

    def is_met(self, metrics: Metrics) -> bool:
        is_measured = all(name in metrics for name in self.metrics)  # the objective too
        return is_measured and all(each.holds(metrics) for each in self.requirements)

    def cost(self, metrics: Metrics) -> float:
        """Return the objective, of which less is better. NaN if it was not measured."""
        return metrics.get(self.objective or "", math.nan) * (1 if self.minimises else -1)
