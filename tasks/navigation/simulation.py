"""One step of navigation, written once for both simulators."""

from collections.abc import Sequence

import numpy as np

from navsim import Array, ConfigError, Setup, Simulation, State

from .goals.goal import GoalRule
from .rules import NavigationRules
from .sensors.sensor import Sensor
from .simulators.fast import FastSimulator
from .simulators.simulator import Simulator
from .world.crowd import Crowd
from .world.state import World


class NavigationSimulation(Simulation):
    def __init__(
        self, rules: NavigationRules, setup: Setup, sensors: Sequence[type[Sensor]]
    ) -> None:
        self._rules, self._constraints = rules, rules.constraints(setup)
        count, drive = setup.num_envs, rules.robot.drivetrain
        self.world = World(count, rules.robot, Crowd(count, *rules.scene.crowd))
        self.simulator = self._choose_simulator(setup)
        self._sensors = [sensor(rules, self.world) for sensor in sensors]
        (self._goal,) = (sensor for sensor in self._sensors if isinstance(sensor, GoalRule))
        self._readings = {name: v for s in self._sensors for name, v in s.readings.items()}
        self._all = np.arange(count)
        # A row for each robot, because NumPy is slow to broadcast over rows this short.
        self._top = np.tile(drive.actions.limits, (count, 1))
        self._top_change = np.tile(drive.rate_limits, (count, 1)) * rules.dt
        self._set_point = np.zeros(self._top.shape)  # the command, under the rate limits

    def reset(self, envs: Array, seeds: Array) -> None:
        if len(envs) == 0:
            return
        scene = self._rules.scene
        self.world.reset(envs, [scene.layout(seed, self._constraints) for seed in seeds.tolist()])
        self._set_point[envs] = 0
        self.simulator.reset(envs)
        for sensor in self._sensors:
            sensor.reset(envs)

    def step(self, action: Array) -> None:
        world, initial, most = self.world, self._set_point, self._top_change
        world.command[:] = command = action * self._top
        self._set_point = initial + np.minimum(np.maximum(command - initial, -most), most)
        velocity = world.velocity.copy()
        world.move_crowd(self._rules.dt)
        self.simulator.step(initial, self._set_point)
        world.acceleration[:] = (world.velocity - velocity) / self._rules.dt
        world.follow_robots()
        for sensor in self._sensors:
            sensor.update(self._all)

    def advance(self) -> bool:
        return self._goal.advance()

    def adopt(self, task: NavigationRules) -> None:
        if task.scene.crowd[0] > self.world.crowd.size:
            raise ConfigError("A curriculum can only add pedestrians. Lower its start.")
        self._rules, self._constraints = task, task.constraints(self._constraints.setup)

    def read(self) -> State:
        return self._readings

    def photograph(self) -> Array | None:
        return self.simulator.photograph()

    def close(self) -> None:
        self.simulator.close()

    def _choose_simulator(self, setup: Setup) -> Simulator:
        rules = self._rules
        if setup.sim == "fast":
            return FastSimulator(self.world, rules.dt)
        # Only now, so that sim=fast runs where PyBullet is missing.
        from .simulators.bullet import BulletSimulator

        return BulletSimulator(
            self.world, setup, rules.dt, rules.physics_rate, rules.solver_iterations
        )
