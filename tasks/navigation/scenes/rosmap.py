"""A user's own ROS maps, with starts and goals drawn from their connected free space."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import Array, ConfigError, Setup

from ..geometry.planning import Grid, length_of
from ..geometry.shapes import distances
from ..world.layout import Layout, ShapeIndex, bounds_around
from ..world.roadmap import Roadmap
from .occupancy import Occupancy, read_map
from .scene import ROUTE_MARGIN, Constraints, Scene, Span, register_scene
from .survey import roadmap_of

MAX_MAPS = 100
TRIES = 200
DETOUR = 4.0  # metres that a route may stray from the box around its ends
LEAST_REGION = 4.0  # square metres of room that make a region worth a warning


@register_scene("map")
@dataclass(frozen=True, kw_only=True)
class RosMap(Scene):
    path: Path | Annotated[tuple[Path, ...], Field(min_length=1, max_length=MAX_MAPS)]
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.2  # of several maps, the last, for the test
    goal_distance: Span = (5.0, 15.0)  # shrunk to fit a small map
    start: tuple[float, float] | tuple[float, float, float] | None = None  # x, y and perhaps yaw
    goal: tuple[float, float] | None = None
    region: tuple[float, float] | None = None  # any point of the free space to draw ends from
    unexplored_is_wall: bool = True  # or else the map's free_thresh decides
    pedestrians_roam: bool = True  # or else they keep to straight walks near the robot

    def __post_init__(self) -> None:
        if len(self.paths) > 1 and (self.start or self.goal or self.region):
            raise ValueError("start, goal and region are points of one map. Set them to null.")

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.path if isinstance(self.path, tuple) else (self.path,)

    def files(self) -> Sequence[Path]:
        files = []
        for path, occupancy in self.occupancies.items():
            files += [path, occupancy.image]
        return files

    def worlds_played(self, setup: Setup) -> Sequence[Path]:
        """Return only the images, since two maps' YAML files may well have the same text."""
        return [self.occupancies[path].image for path in self._paths_for(setup)]

    def fixed_episodes(self, setup: Setup) -> int | None:
        return 1 if self.goal and self.start and len(self.start) == 3 else None

    def layout(self, seed: int, constraints: Constraints) -> Layout:
        paths = self._paths_for(constraints.setup)
        rng = np.random.default_rng(seed)
        terrain = self._terrain(paths[seed % len(paths)], constraints)
        route = terrain.route(rng)
        yaw = self.start[2] if self.start and len(self.start) == 3 else rng.uniform(-np.pi, np.pi)
        bounds = bounds_around(route)
        start = np.append(route[0], yaw)
        layout = Layout(terrain.shapes, bounds, start, route[-1], route[1:], terrain.index)
        if self.pedestrians and self.pedestrians_roam:
            layout.roadmap = terrain.roadmap
        return layout

    def warnings(self, constraints: Constraints) -> Sequence[str]:
        choices = [self._terrain(path, constraints).choice for path in self.paths]
        return [choice for choice in choices if choice]

    def _paths_for(self, setup: Setup) -> tuple[Path, ...]:
        """Return the held-out maps for the test split, and the rest for the others."""
        count = len(self.paths)
        if setup.unseen or not self.holdout or count == 1:
            return self.paths
        held = min(max(round(self.holdout * count), 1), count - 1)
        return self.paths[-held:] if setup.split == "test" else self.paths[:-held]

    def _terrain(self, path: Path, constraints: Constraints) -> "_Terrain":
        """Return the map as prepared for this robot. That is done once, and kept."""
        radius = constraints.robot.outer_radius
        arrival_radius = constraints.arrival_radius
        key = (path, radius, arrival_radius)
        if key not in self._terrains:
            try:
                self._terrains[key] = _Terrain(self, path, radius, arrival_radius, slack=1.0)
            except ConfigError:  # a cramped map
                self._terrains[key] = _Terrain(self, path, radius, arrival_radius, slack=0.3)
        return self._terrains[key]

    @cached_property
    def occupancies(self) -> dict[Path, Occupancy]:
        occupancies: dict[Path, Occupancy] = {}
        for path in self.paths:
            occupancy = read_map(path, self.unexplored_is_wall)
            for other, seen in occupancies.items():
                if np.array_equal(seen.cells, occupancy.cells):
                    raise ConfigError(
                        f"scene.path has one map twice, as {other} and {path}, so the test might "
                        "not be held out. Drop one."
                    )
            occupancies[path] = occupancy
        return occupancies

    @cached_property
    def _terrains(self) -> dict[tuple[Path, float, float], "_Terrain"]:
        return {}


