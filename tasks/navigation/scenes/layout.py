"""What a scene hands to the simulators."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from navsim import Array, ConfigError, Positive, Settings, Setup

from ..geometry import HALF_LENGTH, HALF_WIDTH, RADIUS
from ..planning import Bounds, Grid
from ..robot import Robot

START_MARGIN = 0.2  # metres of room around the robot, at its start and at its goal
ROUTE_MARGIN = 0.1  # the same, along a route
NO_SHAPES = np.zeros((0, 8))


class ShapeIndex:
    """Finds the shapes near a point, at a cost that does not depend on how many there are."""

    def __init__(self, shapes: Array) -> None:
        from scipy.spatial import KDTree  # slow to import, and only maps need it

        self._tree = KDTree(shapes[:, :2])
        sizes = np.hypot(shapes[:, HALF_LENGTH], shapes[:, HALF_WIDTH]) + shapes[:, RADIUS]
        self._largest = sizes.max()

    def near(self, point: Array, radius: float) -> Array:
        return np.array(self._tree.query_ball_point(point, radius + self._largest), dtype=int)


@dataclass(slots=True)
class Layout:
    """One episode's world."""

    shapes: Array  # what stands still
    bounds: Bounds  # the part of the world that this episode is about
    start: Array  # x, y, yaw
    goal: Array
    route: Array | None = None  # waypoints, the last of which is the goal
    index: ShapeIndex | None = None
    sidewalks: Array = field(default_factory=lambda: NO_SHAPES)
    itineraries: Array | None = None  # (pedestrians, places, 2); each starts at its first
    paces: Array | None = None  # (pedestrians,), m/s
    par_time: float | None = None  # BARN's optimal time, in seconds

    def near(self, point: Array, radius: float) -> Array:
        """The shapes within `radius` of a point, and perhaps others."""
        return self.shapes[self.index.near(point, radius)] if self.index else self.shapes

    def in_bounds(self) -> Array:
        low, high = np.reshape(self.bounds, (2, 2))
        return self.near((low + high) / 2, float(np.hypot(*(high - low))) / 2)

    def shortest_route(self, radius: float, cell: float) -> Array | None:
        """The shortest path from start to goal for a disc, among what stands still."""
        grid = Grid.of(self.in_bounds(), self.bounds, radius, cell)
        return grid.route(self.start[:2], self.goal)


@dataclass(frozen=True)
class Brief:
    """What a layout must suit."""

    robot: Robot
    arrival_radius: float
    setup: Setup


class Scene(Settings, ABC):
    @abstractmethod
    def layout(self, seed: int, brief: Brief) -> Layout:
        """A layout whose goal can be reached, and whose start is neither in contact nor at it."""

    @property
    def crowd(self) -> tuple[int, bool]:
        """How many pedestrians walk here, and whether they yield to the robot."""
        return 0, False

    def fixed_episodes(self, setup: Setup) -> int | None:
        return None

    def files(self) -> Sequence[Path]:
        return ()


def check_goal_distance(span: tuple[float, float], brief: Brief) -> None:
    if span[0] <= brief.arrival_radius:
        raise ConfigError(
            f"Goals may lie {span[0]:g} m away, inside task.arrival_radius, so episodes would "
            "start at the goal. Lower the radius, or raise scene.goal_distance."
        )


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("give the least value first.")
    return span


Span = Annotated[tuple[Positive, Positive], AfterValidator(_ordered)]
