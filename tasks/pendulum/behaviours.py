"""Scripts for the audit."""

import numpy as np

from navsim import Array, Behaviour, Script, State

from .physics import accelerations
from .rules import PendulumRules
from .simulation import VARIABLES


def scripts(task: PendulumRules) -> dict[str, Behaviour]:
    """Return the scripted behaviours by name. Most balance the pole with an LQR controller."""
    gains = _regulator(task)
    safe_x = task.tolerance.position

    def balance(state: State, at: Array | float = 0.0) -> Array:
        error = np.column_stack([state[name] for name in VARIABLES])
        error[:, 0] -= at
        action: Array = -error @ gains.T / task.max_force
        return action

    def fall(state: State) -> Array:
        return np.where(state["pole_angle"] > 0, -1.0, 1.0)[:, None]

    def run(state: State) -> Array:
        return balance(state, state["cart_position"] + 0.3 * np.copysign(1, state["cart_position"]))

    def dodge(state: State) -> Array:
        # Step out of the safe zone before the count is up, then come back.
        is_near_success = state["steps_held"] > 0.6 * task.hold_steps
        return balance(state, np.where(is_near_success, 2 * safe_x, 0.0))

    def script(description: str, controller: Script) -> Behaviour:
        return Behaviour(description, lambda seeds: controller)

    return {
        "solve": script("balance the pole in the middle", balance),
        "fall": script("throw the pole over at once", fall),
        "run_to_rail": script("run the cart to the end of the rail", run),
        "dodge/aside": script(
            "keep the pole up just outside the safe zone, so that the episode never ends",
            lambda state: balance(state, 1.1 * safe_x),
        ),
        "dodge/briefly": script(
            "keep the pole up, and leave the safe zone whenever success draws near", dodge
        ),
    }


def _regulator(task: PendulumRules) -> Array:
    """Return the LQR gains for the cart-pole, linearised upright."""
    from scipy.linalg import solve_discrete_are  # slow to import, and only the audit needs it

    tiny = 1e-4
    # Finite differences: each column nudges one of the angle, the spin and the force.
    angle, spin, force = np.diag([tiny] * 3)
    by_angle, _, by_force = np.array(accelerations(angle, spin, force)).T / tiny
    rates = np.array([[0, 1, 0, 0], [0, 0, by_angle[0], 0], [0, 0, 0, 1], [0, 0, by_angle[1], 0]])
    a = np.eye(4) + rates * task.dt
    b = np.array([[0], [by_force[0]], [0], [by_force[1]]]) * task.dt
    q = np.diag(task.tolerance.in_si() ** -2.0)
    r = np.array([[10 / task.max_force**2]])
    p = solve_discrete_are(a, b, q, r)
    return np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a)
