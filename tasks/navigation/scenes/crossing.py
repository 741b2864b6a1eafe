"""A circle that the robot crosses while people cross it too."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import ConfigError

from ..world.layout import NO_SHAPES, Layout
from .scene import Constraints, People, Scene, count_for, register_scene

SCATTER = 0.5  # metres along each axis, about a person's point on the circle
TRIES = 1000


@register_scene("crossing")
@dataclass(frozen=True, kw_only=True)
class Crossing(Scene):
    """Everyone starts near the circle, and makes for the opposite point. There are no walls."""

    radius: Annotated[float, Field(ge=1, le=50)] = 4.0
    pedestrians: People = 5

    def layout(self, seed: int, constraints: Constraints) -> Layout:
        if constraints.arrival_radius >= 2 * self.radius:
            raise ConfigError("Episodes would start at the goal. Lower task.arrival_radius.")
        rng = np.random.default_rng(seed)
        count = count_for(seed, self.pedestrians, 1)
        person_radius = self.pedestrian_radius
        berth = (
            person_radius + max(person_radius, constraints.robot.outer_radius) + self.start_margin
        )
        taken = [-1j * self.radius]
        for angle, dx, dy in (rng.random(3).tolist() for _ in range(TRIES)):
            if len(taken) > count:
                break
            point = self.radius * 1j ** (4 * angle) + SCATTER * complex(2 * dx - 1, 2 * dy - 1)
            if all(min(abs(point - other), abs(point + other)) > berth for other in taken):
                taken.append(point)
        if len(taken) <= count:
            raise ConfigError(
                "The circle has no room for its pedestrians. Raise scene.radius, or lower "
                "scene.pedestrians."
            )
        starts = np.column_stack([np.real(taken), np.imag(taken)])[1:]
        edge = self.radius + 2
        return Layout(
            NO_SHAPES,
            (-edge, -edge, edge, edge),
            np.array([0, -self.radius, math.pi / 2]),
            np.array([0.0, self.radius]),
            itineraries=np.stack([starts, -starts], axis=1),
            paces=rng.uniform(*self.pedestrian_speed, count),
        )
