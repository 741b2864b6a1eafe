"""The cart-pole, and its fast simulator. A state is (x, speed, angle, angular speed)."""

from abc import ABC, abstractmethod

import numpy as np

from navsim import Array

CART_MASS = 1.0  # kg
POLE_MASS = 0.1  # kg
POLE_LENGTH = 1.0  # metres; a uniform rod, whose angle is positive toward +x
GRAVITY = 9.81


class CartPoles(ABC):
    """A simulator of a batch of cart-poles."""

    def __init__(self, count: int, dt: float, substeps: int) -> None:
        self.state = np.zeros((count, 4))
        self._tick = dt / substeps
        self._substeps = substeps

    def place(self, env: int, state: Array) -> None:
        self.state[env] = state

    @abstractmethod
    def push(self, force: Array) -> None:
        """Apply a force to each cart for one control step."""

    def photograph(self) -> Array | None:
        return None

    def close(self) -> None:  # noqa: B027
        """Free what the simulator holds."""


class FastCartPoles(CartPoles):
    def push(self, force: Array) -> None:
        x, speed, angle, spin = self.state.T
        for _ in range(self._substeps):  # semi-implicit Euler, as in PyBullet
            acceleration, angular = accelerations(angle, spin, force)
            speed += acceleration * self._tick
            spin += angular * self._tick
            x += speed * self._tick
            angle += spin * self._tick


def accelerations(angle: Array, spin: Array, force: Array) -> tuple[Array, Array]:
    """Return the accelerations of the cart and of the pole."""
    mass = CART_MASS + POLE_MASS
    arm = POLE_LENGTH / 2
    sin, cos = np.sin(angle), np.cos(angle)
    thrust = (force + POLE_MASS * arm * spin * spin * sin) / mass
    angular = (GRAVITY * sin - cos * thrust) / (arm * (4 / 3 - POLE_MASS * cos * cos / mass))
    return thrust - POLE_MASS * arm * angular * cos / mass, angular
