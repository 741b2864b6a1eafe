"""The rules of navigation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from navsim import (
    Actions,
    Array,
    Behaviour,
    Drawing,
    Episode,
    Positive,
    Quantity,
    Setup,
    Simulation,
    State,
    Task,
    register_task,
)

from . import behaviours, drawing, metrics
from .robot import Robot
from .scenes import AnyScene
from .scenes.layout import Brief, Layout
from .simulation import NavigationSimulation, quantities


@register_task("navigation")
@dataclass(frozen=True, kw_only=True)
class Navigation(Task):
    """A wheeled robot drives to a goal without touching anything."""

    scene: AnyScene
    robot: Robot
    dt: Annotated[float, Field(ge=0.001, le=1)]
    arrival_radius: Positive
    target_speed: Positive
    personal_space: Positive
    physics_rate: Annotated[float, Field(gt=0, le=2000)]
    solver_iterations: Annotated[int, Field(ge=1, le=1000)]

    simulators = ("pybullet", "fast")
    shares = ("spl", "collision_", "barn_score")
    traces = ("goal_distance", "speed", "clearance")
    shaping = {"type": "potential", "weight": 100, "quantity": "route_distance"}  # noqa: RUF012

    def quantities(self) -> Mapping[str, Quantity]:
        return quantities(self.robot.lidar.rays, self.scene.crowd[0])

    def actions(self) -> Actions:
        limits = self.robot.limits
        return Actions(("speed", "turn_rate"), ("m/s", "rad/s"), (limits.speed, limits.turn_rate))

    def simulation(self, setup: Setup) -> Simulation:
        return NavigationSimulation(self, setup)

    def outcomes(self, state: State) -> Mapping[str, Array]:
        return {
            "success": state["goal_distance"] <= self.arrival_radius,
            "collision": state["hit_obstacle"] + state["hit_wall"] + state["hit_pedestrian"] > 0,
        }

    def metrics(self, episode: Episode) -> Mapping[str, float]:
        return metrics.measure(self, self.layout(episode.setup, episode.seed), episode)

    def draw(self, setup: Setup, seed: int, states: State) -> Drawing:
        return drawing.draw(self, self.layout(setup, seed), states)

    def behaviours(self, setup: Setup) -> Mapping[str, Behaviour]:
        return behaviours.scripts(self, setup)

    def fixed_episodes(self, setup: Setup) -> int | None:
        return self.scene.fixed_episodes(setup)

    def files(self) -> Sequence[Path]:
        return self.scene.files()

    def brief(self, setup: Setup) -> Brief:
        return Brief(self.robot, self.arrival_radius, setup)

    def layout(self, setup: Setup, seed: int) -> Layout:
        return self.scene.layout(seed, self.brief(setup))
