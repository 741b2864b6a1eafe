"""What Isaac Lab's and mjlab's reward and termination functions mean on the plane."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .dump import one_line, positive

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
    """The function that a term calls, with its parameters."""

    module: str
    name: str
    params: Mapping[str, Any]

    @staticmethod
    def of(term: Mapping[str, Any]) -> "Function":
        module, _, name = one_line(term["func"]).rpartition(":")
        return Function(module, name, term.get("params") or {})

    def __str__(self) -> str:
        arguments = [
            f"{key}={value!r}"
            for key, value in self.params.items()
            if isinstance(value, int | float | str)
        ]
        return one_line(f"{self.module}:{self.name}({', '.join(arguments)})")

    @property
    def is_stock(self) -> bool:
        """Whether it is Isaac Lab's or mjlab's own. A user's copy of one may have been changed."""
        return bool(re.match(r"(omni\.isaac\.lab|isaaclab|mjlab)(_tasks)?\.", self.module))

    @property
    def is_planar(self) -> bool:
        return not NOT_PLANAR.fullmatch(self.name)

    def chosen_from(self, terminations: Iterable[str]) -> list[str]:
        """Return the terminations that it rewards, if it is a reward for some."""
        if self.name != "is_terminated_term":
            return []
        keys = self.params.get("term_keys", ".*")
        if isinstance(keys, str):
            keys = [keys]
        pattern = "|".join(f"(?:{key})" for key in keys)
        return [name for name in terminations if re.fullmatch(pattern, name)]

    def formula(self, endings: Mapping[str, str], goal: str | None) -> str | None:
        """Return the function as one of navsim's expressions, or None if it has none.

        Args:
            endings: navsim's outcome for each termination that has one.
            goal: The name of the command that is navsim's goal.
        """
        if self.name == "is_terminated_term":
            return self._sum_of_outcomes(endings)
        if self.params.get("command_name", goal) != goal:
            return None
        if self.name == "position_command_error_tanh" and "asset_cfg" in self.params:
            return None  # the other function of that name, which measures a body
        formula = FORMULAS.get(self.name)
        if formula is None or "{std}" not in formula:
            return formula
        std = positive(self.params.get("std", 1), f"std in {self.name}")
        return formula.format(std=std)

    def _sum_of_outcomes(self, endings: Mapping[str, str]) -> str | None:
        """Return the formula for a reward on some terminations, or None if it has none."""
        chosen = self.chosen_from(endings)
        if not chosen:
            return "0"
        outcomes = list(dict.fromkeys(endings[name] for name in chosen))
        with_same_outcomes = [name for name, outcome in endings.items() if outcome in outcomes]
        # navsim cannot tell two terminations apart, once both are its `collision`.
        if with_same_outcomes != chosen:
            return None
        return " + ".join(outcomes)
