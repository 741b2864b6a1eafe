"""Two driven wheels on one axle."""

import math
from importlib.resources import files

from navsim import Actions, Array

from .drive import WHEEL_RADIUS, Drive


class Differential(Drive):
    @property
    def actions(self) -> Actions:
        limits = (self.limits.speed, self.limits.turn_rate)
        return Actions(("speed", "turn_rate"), ("m/s", "rad/s"), limits)

    @property
    def rate_limits(self) -> tuple[float, ...]:
        return self.limits.acceleration, self.limits.turn_acceleration

    @property
    def half_track(self) -> float:
        """From the centre to a wheel."""
        return 0.65 * (self.outline[1] + self.outline[2])

    def twists(self, commands: Array) -> Array:
        return commands

    def wheel_rates(self, commands: Array) -> Array:
        rims: Array = commands[:, :1] + commands[:, 1:] * (-self.half_track, self.half_track)
        return rims / WHEEL_RADIUS

    def urdf(self) -> str:
        half_length, half_width, radius = self.outline
        hull = f'<box size="{2 * half_length} {2 * half_width} 0.4"/>'
        template = files(__package__).joinpath("differential.urdf").read_text(encoding="utf-8")
        return template.format(
            hull=f'<cylinder radius="{radius}" length="0.4"/>' if radius else hull,
            half_track=self.half_track,
            caster=0.8 * (half_length + radius),
            inertia=6 * (math.hypot(half_length, half_width) + radius) ** 2,
            spin=0.2 / max(1, self.limits.speed) ** 2,  # a faster robot is geared down less
            wheel_radius=WHEEL_RADIUS,
        )
