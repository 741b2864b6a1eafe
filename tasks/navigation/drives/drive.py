"""What every drive provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from navsim import Actions, Array, Positive, Settings

from ..geometry.shapes import Outline

WHEEL_RADIUS = 0.1  # metres


@dataclass(frozen=True)
class Limits(Settings):
    speed: Annotated[float, Field(gt=0, le=5)]  # m/s
    turn_rate: Annotated[float, Field(gt=0, le=10)]  # rad/s
    acceleration: Positive  # m/s^2
    turn_acceleration: Positive  # rad/s^2


@dataclass(frozen=True)
class Drive(ABC):
    """Commands are in SI units, with a row for each robot and a column for each action."""

    limits: Limits
    outline: Outline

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
        """The speed and the turn rate that they give, where nothing slips."""

    @abstractmethod
    def wheel_rates(self, commands: Array) -> Array:
        """In rad/s, for the first joints of the URDF."""

    @abstractmethod
    def urdf(self) -> str:
        """The robot's model, for PyBullet."""
