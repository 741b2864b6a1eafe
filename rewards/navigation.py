"""Terms for a robot that drives to a goal."""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor
from torch.linalg import vector_norm
from torch.nn.functional import normalize

from navsim import Positive, RewardTerm, Transition, register_term

WALKING = 0.1  # m/s
ONCOMING = math.cos(math.radians(135))  # between a person's direction and the robot's way


@register_term("arrival")
@dataclass(frozen=True)
class Arrival(RewardTerm):
    """1 on reaching the goal."""

    kind = "event"

    def __call__(self, t: Transition) -> Tensor:
        return t.happened("success")


@register_term("collision")
@dataclass(frozen=True)
class Collision(RewardTerm):
    """1 on each new contact, or only on one with an obstacle, a wall or a pedestrian."""

    kind = "event"
    only: Literal["obstacle", "wall", "pedestrian"] | None = None

    def __call__(self, t: Transition) -> Tensor:
        crashed = t.happened("collision")
        hit = f"hit_{self.only}"
        if not self.only:
            return crashed
        return crashed * (t.after[hit] > t.before[hit] if "collision" in t.events else t.after[hit])


@register_term("velocity_alignment")
@dataclass(frozen=True)
class VelocityAlignment(RewardTerm):
    """1 - |v - v*| / |v*|: 1 at the target velocity, 0 at rest, -1 in reverse."""

    def __call__(self, t: Transition) -> Tensor:
        target = t.after["target_velocity"]
        miss: Tensor = vector_norm(t.after["velocity"] - target, dim=-1)
        speed: Tensor = vector_norm(target, dim=-1)
        return (1 - miss / speed.clamp(min=1e-6)) * (speed > 0)  # on the goal there is no target


@register_term("goal_speed")
@dataclass(frozen=True)
class GoalSpeed(RewardTerm):
    """The velocity along the way to the goal, in m/s."""

    def __call__(self, t: Transition) -> Tensor:
        return (t.after["velocity"] * normalize(t.after["target_velocity"], dim=-1)).sum(-1)


@register_term("heading")
@dataclass(frozen=True)
class Heading(RewardTerm):
    """The cosine of the angle between the robot's nose and the way to the goal."""

    def __call__(self, t: Transition) -> Tensor:
        return normalize(t.after["waypoint"], dim=-1)[:, 0]


@register_term("proximity")
@dataclass(frozen=True)
class Proximity(RewardTerm):
    """Rises from 0 at `margin` metres from the nearest thing to 1 at contact."""

    margin: Positive = 0.5

    def __call__(self, t: Transition) -> Tensor:
        return (1 - t.after["clearance"] / self.margin).clamp(0, 1)


@register_term("personal_space")
@dataclass(frozen=True)
class PersonalSpace(RewardTerm):
    """Rises from 0 at `margin` metres from the nearest person to 1 at contact."""

    margin: Positive = 0.5

    def __call__(self, t: Transition) -> Tensor:
        return (1 - t.after["pedestrian_clearance"] / self.margin).clamp(0, 1)


@register_term("time_to_collision")
@dataclass(frozen=True)
class TimeToCollision(RewardTerm):
    """Rises from 0 at `horizon` seconds before a collision with someone to 1 at contact."""

    horizon: Positive = 3.0

    def __call__(self, t: Transition) -> Tensor:
        return (1 - t.after["time_to_collision"] / self.horizon).clamp(0, 1)


@register_term("keep_right")
@dataclass(frozen=True)
class KeepRight(RewardTerm):
    """Up to 1 on the wrong side of an oncoming person's line, and 0 from `margin` metres on `side`.

    It fades with their distance, to 0 at `reach` metres.
    """

    side: Literal["right", "left"] = "right"
    margin: Positive = 0.6
    reach: Positive = 5.0

    def __call__(self, t: Transition) -> Tensor:
        state = t.after
        people = state["pedestrian_positions"]
        cos, sin = state["yaw"].cos(), state["yaw"].sin()
        sideways = cos * state["velocity"][:, 1] - sin * state["velocity"][:, 0]
        robot_velocity = torch.stack([state["forward_speed"], sideways], dim=-1)
        velocities = state["pedestrian_velocities"] + robot_velocity[:, None]
        speeds = vector_norm(velocities, dim=-1)
        directions = normalize(velocities, dim=-1)
        way = normalize(state["waypoint"], dim=-1)[:, None]
        is_oncoming = (speeds > WALKING) & ((directions * way).sum(-1) < ONCOMING)
        is_approaching = (directions * people).sum(-1) < 0
        counts = state["pedestrian_mask"] * (is_oncoming & is_approaching)

        # How far to the robot's left their line passes it, whichever way the robot faces.
        offsets = people[..., 0] * directions[..., 1] - people[..., 1] * directions[..., 0]
        if self.side == "left":
            offsets = -offsets
        wrongness = (0.5 - offsets / (2 * self.margin)).clamp(0, 1)
        nearness = (1 - vector_norm(people, dim=-1) / self.reach).clamp(0, 1)
        costs: Tensor = counts * wrongness * nearness
        return costs.amax(dim=1)
