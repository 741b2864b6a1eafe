"""Regulated pure pursuit (Macenski and others, 2023), along the local map's cheapest way."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import Array, NonNegative, Positive, Share, register_policy

from ..drives import Ackermann
from .planner import Length, Situation
from .rollouts import PredictingPlanner

# Of its look-ahead. In a doorway, the arc to a far point cuts the corner.
SHORTER_REACHES = (1.0, 0.5, 0.25)


@register_policy("pure_pursuit")
@dataclass(kw_only=True)
class PurePursuit(PredictingPlanner):
    """Follows an arc to a point on its path. It slows in curves and near obstacles."""

    horizon: Annotated[float, Field(ge=0.5, le=20)] = 0.6  # seconds. It stops for a collision in it
    look_ahead: Length = 0.5  # metres, at rest
    look_ahead_time: NonNegative = 0.5  # seconds of travel that are added to that
    slow_radius: Length = 0.9  # metres. In a tighter curve it slows in proportion
    slow_gap: Length = 0.3  # metres. Likewise, nearer an obstacle
    least_speed: Share = 0.25  # of its top speed, to which those two may slow it
    turn_in_place: Positive = 0.785  # radians off the path, beyond which it does so if it can

    def command(self, robot: Situation) -> Array:
        reach = self.look_ahead + self.look_ahead_time * abs(robot.motion[0])
        for fraction in SHORTER_REACHES:
            command = self._pursue(robot, fraction * reach)
            held = np.tile(command, (1, len(self.times), 1))
            if command[0] == 0 or not self.predict(robot, held).collision.item():
                return command
        command[0] = 0
        return command

    def _pursue(self, robot: Situation, reach: float) -> Array:
        """Return the command that makes for the point `reach` metres along the cheapest way."""
        drive = self.drive
        local = robot.map
        aim = local.path(reach, robot.waypoint) - drive.chassis.axle
        if abs(np.angle(aim)) > self.turn_in_place and not drive.turning_radius:
            turning: Array = drive.toward(np.array([aim]), np.zeros(1))[0]
            return turning
        # Toward a point behind it, the arc would be a wide one.
        aside = aim.imag if aim.real > 0 else math.copysign(abs(aim), aim.imag)
        curvature = 2 * aside / (abs(aim) ** 2 + 1e-9)
        gap = local.gap()
        regulated = min(1 / max(abs(curvature) * self.slow_radius, 1), gap / self.slow_gap)
        speed = robot.top_speed * max(regulated, self.least_speed)
        return self._along(curvature, speed)

    def _along(self, curvature: float, speed: float) -> Array:
        """Return the command that follows an arc of that curvature, within the drive's limits."""
        drive = self.drive
        if isinstance(drive, Ackermann):
            steered: Array = drive.along(np.array([curvature]), np.array([speed]))[0]
            return steered.clip(drive.actions.least, drive.actions.limits)
        speed = min(speed, drive.top_turn_rate / (abs(curvature) + 1e-9))
        if drive.moves_sideways:
            return np.array([speed, 0, speed * curvature])
        return np.array([speed, speed * curvature])
