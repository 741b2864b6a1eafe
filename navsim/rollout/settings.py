"""Noise and delay, the user's metrics and curricula, as config."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from navsim.env.types import Reduce
from navsim.reward.expression.syntax import Text
from navsim.settings import Settings, Share, ends_of, per_episode

Delay = Annotated[int | tuple[int, int], per_episode(0, 100)]  # steps
Deviation = Annotated[float | tuple[float, float], per_episode(0.0, 1e6)]


@dataclass(frozen=True)
class Disturbances(Settings):
    """Between the policy and the world. They stand under `task`."""

    noise: dict[str, Deviation] = field(default_factory=dict)  # by observed quantity
    observation_delay: Delay = 0
    action_delay: Delay = 0

    def __bool__(self) -> bool:
        return bool(
            self.noise or ends_of(self.observation_delay)[1] or ends_of(self.action_delay)[1]
        )


@dataclass(frozen=True)
class MetricSettings(Settings):
    expr: Text
    reduce: Reduce = "mean"
    when: Text | None = None  # the steps that count


@dataclass(frozen=True)
class CurriculumSettings(Settings):
    key: str
    start: float | tuple[float, ...]
    stages: Annotated[int, Field(ge=2, le=100)] = 5  # the first and the last included
    advance: Share | None = None  # the rate of success that passes a stage
