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
        return cls(requirements, objective, minimises=settings.maximize is None)

    def __str__(self) -> str:
        parts = [requirement.text for requirement in self.requirements]
        if self.objective:
            parts.append(f"{'least' if self.minimises else 'most'} {self.objective}")
        return ", ".join(parts)

    @property
    def metrics(self) -> list[str]:
        """The metrics in the requirements, and then the objective."""
        names = [name for requirement in self.requirements for name in requirement.metrics]
        if self.objective:
            names.append(self.objective)
        return list(dict.fromkeys(names))

    def is_met(self, metrics: Metrics) -> bool:
        is_measured = all(name in metrics for name in self.metrics)  # the objective too
        return is_measured and all(requirement.holds(metrics) for requirement in self.requirements)

    def cost(self, metrics: Metrics) -> float:
        """Return the objective, of which less is better. NaN if it was not measured."""
        if not self.objective or self.objective not in metrics:
            return math.nan
        value = metrics[self.objective]
        return value if self.minimises else -value
