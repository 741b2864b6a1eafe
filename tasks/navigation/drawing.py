"""An episode from above."""

import numpy as np

from navsim import Array, Drawing, State

from .geometry.shapes import KIND, PEDESTRIAN
from .rules import NavigationRules
from .world.crowd import PEDESTRIAN_RADIUS
from .world.layout import Layout

COLOURS = (0x94A3B8, 0x475569, 0xF59E0B)  # by kind
SIDEWALK, ARRIVAL, GOAL, ROBOT, NOSE = 0xEDE9E0, 0xC7EBD1, 0x15803D, 0x2563EB, 0xFFFFFF


def draw(task: NavigationRules, layout: Layout, states: State) -> Drawing:
    shapes, (goal_x, goal_y) = layout.in_bounds(), layout.goal
    backdrop = [
        _painted(layout.sidewalks, np.array(SIDEWALK)),
        Drawing.disc(goal_x, goal_y, task.arrival_radius, ARRIVAL),
        _painted(shapes, np.take(COLOURS, shapes[:, KIND].astype(int))),
        Drawing.disc(goal_x, goal_y, 0.12, GOAL),
    ]
    if layout.route is not None:
        backdrop.append(Drawing.disc(layout.route[:, 0], layout.route[:, 1], 0.08, GOAL))
    (x, y), yaw = states["position"].T, states["yaw"]
    half_length, half_width, radius = task.robot.outline
    ahead = 0.55 * (half_length + radius)
    actors = [
        Drawing.box(x, y, half_length, half_width, ROBOT, yaw, radius),
        Drawing.disc(x + ahead * np.cos(yaw), y + ahead * np.sin(yaw), ahead / 2, NOSE),
    ]
    if task.scene.crowd[0]:
        seen = states["pedestrian_positions"] @ np.array([1, 1j])
        people = (x + 1j * y)[:, None] + seen * np.exp(1j * yaw)[:, None]
        actors.append(
            Drawing.disc(people.real, people.imag, PEDESTRIAN_RADIUS, COLOURS[PEDESTRIAN])
        )
    return Drawing.of(layout.bounds, backdrop, actors)


def _painted(shapes: Array, colour: Array) -> Array:
    x, y, half_length, half_width, cos, sin, radius, _ = shapes.T
    return Drawing.box(x, y, half_length, half_width, colour, np.arctan2(sin, cos), radius)
