"""One episode's world, as a scene hands it to the simulators."""

from dataclasses import dataclass, field, replace

import numpy as np

from navsim import Array

from ..drives import Drive
from ..geometry.manoeuvres import Car, Target, search
from ..geometry.planning import Bounds, Grid, points_along
from ..geometry.shapes import HALF_LENGTH, HALF_WIDTH, RADIUS
from .roadmap import Roadmap

NO_SHAPES = np.zeros((0, 8))
SURROUNDINGS = 4.0  # metres around a route that its episode is about, on a map
SLACK = 1.2  # a manoeuvre turns so much wider than the drive can, which leaves room to correct


class ShapeIndex:
    """Finds the shapes near a point, at a cost that does not depend on how many there are."""

    def __init__(self, shapes: Array) -> None:
        from scipy.spatial import KDTree  # slow to import, and only maps need it

        self._tree = KDTree(shapes[:, :2])
        sizes = np.hypot(shapes[:, HALF_LENGTH], shapes[:, HALF_WIDTH]) + shapes[:, RADIUS]
        self._largest = sizes.max()

    def near(self, point: Array, radius: float) -> Array:
        return np.array(self._tree.query_ball_point(point, radius + self._largest), dtype=int)

    def is_near_any(self, points: Array, radius: float) -> Array:
        """Flag the shapes within `radius` of any point, and perhaps others."""
        flags = np.zeros(self._tree.n, bool)
        reach = radius + self._largest
        for rows in self._tree.query_ball_point(points, reach, return_sorted=False):
            flags[rows] = True
        return flags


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
    goal_yaw: float | None = None
    last_goal: tuple[Array, float | None] | None = None  # the one before this, and its yaw
    people: Array | None = None  # a record of the type PERSON for each itinerary
    roadmap: Roadmap | None = None  # along which pedestrians walk, if not in straight lines

    def near(self, point: Array, radius: float) -> Array:
        """Return the shapes within `radius` of a point, and perhaps others."""
        return self.shapes[self.index.near(point, radius)] if self.index else self.shapes

    def in_bounds(self) -> Array:
        """Return the shapes within the episode's bounds, and perhaps others."""
        return self.near(*circle_around(self.bounds)) if self.index else self.shapes

    def shortest_route(self, radius: float, cell: float) -> Array | None:
        """Return the shortest path from start to goal for a disc, among what stands still."""
        # With cells larger than the disc, a thin wall could lie unnoticed between two.
        grid = Grid.of(self.in_bounds(), self.bounds, radius, min(cell, radius))
        return grid.route(self.start[:2], self.goal)

    def manoeuvre(self, drive: Drive, arrival_radius: float, margin: float) -> Array | None:
        """Return a path that a steered robot can drive to the goal, in the form of `search`."""
        chassis = drive.chassis
        x, y, yaw = map(float, self.start)
        radius = SLACK * drive.turning_radius
        reverses = drive.limits.reverse > 0
        car = Car(chassis.outline, float(chassis.axle), radius, reverses, margin)
        goal_x, goal_y = float(self.goal[0]), float(self.goal[1])
        tolerance = 0.7 * arrival_radius if self.goal_yaw is None else 0.0
        target = Target(goal_x, goal_y, float(self.goal_yaw or 0), tolerance)
        guide = self.goal[None].astype(float)
        if self.route is not None:
            guide = points_along(np.vstack([(x, y), self.route]), 0.5)
        path = search(self.in_bounds(), (x, y, yaw), target, guide, car)
        return path if len(path) else None

    def toward(self, goal: Array, goal_yaw: float | None, start: Array) -> "Layout":
        """Return the same world with other ends. Its route is still the old one."""
        bounds = bounds_around(np.array([start[:2], goal])) if self.index else self.bounds
        moved = replace(self, bounds=bounds, start=start.copy(), goal=goal, goal_yaw=goal_yaw)
        return replace(moved, last_goal=(self.goal, self.goal_yaw))


def bounds_around(route: Array) -> Bounds:
    """Return the box around a route and its surroundings."""
    left, bottom = route.min(0) - SURROUNDINGS
    right, top = route.max(0) + SURROUNDINGS
    return left, bottom, right, top


def circle_around(bounds: Bounds) -> tuple[Array, float]:
    """Return the centre and the radius of the circle through the corners of a box."""
    low, high = np.reshape(bounds, (2, 2))
    return (low + high) / 2, float(np.hypot(*(high - low))) / 2
