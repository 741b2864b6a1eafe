"""One step of navigation, written once for both simulators."""

from collections.abc import Sequence

import numpy as np

from navsim import Array, ConfigError, Setup, Simulation, State

from .geometry.shapes import NOTHING, PEDESTRIAN
from .goals.drift import DriftingWaypoints
from .goals.goal import GoalRule
from .motors import Motors
from .rules import NavigationRules
from .scenes.episodes import first_layout, next_layout
from .sensors.sensor import Sensor
from .simulators import SIMULATORS
from .world.crowd import Crowd
from .world.state import World


class NavigationSimulation(Simulation):
    def __init__(
        self, rules: NavigationRules, setup: Setup, sensors: Sequence[type[Sensor]]
    ) -> None:
        self._rules = rules
        self._constraints = rules.constraints(setup)
        count = setup.num_envs
        drive = rules.robot.drivetrain
        crowd = Crowd(count, rules.scene.most_pedestrians)
        self.world = World(count, rules.robot, crowd, rules.on_collision == "continue")
        self.simulator = SIMULATORS[setup.sim](rules, self.world, setup)
        self._motors = Motors(rules, self.world)
        self._sensors = [sensor(rules, self.world) for sensor in sensors]
        (self._goal,) = (sensor for sensor in self._sensors if isinstance(sensor, GoalRule))
        # A row for each robot, because NumPy is slow to broadcast over rows this short.
        self._top = np.tile(drive.actions.limits, (count, 1))
        self._lows = np.tile(np.abs(drive.actions.least), (count, 1))
        self._is_even = bool((self._lows == self._top).all())
        self._legs = np.zeros(count, np.int64)  # the goals that each has reached
        self._is_placed = False  # then people stand where they start

    def reset(self, envs: Array, seeds: Array) -> None:
        if len(envs) == 0:
            return
        scene = self._rules.scene
        constraints = self._constraints
        layouts = {seed: first_layout(scene, seed, constraints) for seed in set(seeds.tolist())}
        self.world.reset(envs, [layouts[seed] for seed in seeds.tolist()])
        self.world.seeds[envs] = seeds
        self._legs[envs] = 0
        self._motors.reset(envs, self._rules)
        self.simulator.reset(envs)
        for sensor in self._sensors:
            sensor.reset(envs)

    def step(self, action: Array) -> None:
        world = self.world
        scales = self._top if self._is_even else np.where(action < 0, self._lows, self._top)
        initial = world.motor_output.copy()
        self._motors.step(action * scales)
        last_velocity = world.velocity.copy()
        if not self._is_placed:
            world.move_crowd(self._rules.dt)
        if world.contacts_last:
            self._step_through_contacts(initial)
        else:
            self.simulator.step(initial, world.motor_output)
        world.acceleration[:] = (world.velocity - last_velocity) / self._rules.dt
        world.follow_robots()
        active = world.active
        for sensor in self._sensors:
            sensor.update(active)

    def skip_until_reset(self, envs: Array) -> None:
        self.world.is_active[envs] = False

    def advance(self) -> bool:
        return self._goal.advance()

    def next_goals(self, envs: Array) -> None:
        world = self.world
        scene = self._rules.scene
        self._legs[envs] += 1
        for env in envs.tolist():
            layout = next_layout(
                scene=scene,
                last=world.layouts[env],
                pose=world.pose[env],
                seed=int(world.seeds[env]),
                leg=int(self._legs[env]),
                constraints=self._constraints,
            )
            world.set_goal(env, layout)
        if len(envs):
            self._goal.reset(envs)

    def place(self, points: Array, heading: float | None, speed: float) -> Array:
        world = self.world
        actions = self._rules.actions()
        x, y = (world.layouts[0].goal - points).T
        yaw = np.arctan2(y, x) if heading is None else np.full(len(points), heading)
        velocity = speed * np.column_stack([np.cos(yaw), np.sin(yaw), 0 * yaw])
        world.pose[:] = np.column_stack([points, yaw]) - velocity * self._rules.dt
        world.velocity[:] = velocity
        world.acceleration[:] = 0
        world.hit[:] = NOTHING
        is_forward_speed = np.arange(len(actions.names)) == 0
        world.command[:] = world.set_point[:] = world.motor_output[:] = speed * is_forward_speed
        world.follow_robots()
        for sensor in self._sensors:
            sensor.place(world.active)
        self._is_placed = True
        return actions.action_for(world.set_point)

    def adopt(self, task: NavigationRules) -> None:
        if task.scene.most_pedestrians > self.world.crowd.size:
            raise ConfigError("A curriculum can only add pedestrians. Lower its start.")
        if task.has_drift and not isinstance(self._goal, DriftingWaypoints):
            raise ConfigError("A curriculum cannot end with no odometry drift. Lower its start.")
        self._rules = task
        self._goal.rules = task
        self._constraints = task.constraints(self._constraints.setup)

    def read(self) -> State:
        return {
            name: values for sensor in self._sensors for name, values in sensor.readings.items()
        }

    def photograph(self) -> Array | None:
        return self.simulator.photograph()

    def close(self) -> None:
        self.simulator.close()

    def _step_through_contacts(self, initial: Array) -> None:
        """Step so that nothing ever overlaps a robot, which can then always move off again."""
        world = self.world
        walked_into = world.crowd.keep_off(
            world.shapes, world.counts, world.pose, world.robot.outline, self._rules.dt
        )
        self.simulator.step(initial, world.motor_output)
        self._motors.halt(world.hit != NOTHING)
        world.hit[walked_into & (world.hit == NOTHING)] = PEDESTRIAN
