"""Navigation, assembled from a drive, a scene, sensors and a goal rule."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from navsim import (
    Array,
    Behaviour,
    ConfigError,
    Disturbance,
    Drawing,
    Episode,
    Imported,
    Manner,
    Metric,
    Quantity,
    Recording,
    Reduce,
    ScoreSettings,
    Setup,
    Simulation,
    State,
    ends_of,
    register_task,
)

from . import behaviours, deploy, description, drawing, isaac, metrics, preflight
from .geometry.shapes import KINDS
from .goals.drift import ESTIMATED, DriftingWaypoints
from .goals.waypoints import Waypoints
from .rules import NavigationRules
from .scenes.indoor import Indoor
from .scenes.mix import Mix
from .scenes.scene import SCENES
from .sensors.contact import ContactSensor, new_contacts
from .sensors.lidar import LidarSensor
from .sensors.odometry import Odometry
from .sensors.pedestrians import TRACKED, PedestrianSensor
from .sensors.sensor import SENSORS, Sensor
from .sensors.sidewalk import SidewalkSensor
from .simulation import NavigationSimulation
from .simulators import SIMULATORS
from .urdf.document import is_code

OF_A_MODEL = tuple(
    f"robot.{key}"
    for key in ("name", "xacro_args", "joints", "footprint", "track", "wheelbase", "wheel_radius")
)
OF_PEOPLE = ("pedestrian_cues", "pedestrian_risks")
ALONG_THE_ROUTE = ("waypoint", "waypoint_distance", "route_distance", "target_velocity")


@register_task("navigation")
@dataclass(frozen=True, kw_only=True)
class Navigation(NavigationRules):
    """A wheeled robot drives to a goal without touching anything."""

    simulators = tuple(SIMULATORS)
    curriculum_keys = (
        "scene.obstacles",
        "scene.pedestrians",
        "scene.goal_distance",
        "task.arrival_radius",
        "task.motor_lag",
        "task.dead_band",
        "task.motor_gain",
        "task.odometry_drift",
    )
    traces = ("goal_distance", "speed", "clearance")
    shaping = {"type": "potential", "weight": 100, "quantity": "route_distance"}  # noqa: RUF012
    # A potential is 0 after a crash, which a learner with a poor critic takes for a bonus.
    guide = {"type": "progress", "weight": 1, "quantity": "route_distance"}  # noqa: RUF012
    bytes_per_env = {"pybullet": 35e6}  # noqa: RUF012
    tuning_terms = metrics.MOVED_BY
    sensing_keys = ("sees_through_walls",)
    file_keys = ("scene.path", "robot.urdf")
    deployment_files = deploy.FILES
    command_quantity = "command"
    config_groups = {"scene": SCENES}  # noqa: RUF012
    part_registries = (SENSORS,)
    superseded_keys = {"robot.urdf": OF_A_MODEL}  # noqa: RUF012

    def __post_init__(self) -> None:
        super().__post_init__()
        self._sensors  # noqa: B018 - now, since a later run may load other plugins

    @cached_property
    def _sensors(self) -> tuple[type[Sensor], ...]:
        # A policy that observes every quantity relies on this order.
        return (
            Odometry,
            DriftingWaypoints if self.has_drift else Waypoints,
            LidarSensor,
            ContactSensor,
            PedestrianSensor,
            SidewalkSensor,
            *SENSORS.values(),
        )

    def quantities(self) -> Mapping[str, Quantity]:
        quantities: dict[str, Quantity] = {}
        for sensor in self._sensors:
            for name, quantity in sensor.quantities(self).items():
                if name in quantities:
                    raise ConfigError(
                        f"The sensor {sensor.__name__} gives the quantity '{name}', which another "
                        "sensor gives too. Rename yours."
                    )
                quantities[name] = quantity
        return quantities

    def stand_ins(self) -> Mapping[str, str]:
        stand_ins = {**TRACKED, **ESTIMATED, "steering": "steering_set_point"}
        quantities = self.quantities()
        return {name: stand_in for name, stand_in in stand_ins.items() if stand_in in quantities}

    def implied_settings(self) -> Mapping[str, Any]:
        """Have the policy observe the people of a layout, a building or a mix.

        A lidar alone shows no motion. The files of the other scenes with people say so themselves.
        """
        scene = self.scene
        has_people = (
            scene.most_pedestrians if isinstance(scene, Indoor | Mix) else scene.listed_people
        )
        lacking = [name for name in OF_PEOPLE if name not in self.observations]
        if not (has_people and self.observations and lacking):
            return {}
        return {"task.observations": [*self.observations, *lacking]}

    def cause(self, episode: Episode) -> str:
        if episode.outcome != "collision":
            return ""
        return " and ".join(kind for kind in KINDS if episode.states[f"hit_{kind}"][-1])

    def scene_name(self, episode: Episode) -> str:
        return self.scene.source_of(episode.seed).name

    def scene_names(self) -> Collection[str]:
        return self.scene.names if isinstance(self.scene, Mix) else ()

    def simulation(self, setup: Setup) -> Simulation:
        return NavigationSimulation(self, setup, self._sensors)

    def outcomes(self, state: State) -> Mapping[str, Array]:
        hit = state["hit_obstacle"] + state["hit_wall"] + state["hit_pedestrian"] > 0
        ended = hit if self.on_collision == "end" else np.zeros_like(hit)
        return {"success": Waypoints.reached(self, state), "collision": ended}

    def lasting_events(self, before: State, after: State) -> Mapping[str, Array]:
        return {} if self.on_collision == "end" else {"collision": new_contacts(before, after)}

    def preflight_warnings(self, sims: Collection[str]) -> Sequence[str]:
        of_scene = self.scene.warnings(self.constraints(Setup("fast", 1)))
        return [*preflight.robot_warnings(self, sims), *of_scene]

    def model_notes(self) -> Sequence[str]:
        if not self.robot.urdf:
            return []
        lidar = self.robot.lidar
        return [
            *self.robot.model.notes,
            f"Taken from robot.lidar: {lidar.rays} rays over {lidar.field_of_view:g}°, "
            f"with a range of {lidar.range:g} m.",
        ]

    def metric_table(self) -> Mapping[str, Metric]:
        return metrics.TABLE

    def why_unmeasured(self, metric: str) -> str:
        return metrics.why_unmeasured(self, metric)

    def metrics(self, episode: Episode) -> Mapping[str, float]:
        return metrics.measure(self, self.layout(episode.setup, episode.seed), episode)

    def step_metrics(self, before: State, after: State) -> Mapping[str, tuple[Reduce, Array]]:
        measures = metrics.measure_step(before, after, self.dt)
        if self.on_collision == "continue":
            measures["contacts"] = "sum", new_contacts(before, after)
        return measures

    def describe(self, episode: Episode) -> str:
        return description.describe(self, episode)

    def manners(self, episode: Episode) -> Mapping[str, Manner]:
        return description.manners(self, episode)

    def draw(self, setup: Setup, seed: int, states: State) -> Drawing:
        return drawing.draw(self, self.layout(setup, seed), states)

    def map_speeds(self) -> Sequence[float]:
        top = self.robot.drivetrain.limits.speed
        return sorted({0.0, top / 2, self.cruise_speed, top})

    def behaviours(self, setup: Setup) -> Mapping[str, Behaviour]:
        return behaviours.scripts(self, setup)

    def fixed_episodes(self, setup: Setup) -> int | None:
        if self.varies_within_worlds() and not self.scene.is_benchmark:
            return None
        return self.scene.fixed_episodes(setup)

    def varies_within_worlds(self) -> bool:
        has_many_goals = self.on_success == "next_goal"
        has_track_noise = bool(self.scene.most_pedestrians and self.tracker)
        motor_ranges = map(ends_of, (self.motor_lag, self.dead_band, self.motor_gain))
        robot_varies = self.has_drift or any(low < high for low, high in motor_ranges)
        world_varies = self.scene.people_vary or self.goal_heading or has_many_goals
        return world_varies or has_track_noise or robot_varies

    def files(self) -> Sequence[Path]:
        return self.scene.files()

    def worlds_played(self, setup: Setup) -> Sequence[Path]:
        return self.scene.worlds_played(setup)

    def model_files(self) -> Sequence[Path]:
        document = self.robot.document
        return [document.path, *document.meshes, *document.included] if document else []

    def deployment(self) -> Mapping[str, Any]:
        return deploy.controller_settings(self)

    def disturbances(self) -> Mapping[str, Disturbance]:
        return deploy.disturbances(self)

    @classmethod
    def deployment_problem(cls, description: Mapping[str, Any]) -> str:
        from .deploy.controller import refusal  # only now, since it imports onnxruntime

        return refusal(description)

    def binding_warnings(self, quantities: Collection[str]) -> Sequence[str]:
        read = ", ".join(name for name in ALONG_THE_ROUTE if name in quantities)
        if not read or self.layout(Setup("fast", 1), 0).route is None:
            return ()
        return [
            f"The reward reads {read} along a route. The exported file uses the straight line to "
            "the goal instead, unless you write Binding.to_waypoint and Binding.route_distance."
        ]

    def simulator_binding(self) -> str:
        robot = self.robot
        actions = self.actions()
        template = Template(Path(__file__).with_name("binding.py.in").read_text("utf-8"))
        return template.substitute(
            centre=tuple(round(value, 4) for value in robot.model.centre),
            outline=tuple(round(float(value), 4) for value in robot.outline),
            range=robot.lidar.range,
            field_of_view=(-robot.lidar.field_of_view / 2, robot.lidar.field_of_view / 2),
            target_speed=self.target_speed,
            command_range=tuple(tuple(map(float, end)) for end in (actions.least, actions.limits)),
        )

    @classmethod
    def imported_from(cls, environment: Mapping[str, Any]) -> Imported:
        return isaac.experiment_like(environment)

    def read_recording(self, path: Path, settings: ScoreSettings) -> Sequence[Recording]:
        from .recordings import read  # only now, since its libraries are slow to import

        return read(self, path, settings)

    @classmethod
    def code_named_in(cls, config: Mapping[str, Any]) -> str:
        robot = config.get("robot")
        if not isinstance(robot, dict):
            return ""
        urdf = str(robot.get("urdf") or "")
        return urdf if urdf and is_code(urdf) else ""
