"""Driven wheels on either side, which turn the robot by running at different rates."""

from functools import cached_property

import numpy as np

from navsim import Actions, Array

from ..geometry.shapes import Outline
from .chassis import Chassis, Dimensions, Wheel
from .drive import Drive, usual_wheel_radius


class Differential(Drive):
    """A drive that is commanded by its speed ahead and its turn rate."""

    motion_quantities = ("forward_speed", "turn_rate")

    @staticmethod
    def usual_chassis(outline: Outline, given: Dimensions) -> Chassis:
        _, half_width, radius = outline
        y = given.track / 2 if given.track else 0.65 * (half_width + radius)
        wheel_radius = given.wheel_radius or usual_wheel_radius(outline)
        wheels = (Wheel("left", 0, y, wheel_radius), Wheel("right", 0, -y, wheel_radius))
        return Chassis(outline, wheels)

    @property
    def actions(self) -> Actions:
        return self._speed_and(("turn_rate", "rad/s", self.limits.turn_rate))

    @property
    def rate_limits(self) -> tuple[float, ...]:
        return self.limits.acceleration, self.limits.turn_acceleration

    def twists(self, commands: Array) -> Array:
        twists: Array = commands @ self._to_twists
        return twists

    @cached_property
    def _to_twists(self) -> Array:
        return np.array([[1, 0, 0], [0, -self.chassis.axle, 1.0]])

    def commands_for(self, twists: Array) -> Array:
        return twists[:, [0, 2]]

    def targets(self, commands: Array) -> Array:
        wheels = self.chassis.driven
        levers = [-self.chassis.skid * wheel.y for wheel in wheels]
        rim_speeds: Array = commands[:, :1] + commands[:, 1:] * levers
        return rim_speeds / [wheel.sign * wheel.radius for wheel in wheels]

    def toward(self, aim: Array, speed: Array) -> Array:
        return np.column_stack(turn_and_go(aim, speed))


def turn_and_go(aim: Array, speed: Array) -> tuple[Array, Array]:
    """Return a speed and a turn rate toward `aim`. The larger the heading error, the slower."""
    error = np.angle(aim)
    return speed * np.clip(1.3 - 1.5 * abs(error), 0, 1), 2.5 * error
