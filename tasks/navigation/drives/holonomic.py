"""A base that moves in any direction as it turns: omni or mecanum wheels, or legs.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

import numpy as np

from navsim import Actions, Array

from ..geometry.shapes import Outline
from .chassis import Chassis, Dimensions
from .differential import turn_and_go
from .drive import Drive


class Holonomic(Drive):
    """A drive that is commanded by its speed ahead, its speed to the left, and its turn rate."""

    moves_sideways = True
    motion_quantities = ("forward_speed", "lateral_speed", "turn_rate")

    @staticmethod
    def usual_chassis(outline: Outline, given: Dimensions) -> Chassis:
        return Chassis(outline)

    @property
    def actions(self) -> Actions:
        limits = self.limits
        return self._speed_and(
            ("lateral_speed", "m/s", limits.lateral_speed or limits.speed),
            ("turn_rate", "rad/s", limits.turn_rate),
        )

    @property
    def rate_limits(self) -> tuple[float, ...]:
        return self.limits.acceleration, self.limits.acceleration, self.limits.turn_acceleration

    def twists(self, commands: Array) -> Array:
        return commands

    def commands_for(self, twists: Array) -> Array:
        return twists

    def targets(self, commands: Array) -> Array:
        return commands

    def toward(self, aim: Array, speed: Array) -> Array:
        velocity = speed * np.exp(1j * np.angle(aim))
        _, turn_rate = turn_and_go(aim, speed)
        return np.column_stack([velocity.real, velocity.imag, turn_rate])
