"""What every simulator provides."""

from abc import ABC, abstractmethod

from navsim import Array


class Simulator(ABC):
    """Moves the robots, and sets the world's pose, velocity and hit."""

    def reset(self, envs: Array) -> None:  # noqa: B027
        """Take up the world's new layouts in these environments."""

    @abstractmethod
    def step(self, initial: Array, final: Array) -> None:
        """Ramp each robot's commands over one control step. Stop at first contact.

        Where the world's contacts last, stop just short of it, and at rest.
        """

    def photograph(self) -> Array | None:
        """Return an RGB picture of the first robot, or None if the simulator has no camera."""
        return None

    def close(self) -> None:  # noqa: B027
        """Free what the simulator holds."""
