"""The pendulum: its quantities, outcomes, metrics and drawing."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from navsim import (
    Actions,
    Array,
    Behaviour,
    Drawing,
    Episode,
    Metric,
    Quantity,
    Setup,
    Simulation,
    State,
    register_task,
)

from . import behaviours
from .physics import POLE_LENGTH
from .rules import PendulumRules
from .simulation import PendulumSimulation


@register_task("pendulum")
@dataclass(frozen=True, kw_only=True)
class Pendulum(PendulumRules):
    """Balance a pole on a cart, and hold it still in the middle."""

    simulators = ("pybullet", "fast")
    traces = ("pole_angle", "cart_position", "steps_held")
    shaping = {"type": "potential", "weight": 0.2, "quantity": "balance_distance"}  # noqa: RUF012

    def quantities(self) -> Mapping[str, Quantity]:
        return {
            "cart_position": Quantity("From the middle of the rail", "m", frame="world"),
            "cart_speed": Quantity("Along the rail", "m/s", frame="world"),
            "pole_angle": Quantity("From upright, toward +x", "rad", frame="world"),
            "pole_speed": Quantity("The pole's angular speed", "rad/s", frame="world"),
            "steps_held": Quantity("Steps in a row with all four within tolerance"),
            "balance_distance": Quantity("The weighted sum of (variable / tolerance)^2"),
        }

    def actions(self) -> Actions:
        return Actions(("force",), ("N",), (self.max_force,))

    def simulation(self, setup: Setup) -> Simulation:
        return PendulumSimulation(self, setup)

    def outcomes(self, state: State) -> Mapping[str, Array]:
        return {
            "success": state["steps_held"] >= self.hold_steps,
            "pole_fell": abs(state["pole_angle"]) >= math.radians(self.fall_angle),
            "rail_limit": abs(state["cart_position"]) >= self.rail_limit,
        }

    def metric_table(self) -> Mapping[str, Metric]:
        table = {
            "mean_action": Metric(
                "The mean force, of its limit", better="lower", is_fraction=True, is_main=True
            ),
            "peak_action": Metric("The most force, of its limit", better="lower", is_fraction=True),
        }
        from_start = Metric(
            "Success from a third of the starts",
            better="higher",
            is_fraction=True,
            counts_failures=True,
        )
        for third in range(3):
            table[self._success_from_angle(third)] = from_start
            table[self._success_from_position(third)] = from_start
        return table

    def metrics(self, episode: Episode) -> Mapping[str, float]:
        angle = math.degrees(episode.states["pole_angle"][0])
        position = episode.states["cart_position"][0]
        return {
            "mean_action": abs(episode.actions).mean(),
            "peak_action": abs(episode.actions).max(),
            self._success_from_angle(_third(angle, self.start.angle)): episode.success,
            self._success_from_position(_third(position, self.start.position)): episode.success,
        }

    def _success_from_angle(self, third: int) -> str:
        return f"success_from_angle_{_span(third, self.start.angle)}_deg"

    def _success_from_position(self, third: int) -> str:
        return f"success_from_position_{_span(third, self.start.position)}_m"

    def draw(self, setup: Setup, seed: int, states: State) -> Drawing:
        x = states["cart_position"]
        angle = states["pole_angle"]
        arm = POLE_LENGTH / 2
        pole_x, pole_y = x + arm * np.sin(angle), arm * np.cos(angle)
        legend = {"cart": 0x2563EB, "pole": 0xF59E0B, "rail": 0x475569, "target": 0xE3F5E8}
        backdrop = [
            Drawing.box(0, arm, self.tolerance.position, arm + 0.1, legend["target"]),
            Drawing.box(0, 0, self.rail_limit + 0.15, 0.012, legend["rail"]),
        ]
        actors = [
            Drawing.box(x, 0, 0.15, 0.06, legend["cart"]),
            Drawing.box(pole_x, pole_y, 0.015, arm, legend["pole"], -angle),
        ]
        edge = self.rail_limit + 0.25
        return Drawing.of((-edge, -0.25, edge, POLE_LENGTH + 0.2), backdrop, actors, legend=legend)

    def behaviours(self, setup: Setup) -> Mapping[str, Behaviour]:
        return behaviours.scripts(self)


def _third(value: float, spread: float) -> int:
    """Return the third of the starting range that a value's size falls in: 0, 1 or 2."""
    return min(int(3 * abs(value) / spread), 2) if spread else 0


def _span(third: int, spread: float) -> str:
    """Return the name of a third of the starting range, such as '2_to_4'."""
    return f"{third * spread / 3:.3g}_to_{(third + 1) * spread / 3:.3g}"
