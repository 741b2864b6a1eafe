"""The task's logic, written once for both simulators, and the quantities that it reads."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from navsim import Array, Quantity, Setup, Simulation, State

from .crowd import Crowd
from .fast import FastDrive
from .geometry import KINDS
from .lookout import COURSES, CUED_PEDESTRIANS
from .routes import Routes
from .sensors import Sensors
from .world import Drive, World

if TYPE_CHECKING:
    from .task import Navigation


def quantities(rays: int, pedestrians: int) -> dict[str, Quantity]:
    people = max(1, pedestrians)
    return {
        "position": Quantity("The robot's centre", "m", (2,), "world"),
        "yaw": Quantity("Its heading, from -pi to pi", "rad", (), "world"),
        "velocity": Quantity("Its velocity; in a crash, that at impact", "m/s", (2,), "world"),
        "speed": Quantity("The length of its velocity", "m/s"),
        "forward_speed": Quantity("Its speed ahead; negative in reverse", "m/s", (), "robot"),
        "turn_rate": Quantity("Its yaw rate, anticlockwise", "rad/s"),
        "acceleration": Quantity("The mean over the last step", "m/s^2", (2,), "world"),
        "command": Quantity("The last action, in SI units", "m/s, rad/s", (2,), "robot"),
        "goal": Quantity("The goal: ahead, to the left", "m", (2,), "robot", "direction"),
        "waypoint": Quantity(
            "The next waypoint, or else the goal", "m", (2,), "robot", "direction"
        ),
        "target_velocity": Quantity("task.target_speed, toward the waypoint", "m/s", (2,), "world"),
        "goal_distance": Quantity("Straight to the goal", "m"),
        "waypoint_distance": Quantity("Straight to the waypoint", "m"),
        "route_distance": Quantity("To the waypoint, then along the route", "m"),
        "lidar": Quantity("Ranges from the centre", "m", (rays,), "robot", "inverse"),
        "clearance": Quantity("From the outline to the nearest thing, up to lidar range", "m"),
        **{f"{k}_clearance": Quantity(f"The same, to the nearest {k}", "m") for k in KINDS},
        **{f"hit_{k}": Quantity(f"1 if the last step touched any {k}") for k in KINDS},
        "pedestrian_positions": Quantity("Nearest first", "m", (people, 2), "robot"),
        "pedestrian_velocities": Quantity("Relative to the robot's", "m/s", (people, 2), "robot"),
        "pedestrian_mask": Quantity("1 for those within lidar range", "", (people,)),
        "pedestrian_cues": Quantity(
            "The nearest in range, as a policy needs them; see docs/tasks.md",
            "mixed",
            (CUED_PEDESTRIANS, 7),
            "robot",
        ),
        "pedestrian_risks": Quantity(
            "Of meeting someone, on each of nine courses", "", (len(COURSES),)
        ),
        "on_sidewalk": Quantity("0 while its centre is on a road, else 1"),
    }


class NavigationSimulation(Simulation):
    def __init__(self, task: Navigation, setup: Setup) -> None:
        self._task, self._brief = task, task.brief(setup)
        count, limits = setup.num_envs, task.robot.limits
        self.world = World(count, task.robot, Crowd(count, *task.scene.crowd))
        self.drive = self._choose_drive(setup)
        self._sensors, self._routes = Sensors(self.world), Routes(self.world, task.target_speed)
        self._all = np.arange(count)
        # A row for each robot, because NumPy is slow to broadcast over rows this short.
        self._top = np.tile([limits.speed, limits.turn_rate], (count, 1))
        changes = [limits.acceleration * task.dt, limits.turn_acceleration * task.dt]
        self._top_change = np.tile(changes, (count, 1))
        self._command = np.zeros((count, 2), np.float32)
        self._set_point = np.zeros((count, 2))  # the command, under the acceleration limits
        self._acceleration = np.zeros((count, 3))
        self._readings: State = {
            "position": self.world.pose[:, :2],
            "yaw": self.world.pose[:, 2],
            "velocity": self.world.velocity[:, :2],
            "turn_rate": self.world.velocity[:, 2],
            "acceleration": self._acceleration[:, :2],
            "command": self._command,
            **self._routes.readings(),
            **self._sensors.readings(),
        }

    def reset(self, envs: Array, seeds: Array) -> None:
        if len(envs) == 0:
            return
        layouts = [self._task.scene.layout(seed, self._brief) for seed in seeds.tolist()]
        self.world.reset(envs, layouts)
        self._command[envs] = self._set_point[envs] = self._acceleration[envs] = 0
        for part in (self.drive, self._sensors, self._routes):
            part.reset(envs)

    def step(self, action: Array) -> None:
        world, initial, most = self.world, self._set_point, self._top_change
        self._command[:] = command = action * self._top
        self._set_point = initial + np.minimum(np.maximum(command - initial, -most), most)
        velocity = world.velocity.copy()
        world.move_crowd(self._task.dt)
        self.drive.step(initial, self._set_point)
        self._acceleration[:] = (world.velocity - velocity) / self._task.dt
        world.follow_robots()
        self._sensors.update(self._all)
        self._routes.update(self._all)

    def advance(self) -> bool:
        return self._routes.advance()

    def read(self) -> State:
        return self._readings

    def photograph(self) -> Array | None:
        return self.drive.photograph()

    def close(self) -> None:
        self.drive.close()

    def _choose_drive(self, setup: Setup) -> Drive:
        task = self._task
        if setup.sim == "fast":
            return FastDrive(self.world, task.dt)
        from .bullet import BulletDrive  # so that sim=fast runs where PyBullet is missing

        return BulletDrive(self.world, setup, task.dt, task.physics_rate, task.solver_iterations)
