"""Street blocks, generated for each episode: buildings, sidewalks, furniture and pedestrians."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from navsim import Array, ConfigError, Positive

from ..compiled import compiled
from ..geometry import WALL, distances, shapes_of, walls_around
from ..planning import Grid, length_of
from .layout import ROUTE_MARGIN, START_MARGIN, Brief, Layout, Scene, Span, check_goal_distance

PLACES = 24  # in an itinerary, which is then walked backwards
HEADINGS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
CORNERS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])


@dataclass(frozen=True)
class Urban(Scene):
    """Four blocks around a crossroads. The middles of their sidewalks form a 4 x 4 lattice."""

    type: Literal["urban"] = "urban"
    size: Annotated[float, Field(le=100)] = 26.0  # metres a side
    road_width: Positive = 3.0
    sidewalk_width: Annotated[float, Field(ge=2)] = 2.5
    furniture: Annotated[int, Field(ge=0, le=200)] = 16
    pedestrians: Annotated[int, Field(ge=0, le=100)] = 9
    pedestrian_speed: Span = (0.6, 1.4)
    pedestrians_yield: bool = False
    goal_distance: Span = (5.0, 15.0)

    def __post_init__(self) -> None:
        if self.size * 0.42 < self.road_width / 2 + 2 * self.sidewalk_width + 1:
            raise ValueError("size leaves no room for buildings. Raise it, or narrow the streets.")

    @property
    def crowd(self) -> tuple[int, bool]:
        return self.pedestrians, self.pedestrians_yield

    def layout(self, seed: int, brief: Brief) -> Layout:
        check_goal_distance(self.goal_distance, brief)
        rng = np.random.default_rng(seed)
        half, walk = self.size / 2, self.sidewalk_width
        # For each axis, where the two blocks begin and end.
        kerbs = (
            rng.uniform(-0.08, 0.08, (2, 1)) * self.size + np.array([-0.5, 0.5]) * self.road_width
        )
        edges = np.hstack([np.full((2, 1), -half), kerbs, np.full((2, 1), half)])
        lanes = edges + np.array([1, -1, 1, -1]) * walk / 2
        low, high = edges[[0, 1], 2 * CORNERS].T, edges[[0, 1], 2 * CORNERS + 1].T
        centre, halves = (low + high) / 2, (high - low) / 2
        buildings = shapes_of(*centre, *(halves - walk), kind=WALL)
        shapes = np.vstack([walls_around(half), buildings, self._furniture(rng, lanes)])
        bounds = (-half - 0.5, -half - 0.5, half + 0.5, half + 0.5)

        grid = Grid.of(shapes, bounds, brief.robot.outer_radius + ROUTE_MARGIN, 0.25)
        route = self._route(rng, lanes, shapes, grid, brief.robot.outer_radius + START_MARGIN)
        return Layout(
            shapes,
            bounds,
            np.append(route[0], rng.uniform(-math.pi, math.pi)),
            route[-1],
            route[1:],
            sidewalks=shapes_of(*centre, *halves),
            itineraries=self._itineraries(rng, lanes, route[0], brief.robot.outer_radius + 1.5),
            paces=rng.uniform(*self.pedestrian_speed, self.pedestrians),
        )

    def _furniture(self, rng: np.random.Generator, lanes: Array) -> Array:
        """Posts, bins and benches, along either edge of a sidewalk."""
        count = self.furniture
        (x, y), along_y = _on_sidewalks(rng, lanes, count, trim=self.sidewalk_width * 0.6)
        aside = (2 * rng.integers(2, size=count) - 1) * (self.sidewalk_width / 2 - 0.3)
        sizes = np.array([(0, 0, 0.12), (0, 0, 0.3), (0.75, 0.25, 0)])
        length, width, radius = sizes[rng.integers(3, size=count)].T
        yaw = along_y * math.pi / 2
        return shapes_of(x + aside * along_y, y + aside * ~along_y, length, width, yaw, radius)

    def _route(
        self, rng: np.random.Generator, lanes: Array, shapes: Array, grid: Grid, room: float
    ) -> Array:
        near, far = self.goal_distance
        points = _on_sidewalks(rng, lanes, 400)[0].T + rng.uniform(-0.3, 0.3, (400, 2))
        for start, goal in points.reshape(-1, 2, 2):
            if near <= math.dist(start, goal) <= far and all(
                distances(shapes, x, y).min() > room for x, y in (start, goal)
            ):
                route = grid.route(start, goal)
                if route is not None and length_of(route) <= 1.3 * far:
                    return route
        raise ConfigError(
            "The streets have no room for the robot and a goal. Widen scene.sidewalk_width, "
            "or change scene.goal_distance."
        )

    def _itineraries(
        self, rng: np.random.Generator, lanes: Array, robot: Array, room: float
    ) -> Array:
        """Random walks over the lattice, which begin part of the way along their first leg."""
        count = self.pedestrians
        walks = _random_walks(int(rng.integers(2**32)), 3 * count + 16)
        places = lanes[[0, 1], walks] + rng.uniform(-0.3, 0.3, walks.shape)
        places[:, 0] += rng.random((len(places), 1)) * (places[:, 1] - places[:, 0])
        clear = np.hypot(*(places[:, 0] - robot).T) > room
        chosen: Array = places[np.argsort(~clear, kind="stable")[:count]]
        return chosen


def _on_sidewalks(
    rng: np.random.Generator, lanes: Array, count: int, trim: float = 0.0
) -> tuple[Array, Array]:
    """Points (2, count) down the middle of sidewalks, and whether each sidewalk runs along y."""
    axis, block = rng.integers(2, size=(2, count))
    along = lanes[axis, 2 * block] + trim
    along += rng.random(count) * (lanes[axis, 2 * block + 1] - trim - along)
    across = lanes[1 - axis, rng.integers(4, size=count)]
    return np.where(axis, [across, along], [along, across]), axis == 1


@compiled
def _random_walks(seed: int, count: int) -> Array:
    """Lattice nodes (count, PLACES, 2). No walk turns straight back."""
    np.random.seed(seed)
    walks = np.empty((count, PLACES, 2), np.int64)
    for walk in walks:
        i, j, heading = np.random.randint(4), np.random.randint(4), np.random.randint(4)
        for place in walk:
            place[0], place[1] = i, j
            while True:
                turned = (heading + np.random.randint(3) + 3) % 4
                u, v = i + HEADINGS[turned, 0], j + HEADINGS[turned, 1]
                if 0 <= u < 4 and 0 <= v < 4:
                    break
            i, j, heading = u, v, turned
    return walks
