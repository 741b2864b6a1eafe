"""What every scene provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from navsim import ConfigError, Positive, Settings, Setup, ends_of

from ..robot import Robot
from ..world.layout import Layout

START_MARGIN = 0.2  # metres of room around the robot, at its start and at its goal
ROUTE_MARGIN = 0.1  # the same, along a route


@dataclass(frozen=True)
class Constraints:
    """What a layout must suit."""

    robot: Robot
    arrival_radius: float
    setup: Setup


class Scene(Settings, ABC):
    @abstractmethod
    def layout(self, seed: int, constraints: Constraints) -> Layout:
        """A layout whose goal can be reached, and whose start is neither in contact nor at it."""

    @property
    def crowd(self) -> tuple[int, bool]:
        """How many pedestrians walk here at most, and whether they yield to the robot."""
        return 0, False

    def fixed_episodes(self, setup: Setup) -> int | None:
        return None

    def files(self) -> Sequence[Path]:
        return ()


def count_for(seed: int, count: int | tuple[int, int], purpose: int) -> int:
    """An episode's own count, from a random stream that leaves the layout's as it is."""
    low, high = ends_of(count)
    return (
        low if low == high else int(np.random.default_rng([seed, purpose]).integers(low, high + 1))
    )


def check_goal_distance(span: tuple[float, float], constraints: Constraints) -> None:
    if span[0] <= constraints.arrival_radius:
        raise ConfigError(
            f"Goals may lie {span[0]:g} m away, inside task.arrival_radius, so episodes would "
            "start at the goal. Lower the radius, or raise scene.goal_distance."
        )


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("give the least value first.")
    return span


Span = Annotated[tuple[Positive, Positive], AfterValidator(_ordered)]
