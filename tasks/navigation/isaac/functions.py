"""What Isaac Lab's and mjlab's reward and termination functions mean on the plane."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .dump import positive

NOT_PLANAR = re.compile(
    r"lin_vel_z_l2|ang_vel_xy_l2|flat_orientation_l2|base_height_l2|body_lin_acc_l2|upright"
    r"|joint_(torques|vel|acc|deviation|pos|effort)_\w+|applied_torque_limits|electrical_power_cost"
    r"|(variable_)?posture|feet_\w+|soft_landing|self_collision_cost|desired_contacts"
    r"|body_angular_velocity_penalty|angular_momentum_penalty"
    r"|bad_orientation|root_height_below_minimum|nan_detection"
)
FORMULAS = {
    "is_terminated": "terminated",
    "terminated_penalty": "terminated / dt",
    "is_alive": "not terminated",
    "survival_success_rate": "0",
    "action_l2": "sum(action ** 2)",
    "action_rate_l2": "sum((action - previous_action) ** 2)",
    "position_command_error_tanh": "1 - tanh(goal_distance / {std})",
    "heading_command_error_abs": "abs(goal_heading_error)",
}
# For functions of a commanded velocity or of many bodies, neither of which navsim has.
HINTS = {
    "track_lin_vel_xy_exp": "exp(-(norm(velocity - target_velocity) / std) ** 2)",
    "track_linear_velocity": "exp(-(norm(velocity - target_velocity) / std) ** 2)",
    "undesired_contacts": "contact",
}


@dataclass(frozen=True)
class Function:
    module: str
    name: str
    params: Mapping[str, Any]

    @staticmethod
    def of(term: Mapping[str, Any]) -> "Function":
        module, _, name = " ".join(str(term["func"]).split()).rpartition(":")
        return Function(module, name, term.get("params") or {})

    def __str__(self) -> str:
        plain = (f"{k}={v!r}" for k, v in self.params.items() if isinstance(v, int | float | str))
        return " ".join(f"{self.module}:{self.name}({', '.join(plain)})".split())

    @property
    def is_stock(self) -> bool:
        """Users also copy these into their own packages, and may then change them."""
        return bool(re.match(r"(omni\.isaac\.lab|isaaclab|mjlab)(_tasks)?\.", self.module))

    @property
    def is_planar(self) -> bool:
        return not NOT_PLANAR.fullmatch(self.name)

    def chosen_from(self, terminations: Iterable[str]) -> list[str]:
        """Return the terminations that it rewards, if it is a reward for some."""
        if self.name != "is_terminated_term":
            return []
        keys = self.params.get("term_keys", ".*")
        pattern = "|".join(f"(?:{key})" for key in ([keys] if isinstance(keys, str) else keys))
        return [name for name in terminations if re.fullmatch(pattern, name)]

    def formula(self, endings: Mapping[str, str], goal: str | None) -> str | None:
        """`endings` has the outcome of each termination that has one, and `goal` names the command
        that is navsim's goal."""
        if self.name == "is_terminated_term":
            outcomes = {endings[name]: 0 for name in self.chosen_from(endings)}
            alike = [name for name, outcome in endings.items() if outcome in outcomes]
            # navsim cannot tell two terminations apart, once both are its `collision`.
            return (" + ".join(outcomes) or "0") if alike == self.chosen_from(endings) else None
        if self.params.get("command_name", goal) != goal:
            return None
        if self.name == "position_command_error_tanh" and "asset_cfg" in self.params:
            return None  # the other function of that name, which measures a body
        if "{std}" not in FORMULAS.get(self.name, ""):
            return FORMULAS.get(self.name)
        return FORMULAS[self.name].format(
            std=positive(self.params.get("std", 1), f"std in {self.name}")
        )
