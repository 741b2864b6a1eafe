"""The settings of navigation, which all of its parts read."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from navsim import (
    Actions,
    Positive,
    Settings,
    Setup,
    Share,
    SuccessMode,
    Task,
    ends_of,
    per_episode,
)

from .robot import Robot
from .scenes import AnyScene
from .scenes.episodes import first_layout
from .scenes.regions import Range
from .scenes.scene import Constraints
from .world.layout import Layout

LONGEST_DELAY = 100  # steps, the most that task.action_delay takes
HEADINGS = ("goal_heading", "goal_heading_error")


@dataclass(frozen=True)
class Tracker(Settings):
    """The errors in the tracks of people that a policy is given. It is false if it has none."""

    position_noise: Annotated[float, Field(ge=0, le=10)] = 0.0  # m, a standard deviation
    velocity_noise: Annotated[float, Field(ge=0, le=10)] = 0.0  # m/s
    miss_rate: Share = 0.0  # the chance that someone is not detected on a step

    def __bool__(self) -> bool:
        return bool(self.position_noise or self.velocity_noise or self.miss_rate)


@dataclass(frozen=True, kw_only=True)
class NavigationRules(Task):
    scene: AnyScene
    robot: Robot
    dt: Annotated[float, Field(ge=0.001, le=1)]
    arrival_radius: Positive
    target_speed: Positive
    personal_space: Positive
    physics_rate: Annotated[float, Field(gt=0, le=2000)]
    solver_iterations: Annotated[int, Field(ge=1, le=1000)]
    on_collision: Literal["end", "continue"] = "end"
    on_success: SuccessMode = "end"
    goal_heading: bool = False
    heading_tolerance: Annotated[float, Field(gt=0, le=math.pi)] | None = 0.3
    arrival_speed: Positive | None = None
    sees_through_walls: bool = False
    tracker: Tracker = field(default_factory=Tracker)
    motor_lag: Annotated[Range, per_episode(0.0, 10.0)] = 0.0  # s, a time constant
    dead_band: Annotated[Range, per_episode(0.0, 0.9)] = 0.0  # a fraction of each limit
    motor_gain: Annotated[Range, per_episode(0.1, 3.0)] = 1.0
    odometry_drift: Annotated[Range, per_episode(0.0, 1.0)] = 0.0  # m for each metre driven

    def __post_init__(self) -> None:
        # No policy could meet a heading that it does not see.
        sees_heading = any(name in self.observations for name in HEADINGS)
        if self.goal_heading and self.observations and not sees_heading:
            object.__setattr__(self, "observations", (*self.observations, HEADINGS[0]))

    @property
    def cruise_speed(self) -> float:
        return min(self.target_speed, self.robot.drivetrain.limits.speed)

    @property
    def has_exact_motors(self) -> bool:
        is_prompt = ends_of(self.motor_lag) == ends_of(self.dead_band) == (0, 0)
        return is_prompt and ends_of(self.motor_gain) == (1, 1)

    @property
    def has_drift(self) -> bool:
        return ends_of(self.odometry_drift) != (0, 0)

    def actions(self) -> Actions:
        return self.robot.drivetrain.actions

    def success_mode(self) -> SuccessMode:
        return self.on_success

    def constraints(self, setup: Setup) -> Constraints:
        return Constraints(self.robot, self.arrival_radius, setup, self.goal_heading)

    def layout(self, setup: Setup, seed: int) -> Layout:
        return first_layout(self.scene, seed, self.constraints(setup))
