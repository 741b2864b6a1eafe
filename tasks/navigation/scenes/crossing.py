"""A circle that the robot crosses while people cross it too.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import Array, ConfigError

from ..world.layout import NO_SHAPES, Layout
from .scene import Constraints, People, Scene, count_for, register_scene

TRIES = 1000
LATER_GOALS = 6  # of each person, who then walks the same way back
LEAST_TRIP = 2 / 3  # of the side of `robot_square`


@register_scene("crossing")
@dataclass(frozen=True, kw_only=True)
class Crossing(Scene):
    """Everyone starts near the circle, and makes for the opposite point. There are no walls."""

    radius: Annotated[float, Field(ge=1, le=50)] = 4.0
    pedestrians: People = 5
    scatter: Annotated[float, Field(ge=0, le=10)] = 0.5  # metres along each axis, off the circle
    new_goals: bool = False  # then people go on to other points of the circle, and not back
    robot_square: Annotated[float, Field(ge=1, le=100)] | None = None  # the side around its ends

    def layout(self, seed: int, constraints: Constraints) -> Layout:
        rng = np.random.default_rng(seed)
        start, goal = self._draw_ends(rng)
        if constraints.arrival_radius >= abs(goal - start):
            raise ConfigError("Episodes would start at the goal. Lower task.arrival_radius.")
        count = count_for(seed, self.pedestrians, 1)
        starts = self._draw_starts(rng, count, start, constraints.robot.outer_radius)
        places = np.column_stack([starts, -starts])
        paces = rng.uniform(*self.pedestrian_speed, count)
        if self.new_goals:
            later = self.radius * np.exp(2j * np.pi * rng.random((count, LATER_GOALS)))
            places = np.hstack([places, later])
        edge = max(self.radius + self.scatter + 1.5, (self.robot_square or 0) / 2 + 1)
        return Layout(
            shapes=NO_SHAPES,
            bounds=(-edge, -edge, edge, edge),
            start=np.array([start.real, start.imag, math.pi / 2]),
            goal=np.array([goal.real, goal.imag]),
            itineraries=np.stack([places.real, places.imag], axis=-1),
            paces=paces,
        )

    def _draw_ends(self, rng: np.random.Generator) -> tuple[complex, complex]:
        """Return the robot's start and goal: across the circle, or far apart in its square."""
        side = self.robot_square
        if side is None:
            return complex(0, -self.radius), complex(0, self.radius)
        while True:
            x, y, goal_x, goal_y = rng.uniform(-side / 2, side / 2, 4)
            if math.hypot(goal_x - x, goal_y - y) >= LEAST_TRIP * side:
                return complex(x, y), complex(goal_x, goal_y)

    def _draw_starts(
        self, rng: np.random.Generator, count: int, robot: complex, robot_radius: float
    ) -> Array:
        """Return the people's starts, which are clear of the others' starts and goals."""
        radius = self.pedestrian_radius
        berth = radius + max(radius, robot_radius) + self.start_margin
        taken = [robot]
        for _ in range(TRIES):
            angle, dx, dy = rng.random(3).tolist()
            if len(taken) > count:
                return np.array(taken[1:], complex)
            on_circle = self.radius * 1j ** (4 * angle)
            point = on_circle + self.scatter * complex(2 * dx - 1, 2 * dy - 1)
            if all(min(abs(point - other), abs(point + other)) > berth for other in taken):
                taken.append(point)
        raise ConfigError(
            "The circle has no room for its pedestrians. Raise scene.radius, or lower "
            "scene.pedestrians."
        )
