"""What every goal rule provides."""

from abc import abstractmethod

from navsim import Array, State

from ..rules import NavigationRules
from ..sensors.sensor import Sensor


class GoalRule(Sensor):
    """A sensor of the goal, which also says when that is reached and may move it on."""

    @staticmethod
    @abstractmethod
    def reached(rules: NavigationRules, state: State) -> Array:
        """Flag each robot that has reached its goal."""

    def advance(self) -> bool:
        """Move goals on between two steps, and return whether any reading changed."""
        return False
