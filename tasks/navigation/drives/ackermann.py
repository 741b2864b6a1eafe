"""A car: one axle is steered, so that all wheels circle a point in line with the other."""

import math

import numpy as np

from navsim import Actions, Array

from ..geometry.shapes import Outline
from .chassis import Chassis, Dimensions, Wheel
from .drive import Drive, usual_wheel_radius


class Ackermann(Drive):
    """A car, commanded by the speed of its unsteered axle and a bicycle's steering angle."""

    is_steered = True
    motion_quantities = ("forward_speed", "steering")

    @staticmethod
    def usual_chassis(outline: Outline, given: Dimensions) -> Chassis:
        half_length, half_width, radius = outline
        x = given.wheelbase / 2 if given.wheelbase else 0.65 * (half_length + radius)
        y = given.track / 2 if given.track else 0.65 * (half_width + radius)
        wheel_radius = given.wheel_radius or usual_wheel_radius(outline)
        wheels = (
            Wheel("left", -x, y, wheel_radius),
            Wheel("right", -x, -y, wheel_radius),
            Wheel("front_left", x, y, wheel_radius, is_driven=False, hinge="left_hinge"),
            Wheel("front_right", x, -y, wheel_radius, is_driven=False, hinge="right_hinge"),
        )
        return Chassis(outline, wheels, axle=-x, wheelbase=2 * x)

    @property
    def actions(self) -> Actions:
        return self._speed_and(("steering", "rad", self.limits.steering))

    @property
    def rate_limits(self) -> tuple[float, ...]:
        return self.limits.acceleration, self.limits.steering_rate

    @property
    def turning_radius(self) -> float:
        return abs(self.chassis.wheelbase) / math.tan(self.limits.steering)

    @property
    def top_turn_rate(self) -> float:
        return self.limits.speed / self.turning_radius

    def twists(self, commands: Array) -> Array:
        turn = commands[:, 0] * self._curvature(commands[:, 1])
        return np.column_stack([commands[:, 0], -self.chassis.axle * turn, turn])

    def commands_for(self, twists: Array) -> Array:
        speed = twists[:, 0]
        curvature = twists[:, 2] / np.where(speed == 0, np.inf, speed)
        return self.along(curvature, speed)

    def targets(self, commands: Array) -> Array:
        speed, steering = commands.T
        rates = []
        for wheel in self.chassis.driven:
            velocity = self._wheel_velocity(wheel, steering)
            rim_speed = speed * (abs(velocity) if wheel.hinge else velocity.real)
            rates.append(rim_speed / (wheel.sign * wheel.radius))
        angles = [
            wheel.hinge_sign * self.angle_of(wheel, steering) for wheel in self.chassis.steered
        ]
        return np.column_stack([*rates, *angles])

    def angle_of(self, wheel: Wheel, steering: Array) -> Array:
        """Return a wheel's angle. The inner wheel turns further than the outer."""
        return np.angle(self._wheel_velocity(wheel, steering))

    def toward(self, aim: Array, speed: Array) -> Array:
        curvature = np.clip(np.angle(aim) * 3 * np.sign(speed), -1, 1) / self.turning_radius
        return self.along(curvature, speed)

    def along(self, curvature: Array, speed: Array) -> Array:
        """Return the commands that take the axle along a curve."""
        return np.column_stack([speed, np.arctan(curvature * self.chassis.wheelbase)])

    def _curvature(self, steering: Array) -> Array:
        curvature: Array = np.tan(steering) / self.chassis.wheelbase
        return curvature

    def _wheel_velocity(self, wheel: Wheel, steering: Array) -> Array:
        """Return a wheel's velocity, as a complex number, when the axle's is 1."""
        lever = complex(self.chassis.wheelbase if wheel.hinge else 0, wheel.y)
        return 1 + 1j * lever * self._curvature(steering)
