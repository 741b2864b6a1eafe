"""The planner that follows ORCA. Velocities are complex numbers in the robot's frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from navsim import Array, ConfigError, Positive, Quantity, Share, Task, register_policy

from ..drives.differential import turn_and_go
from ..geometry.compiled import compiled
from ..geometry.orca import avoiding, nearest_allowed
from ..rules import NavigationRules
from .planner import Length, Margin, Planner, Situation

PEOPLE = ("pedestrian_positions", "pedestrian_velocities", "pedestrian_mask")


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
        back = self.drive.actions.least[0]
        limits = self.drive.actions.limits
        if self.drive.moves_sideways:
            preferred = robot.top_speed * np.exp(1j * np.angle(aim))
            velocity = self._nearest_safe(robot, preferred, 0, back, sideways=limits[1])
            return np.array([velocity.real, velocity.imag, turn])
        # A point ahead of the axle can move in any direction (Snape and others, 2010).
        centre = self.drive.chassis.axle + self.lead
        sideways = self.lead * limits[1]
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
        limit_normals = [1, -1j, 1j]
        limit_bounds = [back, -sideways, -sideways]

        # Toward a point it may go as fast as leaves the gap open, which rest always does.
        points = robot.map.points
        point_normals = (centre - points) / (abs(centre - points) + 1e-9)
        room = np.maximum(abs(points) - radius - self.obstacle_margin, 0)
        point_bounds = -room / max(self.obstacle_horizon, task.dt)

        people_normals, people_bounds = _avoiding_all(
            offsets=self.people(robot.seen) - centre,
            velocity=velocity_now,
            velocities=complex(ahead, left) + _in_sight(robot.seen, "pedestrian_velocities"),
            radius=radius + abs(centre) + task.scene.largest_pedestrian_radius + self.margin,
            horizon=float(self.horizon),
            dt=float(task.dt),
            responsibility=float(self.responsibility),
        )
        return nearest_allowed(
            preferred=complex(preferred),
            top_speed=float(robot.top_speed),
            normals=np.concatenate([limit_normals, point_normals, people_normals]),
            bounds=np.concatenate([limit_bounds, point_bounds, people_bounds]),
            hard=len(limit_normals) + len(points),
        )


def _in_sight(seen: Mapping[str, Array], name: str) -> Array:
    """Return an observed vector of each person in sight, as complex numbers."""
    vectors: Array = seen[name].reshape(-1, 2) @ [1, 1j]
    return vectors[seen["pedestrian_mask"] > 0.5]


@compiled
def _avoiding_all(
    offsets: Array,
    velocity: complex,
    velocities: Array,
    radius: float,
    horizon: float,
    dt: float,
    responsibility: float,
) -> tuple[Array, Array]:
    """Return the normals and the bounds of the constraints that avoid these people."""
    normals = np.empty(len(offsets), np.complex128)
    bounds = np.empty(len(offsets))
    for k in range(len(offsets)):
        normals[k], bounds[k] = avoiding(
            offsets[k], velocity, velocities[k], radius, horizon, dt, responsibility
        )
    return normals, bounds
