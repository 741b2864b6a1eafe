"""Where the robot is, how it moves, and what it was last commanded."""

import math

from navsim import Array, Quantity

from ..geometry.compiled import compiled
from ..rules import NavigationRules
from ..world.state import World
from .sensor import Sensor


class Odometry(Sensor):
    def __init__(self, rules: NavigationRules, world: World) -> None:
        super().__init__(rules, world)
        # The world already holds most of them, and keeps those current.
        self.readings |= {
            "position": world.pose[:, :2],
            "yaw": world.pose[:, 2],
            "velocity": world.velocity[:, :2],
            "forward_speed": world.forward_speed,
            "turn_rate": world.velocity[:, 2],
            "acceleration": world.acceleration[:, :2],
            "turn_acceleration": world.acceleration[:, 2],
            "command": world.command,
        }
        if rules.robot.drivetrain.is_steered:
            self.readings["steering"] = world.motor_output[:, 1]
        if "steering_set_point" in self.readings:
            self.readings["steering_set_point"] = world.set_point[:, 1]

    @staticmethod
    def quantities(rules: NavigationRules) -> dict[str, Quantity]:
        units = rules.actions().units
        quantities = {
            "position": Quantity("The robot's centre", "m", (2,), "world"),
            "yaw": Quantity("Its heading, from -pi to pi", "rad", (), "world"),
            "velocity": Quantity("Its velocity; in a crash, that at impact", "m/s", (2,), "world"),
            "speed": Quantity("The length of its velocity", "m/s"),
            "forward_speed": Quantity("Its speed ahead; negative in reverse", "m/s", (), "robot"),
            "turn_rate": Quantity("Its yaw rate, anticlockwise", "rad/s"),
            "acceleration": Quantity("The mean over the last step", "m/s^2", (2,), "world"),
            "turn_acceleration": Quantity(
                "Of its yaw, over the last step", "rad/s^2", optional=True
            ),
            "command": Quantity(
                "The last action, in SI units", ", ".join(units), (len(units),), "robot"
            ),
        }
        if rules.robot.drivetrain.moves_sideways:
            quantities["lateral_speed"] = Quantity("Its speed to the left", "m/s", (), "robot")
        if rules.robot.drivetrain.is_steered:
            quantities["steering"] = Quantity("The steering angle, to the left", "rad")
            if not rules.has_exact_motors:
                doc = "The angle asked of the motor, which a policy is given in place of steering"
                quantities["steering_set_point"] = Quantity(doc, "rad", optional=True)
        return quantities

    def update(self, envs: Array) -> None:
        world = self.world
        _speeds(envs, world.facing, world.velocity, self.readings["speed"], world.forward_speed)
        if world.robot.drivetrain.moves_sideways:
            cos, sin = world.facing.T
            self.readings["lateral_speed"][:] = (
                cos * world.velocity[:, 1] - sin * world.velocity[:, 0]
            )


@compiled
def _speeds(envs: Array, facing: Array, velocity: Array, speed: Array, forward: Array) -> None:
    """Write each robot's speed, and the part of it that is along its heading."""
    for env in envs:
        vx, vy = velocity[env, 0], velocity[env, 1]
        speed[env] = math.sqrt(vx * vx + vy * vy)
        forward[env] = vx * facing[env, 0] + vy * facing[env, 1]
