"""Where the robot is, how it moves, and what it was last commanded."""

import math

import numpy as np

from navsim import Array, Quantity

from ..geometry.compiled import compiled
from ..rules import NavigationRules
from ..world.state import World
from .sensor import Sensor


class Odometry(Sensor):
    def __init__(self, rules: NavigationRules, world: World) -> None:
        super().__init__(rules, world)
        self._speed = np.zeros(len(world.pose), np.float32)
        self.readings = {
            "position": world.pose[:, :2],
            "yaw": world.pose[:, 2],
            "velocity": world.velocity[:, :2],
            "speed": self._speed,
            "forward_speed": world.forward_speed,
            "turn_rate": world.velocity[:, 2],
            "acceleration": world.acceleration[:, :2],
            "turn_acceleration": world.acceleration[:, 2],
            "command": world.command,
        }
        self._lateral = np.zeros(len(world.pose)) if rules.robot.drive == "holonomic" else None
        if self._lateral is not None:
            self.readings["lateral_speed"] = self._lateral
        if rules.robot.drive == "ackermann":
            self.readings["steering"] = world.set_point[:, 1]

    @staticmethod
    def quantities(rules: NavigationRules) -> dict[str, Quantity]:
        units = rules.actions().units
        of_the_drive = {
            "holonomic": {"lateral_speed": Quantity("Its speed to the left", "m/s", (), "robot")},
            "ackermann": {"steering": Quantity("The steering angle, to the left", "rad")},
        }
        return {
            "position": Quantity("The robot's centre", "m", (2,), "world"),
            "yaw": Quantity("Its heading, from -pi to pi", "rad", (), "world"),
            "velocity": Quantity("Its velocity; in a crash, that at impact", "m/s", (2,), "world"),
            "speed": Quantity("The length of its velocity", "m/s"),
            "forward_speed": Quantity("Its speed ahead; negative in reverse", "m/s", (), "robot"),
            "turn_rate": Quantity("Its yaw rate, anticlockwise", "rad/s"),
            "acceleration": Quantity("The mean over the last step", "m/s^2", (2,), "world"),
            "turn_acceleration": Quantity("The same, of its yaw", "rad/s^2", optional=True),
            "command": Quantity(
                "The last action, in SI units", ", ".join(units), (len(units),), "robot"
            ),
            **of_the_drive.get(rules.robot.drive, {}),
        }

    def update(self, envs: Array) -> None:
        w = self.world
        _speeds(envs, w.facing, w.velocity, self._speed, w.forward_speed)
        if self._lateral is not None:
            self._lateral[:] = w.facing[:, 0] * w.velocity[:, 1] - w.facing[:, 1] * w.velocity[:, 0]


@compiled
def _speeds(envs: Array, facing: Array, velocity: Array, speed: Array, forward: Array) -> None:
    for env in envs:
        vx, vy = velocity[env, 0], velocity[env, 1]
        speed[env] = math.sqrt(vx * vx + vy * vy)
        forward[env] = vx * facing[env, 0] + vy * facing[env, 1]
