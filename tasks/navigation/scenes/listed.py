"""A world whose walls, boxes and cylinders are listed in the config, perhaps with random ones.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import Array, ConfigError, Settings, Setup, ends_of, per_episode

from ..geometry.compiled import compiled
from ..geometry.planning import Grid
from ..geometry.shapes import WALL, X, Y, least_distance, nearest, shapes_of, walls_around
from ..world.layout import Layout
from ..world.roadmap import Roadmap
from .arena import draw_obstacle
from .listed_people import Cast, ListedPerson, grid_cell
from .regions import Coordinate, Region, Regions
from .routing import plan_route
from .scene import MOST_PEOPLE, Constraints, Scene, Source, Span, count_for, register_scene
from .survey import roadmap_of
from .walks import Walks

MAX_SHAPES = 5000
MIN_METRES_A_SIDE = 0.2
MAX_METRES_A_SIDE = 200
TRIES = 1000
ROUTES = 30
CASTING = 0x5EED  # sets the people's random stream apart from the obstacles'

Size = Annotated[float, Field(ge=0.005, le=MAX_METRES_A_SIDE)]
Wall = Annotated[tuple[tuple[Coordinate, Coordinate], ...], Field(min_length=2)]


@dataclass(frozen=True)
class Box(Settings):
    x: Coordinate
    y: Coordinate
    length: Size  # along x, before it is turned
    width: Size
    yaw: Annotated[float, Field(ge=-6.3, le=6.3)] = 0.0  # rad


@dataclass(frozen=True)
class Cylinder(Settings):
    x: Coordinate
    y: Coordinate
    radius: Size


@register_scene("layout")
@dataclass(frozen=True, kw_only=True)
class Listed(Scene):
    bounds: tuple[Coordinate, Coordinate, Coordinate, Coordinate] = (-10, -10, 10, 10)
    walls: tuple[Wall, ...] = ()
    wall_thickness: Size = 0.1
    boxes: tuple[Box, ...] = ()
    cylinders: tuple[Cylinder, ...] = ()
    obstacles: Annotated[int | tuple[int, int], per_episode(0, 1000)] = 0
    obstacle_size: Span = (0.6, 1.8)
    start: Regions = (Region(),)
    goal: Regions = (Region(),)
    goal_distance: Span | None = None
    waypoints: bool = True
    people: tuple[ListedPerson, ...] = ()
    mirror: bool = False  # then every other episode is in its mirror image
    pedestrians_roam: bool = True  # or else they keep to straight walks near the robot

    def __post_init__(self) -> None:
        left, bottom, right, top = self.bounds
        sides = right - left, top - bottom
        if min(sides) < MIN_METRES_A_SIDE or max(sides) > MAX_METRES_A_SIDE:
            raise ValueError(
                "bounds is [left, bottom, right, top], with sides of "
                f"{MIN_METRES_A_SIDE} to {MAX_METRES_A_SIDE} m."
            )
        wall_segments = sum(len(wall) - 1 for wall in self.walls)
        if wall_segments + len(self.boxes) + len(self.cylinders) > MAX_SHAPES:
            raise ValueError(f"a layout has at most {MAX_SHAPES:,} shapes. Make it a map.")
        centres = [(box.x, box.y) for box in self.boxes]
        centres += [(cylinder.x, cylinder.y) for cylinder in self.cylinders]
        for x, y in centres:
            if not (left <= x <= right and bottom <= y <= top):
                raise ValueError(f"the shape at ({x:g}, {y:g}) lies beyond bounds. Widen those.")
        for key, ranges in self._ranges.items():
            lows, highs = ranges[:, 0, :2], ranges[:, 1, :2]
            if (lows < (left, bottom)).any() or (highs > (right, top)).any():
                raise ValueError(f"{key} reaches beyond scene.bounds. Move it, or widen those.")
        if self.listed_people > MOST_PEOPLE:
            raise ValueError(f"a layout lists at most {MOST_PEOPLE} people. Drop some.")

    @property
    def listed_people(self) -> int:
        return sum(entry.count for entry in self.people)

    @property
    def people_vary(self) -> bool:
        is_listed_random = any(entry.is_random(self.pedestrian_speed) for entry in self.people)
        may_yield = bool(self.people) and ends_of(self.pedestrians_yield) not in ((0, 0), (1, 1))
        return super().people_vary or is_listed_random or may_yield

    def listed_walks(self, layout: Layout, seed: int, constraints: Constraints) -> Walks | None:
        if not self.people:
            return None
        cast = self._cast
        if self.obstacles:  # their routes must go round this episode's
            with suppress(ConfigError):  # if none does, they go as far as they can
                cast = self._cast_among(layout.shapes)
        return cast.draw(layout, seed ^ CASTING, constraints.robot.outer_radius)

    def fixed_episodes(self, setup: Setup) -> int | None:
        start_spread = np.ptp(self._ranges["start"], axis=(0, 1))
        goal_spread = np.ptp(self._ranges["goal"], axis=(0, 1))
        is_random = self.obstacles or start_spread.any() or goal_spread[:2].any()
        if is_random:
            return None
        return 2 if self.mirror else 1

    def source_of(self, seed: int) -> Source:
        return Source("", self._mirror_image if self.mirror and seed % 2 else self, seed)

    def layout(self, seed: int, constraints: Constraints) -> Layout:
        rng = np.random.default_rng(seed)
        count = count_for(seed, self.obstacles, 0)
        room = constraints.robot.outer_radius + self.start_margin
        bounds = tuple(np.add(self.bounds, (-0.5, -0.5, 0.5, 0.5)).tolist())
        for _ in range(ROUTES):
            start, goal = self._draw_ends(rng, constraints)
            shapes = self._shapes
            if count:
                shapes = np.vstack([shapes, np.zeros((count, 8))])
                peoples_corners = self._cast.corners if self.people else np.zeros((0, 2))
                fits = _scatter(
                    seed=int(rng.integers(2**32)),
                    shapes=shapes,
                    count=count,
                    area=np.array(self.bounds, float),
                    sizes=self.obstacle_size,
                    kept_free=np.vstack([start[:2], goal[:2], peoples_corners]),
                    room=room,
                )
                if not fits:
                    continue
            layout = Layout(shapes, bounds, start, goal[:2], goal_yaw=float(goal[2]))
            route = plan_route(layout, constraints.robot)
            if route is not None:
                layout.route = route[1:] if self.waypoints else None
                layout.roadmap = self._roadmap
                return layout
        fix = "Lower scene.obstacles, or widen" if count else "Widen"
        raise ConfigError(
            f"The robot, {2 * constraints.robot.inner_radius:.2g} m wide, cannot get from "
            f"scene.start to scene.goal. {fix} the gaps, or move one of them."
        )

    def _draw_ends(self, rng: np.random.Generator, constraints: Constraints) -> tuple[Array, Array]:
        """Draw a start pose and a goal pose that lie scene.goal_distance apart."""
        near, far = self.goal_distance or (0, math.inf)
        for _ in range(TRIES):
            start = self._draw("start", rng, constraints)
            goal = self._draw("goal", rng, constraints)
            apart = math.dist(start[:2], goal[:2])
            if near <= apart <= far and apart > constraints.arrival_radius:
                return start, goal
        raise ConfigError(
            "No goal lies beyond task.arrival_radius and within scene.goal_distance of a start. "
            "Change one of those, or move scene.start or scene.goal."
        )

    def _draw(self, key: str, rng: np.random.Generator, constraints: Constraints) -> Array:
        """Return a pose in one of the regions, with room for the robot as it stands there."""
        ranges = self._ranges[key]
        robot = constraints.robot
        shapes = self._shapes_at_start if key == "start" else self._shapes
        # Unless it is given a heading, it must have room to turn.
        outlines = [
            (0.0, 0.0, robot.outer_radius) if region.yaw is None else robot.outline
            for region in getattr(self, key)
        ]
        for _ in range(TRIES):
            k = int(rng.integers(len(ranges)))
            x, y, yaw = ranges[k, 0] + rng.random(3) * (ranges[k, 1] - ranges[k, 0])
            if _gap(shapes, x, y, yaw, outlines[k]) > self.start_margin - 1e-9:
                return np.array([x, y, math.remainder(yaw, math.tau)])
        raise ConfigError(
            f"scene.{key} has no spot with room for the robot. Move it, or lower "
            f"scene.start_margin from {self.start_margin:g} m."
        )

    @cached_property
    def _mirror_image(self) -> "Listed":
        """This layout, flipped from top to bottom within its bounds."""
        _, bottom, _, top = self.bounds

        def flip(y: float) -> float:
            flipped = bottom + top - y
            # Rounding must not take a point on the bounds beyond them.
            return min(max(flipped, bottom), top) if bottom <= y <= top else flipped

        def flip_line(points: Sequence[tuple[float, float]]) -> tuple[tuple[float, float], ...]:
            return tuple((x, flip(y)) for x, y in points)

        return replace(
            self,
            walls=tuple(map(flip_line, self.walls)),
            boxes=tuple(replace(box, y=flip(box.y), yaw=-box.yaw) for box in self.boxes),
            cylinders=tuple(replace(post, y=flip(post.y)) for post in self.cylinders),
            start=tuple(region.flipped(flip) for region in self.start),
            goal=tuple(region.flipped(flip) for region in self.goal),
            people=tuple(replace(entry, path=flip_line(entry.path)) for entry in self.people),
            mirror=False,
        )

    @cached_property
    def _cast(self) -> Cast:
        return self._cast_among(self._shapes)

    def _cast_among(self, shapes: Array) -> Cast:
        radius = float(self.pedestrian_radius)
        return Cast(self.people, shapes, self.bounds, radius, self.pedestrian_speed)

    @cached_property
    def _peoples_starts(self) -> Array:
        return self._cast.points if self.people else np.zeros((0, 2))

    @cached_property
    def _shapes_at_start(self) -> Array:
        """What the robot must start clear of: all that stands still, and the listed people."""
        x, y = self._peoples_starts.T
        return np.vstack([self._shapes, shapes_of(x, y, radius=self.pedestrian_radius)])

    @cached_property
    def _roadmap(self) -> Roadmap | None:
        if not (self.pedestrians and self.pedestrians_roam):
            return None
        radius = float(self.pedestrian_radius)
        grid = Grid.of(self._shapes, self.bounds, radius, grid_cell(self.bounds, radius))
        return roadmap_of(self._shapes, grid, grid.free, radius)

    @cached_property
    def _ranges(self) -> dict[str, Array]:
        """The lows and highs of x, y and yaw in each region, for the start and for the goal."""
        return {
            "start": np.array([region.ranges(self.bounds) for region in self.start]),
            "goal": np.array([region.ranges(self.bounds) for region in self.goal]),
        }

    @cached_property
    def _shapes(self) -> Array:
        left, bottom, right, top = self.bounds
        rim = walls_around((right - left) / 2, (top - bottom) / 2)
        rim[:, :2] += (left + right) / 2, (bottom + top) / 2
        return np.vstack([rim, self._wall_shapes(), self._box_shapes(), self._cylinder_shapes()])

    def _wall_shapes(self) -> Array:
        segments = [
            (complex(*start), complex(*end)) for wall in self.walls for start, end in pairwise(wall)
        ]
        # The columns give each segment's midpoint, and the vector from its start to its end.
        middle, way = (np.reshape(segments, (-1, 2)) @ [[0.5, -1], [0.5, 1]]).T
        half_width = self.wall_thickness / 2
        half_length = abs(way) / 2 + half_width
        yaw = np.angle(way)
        return shapes_of(middle.real, middle.imag, half_length, half_width, yaw, kind=WALL)

    def _box_shapes(self) -> Array:
        rows = [(box.x, box.y, box.length, box.width, box.yaw) for box in self.boxes]
        x, y, length, width, yaw = np.reshape(rows, (-1, 5)).T
        return shapes_of(x, y, length / 2, width / 2, yaw)

    def _cylinder_shapes(self) -> Array:
        rows = [(cylinder.x, cylinder.y, cylinder.radius) for cylinder in self.cylinders]
        x, y, radius = np.reshape(rows, (-1, 3)).T
        return shapes_of(x, y, radius=radius)


@compiled
def _gap(
    shapes: Array, x: float, y: float, yaw: float, outline: tuple[float, float, float]
) -> float:
    """Return the gap between the robot's outline at that pose and the nearest shape."""
    return nearest(shapes, len(shapes), x, y, yaw, outline)[0]


@compiled
def _scatter(
    seed: int, shapes: Array, count: int, area: Array, sizes: Span, kept_free: Array, room: float
) -> bool:
    """Fill the last rows with obstacles that overlap nothing, and leave room at some points."""
    np.random.seed(seed)
    placed = len(shapes) - count
    for _ in range(TRIES + 50 * count):
        shape = shapes[placed]
        size = draw_obstacle(shape, 1.0, sizes)
        x = shape[X] = (area[0] + area[2] + shape[X] * (area[2] - area[0])) / 2
        y = shape[Y] = (area[1] + area[3] + shape[Y] * (area[3] - area[1])) / 2
        apart = np.hypot(kept_free[:, 0] - x, kept_free[:, 1] - y).min()
        if apart > size + room and least_distance(shapes[:placed], x, y) > size:
            placed += 1
        if placed == len(shapes):
            return True
    return False