class _Terrain:
    """A map as one robot finds it. `slack` scales the room that it is given."""

    def __init__(
        self, scene: RosMap, path: Path, radius: float, arrival_radius: float, slack: float
    ) -> None:
        self._scene = scene
        self._path = path
        occupancy = scene.occupancies[path]
        self.shapes = occupancy.boxes()
        self.index = ShapeIndex(self.shapes)
        left, bottom = self.shapes[:, :2].min(0)
        right, top = self.shapes[:, :2].max(0)
        self._bounds = (left, bottom, right, top)
        cell = max(0.1, radius / 2) * (1 + slack) / 2
        self._grid = Grid.of(self.shapes, self._bounds, radius + slack * ROUTE_MARGIN, cell)
        x, y = (np.arange(size, dtype=np.float32) * cell for size in self._grid.free.shape)
        x, y = left + x[:, None], bottom + y
        self._grid.free[~occupancy.covers(x, y)] = False

        explored = self._grid.free & ~occupancy.is_unexplored(x, y)
        floor, self.choice = self._choose_floor(explored, radius, cell)
        roomy = Grid.of(self.shapes, self._bounds, radius + slack * scene.start_margin, cell).free
        self._spots = roomy & floor
        self._points = self._grid.origin + np.argwhere(self._spots) * cell
        if len(self._points) == 0:
            raise ConfigError(
                f"{path} has no room for a robot {2 * radius:.2f} m across. "
                "Check its resolution, negate and thresholds. If its floor is the grey that ROS "
                "saves for unexplored space, set scene.unexplored_is_wall=false."
            )
        self._far = min(scene.goal_distance[1], 0.7 * math.hypot(*np.ptp(self._points, axis=0)))
        shrunk = scene.goal_distance[0] * self._far / scene.goal_distance[1]
        self._near = max(shrunk, arrival_radius + 0.2)
        if scene.start and scene.goal and math.dist(scene.start[:2], scene.goal) <= arrival_radius:
            raise ConfigError("scene.start is within task.arrival_radius of scene.goal. Move one.")
        if scene.start and scene.goal:
            self._first_route = self._join_ends()
        else:
            self._first_route = self._draw(np.random.default_rng(0))

    def _choose_floor(self, explored: Array, radius: float, cell: float) -> tuple[Array, str]:
        """Flag the cells of the connected region that the user named, or else of the largest.

        Also return a warning, which is empty unless there was a choice that the user did not make.
        """
        from scipy.ndimage import label  # slow to import, and only maps need it

        regions = label(self._grid.free)[0]
        named = [self._checked(key, regions, radius) for key in ("start", "goal", "region")]
        chosen = next((region for region in named if region), 0)
        # Ends lie in unexplored space only where there is no other.
        candidates = explored[regions == chosen] if chosen else explored
        has_explored = candidates.sum() * cell**2 > 1
        floor = explored if has_explored else self._grid.free
        if chosen:
            return floor & (regions == chosen), ""
        areas = np.bincount(regions[floor], minlength=2) * cell**2
        largest = int(areas.argmax())
        return floor & (regions == largest), self._describe_choice(regions * floor, areas)

    @cached_property
    def roadmap(self) -> Roadmap | None:
        """The ways of people, who go wherever they can walk from where the robot drives."""
        from scipy.ndimage import label

        radius = float(self._scene.pedestrian_radius)
        cell = min(max(radius / 2.5, 0.05), self._grid.cell)
        grid = Grid.of(self.shapes, self._bounds, radius, cell)
        x, y = (np.arange(size, dtype=np.float32) * cell for size in grid.free.shape)
        x, y = grid.origin[0] + x[:, None], grid.origin[1] + y
        occupancy = self._scene.occupancies[self._path]
        grid.free[~occupancy.covers(x, y)] = False
        regions = label(grid.free)[0]
        is_robots = np.zeros_like(grid.free)
        is_robots[tuple(grid.cells(self._points).T)] = True
        is_reached = np.isin(regions, np.unique(regions[is_robots])) & grid.free
        floor = is_reached & (is_robots | ~occupancy.is_unexplored(x, y))
        return roadmap_of(self.shapes, grid, floor, radius)

    def route(self, rng: np.random.Generator) -> Array:
        """Return an episode's route, from its start to its goal."""
        if self._scene.start and self._scene.goal:
            return self._first_route
        return self._draw(rng)

    def _join_ends(self) -> Array:
        route = self._grid.route(np.array(self._scene.start)[:2], np.array(self._scene.goal))
        if route is None:
            raise ConfigError("The robot cannot get from scene.start to scene.goal. Move one.")
        return route

    def _draw(self, rng: np.random.Generator) -> Array:
        """Draw a route from or to the fixed end, if there is one, or else between any two."""
        fixed_end = self._scene.start or self._scene.goal
        tries = TRIES if self._near <= self._far else 0
        for _ in range(tries):
            if fixed_end:
                anchor = np.array(fixed_end[:2])
            else:
                anchor = self._points[rng.integers(len(self._points))]
            away, bearing = rng.uniform((self._near, -np.pi), (self._far, np.pi), (64, 2)).T
            cells = self._grid.cells(anchor + (away * [np.cos(bearing), np.sin(bearing)]).T)
            others = self._grid.origin + cells * self._grid.cell
            apart = np.hypot(*(others - anchor).T)
            fits = self._spots[tuple(cells.T)] & (self._near <= apart) & (apart <= self._far)
            if not fits.any():
                continue
            route = self._grid.route(anchor, others[fits][0], DETOUR)
            if route is not None and length_of(route) <= 1.3 * self._scene.goal_distance[1]:
                return route[::-1] if self._scene.goal else route
        raise ConfigError(
            f"{self._path} has no room for a start and a goal {self._near:.1f} m apart. "
            "Lower task.arrival_radius or scene.goal_distance, or check the map's resolution."
        )

    def _describe_choice(self, regions: Array, areas: Array) -> str:
        """Say which region the episodes lie in, if several are large enough to drive in."""
        from scipy.ndimage import distance_transform_cdt

        large = [k for k in np.argsort(-areas) if areas[k] >= LEAST_REGION]
        if len(large) < 2:
            return ""

        def spot(region: int) -> str:
            depth = distance_transform_cdt(regions == region)
            x, y = self._grid.origin + self._grid.cell * np.argwhere(depth == depth.max())[0]
            return f"[{x:.2f},{y:.2f}]"

        choice = (
            f"{self._path.name} has {len(large)} free regions that the robot cannot drive "
            f"between. Episodes lie in the largest, of {areas[large[0]]:.0f} m² around "
            f"{spot(large[0])}."
        )
        if len(self._scene.paths) != 1:
            return choice
        return choice + (
            " To choose another, name a point in it. For the next largest, of "
            f"{areas[large[1]]:.0f} m²: 'scene.region={spot(large[1])}'"
        )

    def _checked(self, key: str, regions: Array, radius: float) -> int:
        """Return the region of the user's start or goal, or 0 if none was given."""
        setting = getattr(self._scene, key)
        if setting is None:
            return 0
        point = np.array(setting[:2])
        region = int(regions[tuple(self._grid.cells(point))])
        on_map = self._scene.occupancies[self._path].covers(point[0], point[1])
        if not (region and on_map) or distances(self.shapes, *point).min() <= radius:
            raise ConfigError(
                f"scene.{key} {list(setting)} is off the map, or too near something for the robot. "
                "Give a free spot, in metres in the map's frame."
            )
        return region
