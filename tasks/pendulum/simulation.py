"""The task's logic, written once for both simulators."""

import numpy as np

from navsim import Array, Setup, Simulation, State

from .physics import CartPoles, FastCartPoles
from .rules import PendulumRules

VARIABLES = ("cart_position", "cart_speed", "pole_angle", "pole_speed")


class PendulumSimulation(Simulation):
    def __init__(self, task: PendulumRules, setup: Setup) -> None:
        self._task = task
        self._safe = task.tolerance.in_si()
        self._weights = np.array(task.distance_weights)
        self._held = np.zeros(setup.num_envs)
        substeps = max(1, round(task.physics_rate * task.dt))
        self._poles: CartPoles
        if setup.sim == "fast":
            self._poles = FastCartPoles(setup.num_envs, task.dt, substeps)
        else:
            from .bullet import BulletCartPoles  # so that sim=fast runs where PyBullet is missing

            self._poles = BulletCartPoles(setup, task.dt, substeps)

    def reset(self, envs: Array, seeds: Array) -> None:
        spread = self._task.start.in_si()
        for env, seed in zip(envs, seeds, strict=True):
            self._poles.place(env, np.random.default_rng(seed).uniform(-spread, spread))
        self._held[envs] = 0

    def step(self, action: Array) -> None:
        self._poles.push(action[:, 0].astype(float) * self._task.max_force)
        is_safe = (abs(self._poles.state) <= self._safe).all(axis=1)
        self._held = np.where(is_safe, self._held + 1, 0.0)

    def read(self) -> State:
        state = self._poles.state
        return {
            **dict(zip(VARIABLES, state.T, strict=True)),
            "steps_held": self._held,
            "balance_distance": (self._weights * np.square(state / self._safe)).sum(axis=1),
        }

    def photograph(self) -> Array | None:
        return self._poles.photograph()

    def close(self) -> None:
        self._poles.close()
