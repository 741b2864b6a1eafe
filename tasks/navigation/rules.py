"""The settings of navigation, which all of its parts read."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from navsim import Actions, Positive, Setup, Task

from .robot import Robot
from .scenes import AnyScene
from .scenes.scene import Constraints
from .world.layout import Layout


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

    def actions(self) -> Actions:
        return self.robot.drivetrain.actions

    def constraints(self, setup: Setup) -> Constraints:
        return Constraints(self.robot, self.arrival_radius, setup)

    def layout(self, setup: Setup, seed: int) -> Layout:
        return self.scene.layout(seed, self.constraints(setup))
