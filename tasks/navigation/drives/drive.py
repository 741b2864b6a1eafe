"""What every drive provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, ClassVar

from pydantic import Field

from navsim import Actions, Array, Positive, Settings

from ..geometry.shapes import Outline
from .chassis import Chassis, Dimensions

WHEEL_RADIUS = 0.1  # metres, where neither config nor URDF says, unless the robot is smaller

Speed = Annotated[float, Field(gt=0, le=5)]


def usual_wheel_radius(outline: Outline) -> float:
    """Return the wheel radius of a stand-in. Wheels wider than the robot would tip it over."""
    _, half_width, radius = outline
    to_side = half_width + radius
    return WHEEL_RADIUS if to_side >= WHEEL_RADIUS else to_side / 2


@dataclass(frozen=True, kw_only=True)
class Limits(Settings):
    """The robot's greatest speeds and accelerations. Each drive reads those that apply to it."""

    speed: Speed  # m/s
    reverse_speed: Annotated[float, Field(ge=0, le=5)] | None = None  # null is `speed`
    lateral_speed: Speed | None = None  # null is `speed`
    acceleration: Positive  # m/s^2
    turn_rate: Annotated[float, Field(gt=0, le=10)] = 1.0  # rad/s
    turn_acceleration: Positive = 3.0  # rad/s^2
    steering: Annotated[float, Field(ge=0.05, le=1.4)] = 0.6  # rad
    steering_rate: Positive = 3.0  # rad/s

    @property
    def reverse(self) -> float:
        """The greatest speed in reverse."""
        return self.speed if self.reverse_speed is None else self.reverse_speed


@dataclass(frozen=True)
class Drive(ABC):
    """A robot's kinematics: which commands it takes, and the motion that they give.

    Commands are in SI units, with a row for each robot. The first column is the speed.
    """

    limits: Limits
    chassis: Chassis

    moves_sideways: ClassVar[bool] = False  # its second command is a speed to the left
    is_steered: ClassVar[bool] = False  # its second command is a steering angle
    motion_quantities: ClassVar[tuple[str, ...]]  # those that tell where each command now stands

    @staticmethod
    @abstractmethod
    def usual_chassis(outline: Outline, given: Dimensions) -> Chassis:
        """Return the chassis for a robot that has no URDF."""

    @property
    @abstractmethod
    def actions(self) -> Actions:
        """The commands, and their limits."""

    @property
    @abstractmethod
    def rate_limits(self) -> tuple[float, ...]:
        """How much each command may change in a second."""

    @abstractmethod
    def twists(self, commands: Array) -> Array:
        """Return the centre's speed ahead, its speed to the left, and the turn rate."""

    @abstractmethod
    def commands_for(self, twists: Array) -> Array:
        """Return the commands that ask for these twists, as a ROS Twist message does."""

    @abstractmethod
    def targets(self, commands: Array) -> Array:
        """Return PyBullet's targets: the driven wheels' rates, then the hinges' angles.

        With no wheels, they are the twist.
        """

    @abstractmethod
    def toward(self, aim: Array, speed: Array) -> Array:
        """Return the commands that make for `aim`, a complex point in the robot's frame.

        At a negative speed, they make for the opposite point.
        """

    @property
    def turning_radius(self) -> float:
        """The least turning radius, at the axle. It is 0 for a drive that turns on the spot."""
        return 0.0

    @property
    def top_turn_rate(self) -> float:
        return self.limits.turn_rate

    @property
    def kept_at_rest(self) -> tuple[bool, ...]:
        """Flag the commands that outlast a sudden stop. Angles do, and rates do not."""
        return tuple(unit == "rad" for unit in self.actions.units)

    def _speed_and(self, *others: tuple[str, str, float]) -> Actions:
        """Return the actions: the speed, then `others`, each a name, a unit and a limit."""
        names, units, limits = zip(("speed", "m/s", self.limits.speed), *others, strict=True)
        lowest_speed = -self.limits.reverse + 0.0  # adding 0.0 turns -0.0 into 0.0
        other_lows = [-limit for limit in limits[1:]]
        return Actions(names, units, limits, lows=(lowest_speed, *other_lows))
