"""One episode's world, as a scene hands it to the simulators."""

from dataclasses import dataclass, field

import numpy as np

from navsim import Array

from ..geometry.planning import Bounds, Grid
from ..geometry.shapes import HALF_LENGTH, HALF_WIDTH, RADIUS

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
