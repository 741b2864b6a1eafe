"""Optimal reciprocal collision avoidance (van den Berg and others, 2011).

Velocities are complex numbers in the robot's frame. A constraint is a point and a unit normal,
and allows the velocities on the side that the normal points to.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from navsim import Array, ConfigError, Positive, Quantity, Share, Task, register_policy

from ..drives.differential import turn_and_go
from ..geometry.compiled import compiled
from ..rules import NavigationRules
from .planner import Length, Margin, Planner, Situation

PEOPLE = ("pedestrian_positions", "pedestrian_velocities", "pedestrian_mask")
ROUND = np.exp(2j * np.pi * np.arange(32) / 32)


@register_policy("orca")
@dataclass(kw_only=True)
class Orca(Planner):
    """Takes the velocity nearest to the preferred one that meets no one within the horizon."""

    horizon: Positive = 2.0  # seconds, for people
    obstacle_horizon: Positive = 0.5  # seconds, for the scan's points
    margin: Margin = 0.3  # metres, added to the robot's radius for people
    obstacle_margin: Margin = 0.05  # and for the scan's points
    responsibility: Share = 1.0  # its part of each avoidance. 0.5 trusts people with the rest
    lead: Length = 0.15  # metres from a differential drive's axle to the point that it steers
    look_ahead: Length = 0.8  # metres along the cheapest way, toward which it prefers to go

    def inputs(self, task: Task) -> Sequence[str]:
        return [*super().inputs(task), *PEOPLE]

    def prepare(self, task: Task, observed: Mapping[str, Quantity]) -> None:
        if isinstance(task, NavigationRules) and task.robot.drivetrain.is_steered:
            raise ConfigError("ORCA cannot drive a steered robot. Use dwa, mppi or pure_pursuit.")
        super().prepare(task, observed)

    def people(self, seen: Mapping[str, Array]) -> Array:
        return _in_sight(seen, "pedestrian_positions")

    def command(self, robot: Situation) -> Array:
        aim = robot.map.path(self.look_ahead, robot.waypoint)
        speed, turn = turn_and_go(np.array(aim), np.array(robot.top_speed))
        (back, *_) = self.drive.actions.least
        (_, *others) = self.drive.actions.limits
        if self.drive.moves_sideways:
            preferred = robot.top_speed * np.exp(1j * np.angle(aim))
            velocity = self._nearest_safe(robot, preferred, 0, back, others[0])
            return np.array([velocity.real, velocity.imag, turn])
        # A point ahead of the axle can move in any direction (Snape and others, 2010).
        centre, sideways = self.drive.chassis.axle + self.lead, self.lead * others[0]
        preferred = complex(speed, np.clip(self.lead * turn, -sideways, sideways))
        velocity = self._nearest_safe(robot, preferred, centre, back, sideways)
        return np.array([velocity.real, velocity.imag / self.lead])

    def _nearest_safe(
        self, robot: Situation, preferred: complex, centre: float, back: float, sideways: float
    ) -> complex:
        """Return the nearest safe velocity of the point `centre` metres ahead.

        It keeps within the limits backwards and sideways.
        """
        task = self.task
        ahead, left, turn = self.drive.twists(robot.motion[None])[0]
        swing = 1j * turn * centre
        radius = task.robot.outer_radius
        velocity_now = complex(ahead, left) + swing
        change, normals = avoidance(
            self.people(robot.seen) - centre,
            swing - _in_sight(robot.seen, "pedestrian_velocities"),
            radius + abs(centre) + task.scene.pedestrian_radius + self.margin,
            self.horizon,
            task.dt,
        )
        people = np.column_stack([velocity_now + self.responsibility * change, normals])
        # Toward a point it may go as fast as leaves the gap open, which rest always does.
        points, away = robot.map.points, centre - robot.map.points
        away /= abs(away) + 1e-9
        room = np.maximum(abs(points) - radius - self.obstacle_margin, 0)
        fixed = np.column_stack([-away * room / max(self.obstacle_horizon, task.dt), away])
        limits = np.array([[back, 1], [1j * sideways, -1j], [-1j * sideways, 1j]])
        return nearest_allowed(preferred, robot.top_speed, np.vstack([limits, fixed]), people)


def _in_sight(seen: Mapping[str, Array], name: str) -> Array:
    vectors: Array = seen[name].reshape(-1, 2) @ [1, 1j]
    return vectors[seen["pedestrian_mask"] > 0.5]


def avoidance(
    positions: Array, velocities: Array, radius: float, horizon: float, dt: float
) -> tuple[Array, Array]:
    """Return the least change of velocity to the edge of each velocity obstacle.

    There is one for each neighbour. Also return that edge's outward normal. `velocities` are the
    robot's, relative to theirs.
    """
    changes, normals = np.zeros((2, len(positions)), complex)
    for k, (position, velocity) in enumerate(zip(positions, velocities, strict=True)):
        overlaps = abs(position) <= radius
        seconds = dt if overlaps else horizon
        offset = velocity - position / seconds  # from the centre of the obstacle's round end
        seen = offset * position.conjugate()
        if overlaps or seen.real < -radius * abs(offset):
            normals[k] = np.exp(1j * np.angle(offset))
            changes[k] = (radius / seconds - abs(offset)) * normals[k]
        else:
            side = 1 if seen.imag > 0 else -1
            leg = np.exp(1j * (np.angle(position) + side * math.asin(radius / abs(position))))
            normals[k] = 1j * side * leg
            changes[k] = -(velocity / normals[k]).real * normals[k]
    return changes, normals


def nearest_allowed(preferred: complex, speed: float, hard: Array, soft: Array) -> complex:
    """Return the allowed velocity nearest to the preferred one.

    If none meets every constraint, the soft ones give way equally, and no further.
    """
    region = _clipped(speed * ROUND, hard, 1e-6)
    allowed = _clipped(region, soft, 0.0)
    if len(allowed) == 0:
        low = 0.0
        high = speed + abs(soft[:, 0]).max(initial=0)
        allowed = region
        for _ in range(16):
            slack = (low + high) / 2
            narrower = _clipped(region, soft, slack)
            if len(narrower):
                high = slack
                allowed = narrower
            else:
                low = slack
    edges = np.roll(allowed, -1) - allowed
    along = (preferred - allowed) * edges.conjugate()
    if len(allowed) == 0 or (along.imag > 0).all():
        return preferred if len(allowed) else 0j
    nearest = allowed + edges * (along.real / (abs(edges) ** 2 + 1e-18)).clip(0, 1)
    return complex(nearest[abs(nearest - preferred).argmin()])


@compiled
def _clipped(polygon: Array, constraints: Array, slack: float) -> Array:
    """Return what the constraints leave of a convex polygon, whose corners run anticlockwise."""
    for k in range(len(constraints)):
        inside = ((polygon - constraints[k, 0]) * constraints[k, 1].conjugate()).real + slack
        corners = np.empty(2 * len(polygon), np.complex128)
        count = 0
        for a in range(len(polygon)):
            b = (a + 1) % len(polygon)
            if inside[a] >= 0:
                corners[count] = polygon[a]
                count = count + 1
            if inside[a] * inside[b] < 0:
                fraction = inside[a] / (inside[a] - inside[b])
                corners[count] = polygon[a] + fraction * (polygon[b] - polygon[a])
                count = count + 1
        polygon = corners[:count]
    return polygon
