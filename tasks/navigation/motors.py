"""What a robot's motors make of its commands."""

import numpy as np

from navsim import Array, ends_of

from .rules import NavigationRules
from .world.state import World

MOTOR_STREAM = 21  # the purpose of its random numbers


class Motors:
    """Turns each command into the drive's motion, which both simulators then follow.

    A command is held to the robot's rate limits. It is then dropped if it lies in the dead band,
    scaled by the gain, and approached with a first-order lag. Each part of the command has its own
    dead band, gain and lag, which are drawn for each episode.
    """

    def __init__(self, rules: NavigationRules, world: World) -> None:
        self._world = world
        drive = rules.robot.drivetrain
        self._limits = np.array(drive.actions.limits)
        self._is_angle = np.array(drive.kept_at_rest)
        # A row for each robot, because NumPy is slow to broadcast over rows this short.
        self._top_change = np.tile(drive.rate_limits, (len(world.pose), 1)) * rules.dt
        self._dead_bands = np.zeros(world.command.shape)  # in the commands' units
        self._gains = np.ones(world.command.shape)
        self._decays = np.zeros(world.command.shape)  # of the gap to the target, over a step
        self._are_exact = True  # every episode so far, which saves the work

    def reset(self, envs: Array, rules: NavigationRules) -> None:
        """Draw the motors of these environments' new episodes."""
        if not rules.has_exact_motors:
            self._are_exact = False
        if self._are_exact:
            return
        settings = rules.motor_lag, rules.dead_band, rules.motor_gain
        lows, highs = np.transpose([ends_of(setting) for setting in settings])
        for env in envs.tolist():
            rng = np.random.default_rng([self._world.seeds[env], MOTOR_STREAM])
            lags, dead_bands, gains = rng.uniform(lows, highs, (len(self._limits), 3)).T
            self._decays[env] = np.exp(-rules.dt / np.maximum(lags, 1e-9))
            self._dead_bands[env] = dead_bands * self._limits
            self._gains[env] = gains

    def step(self, command: Array) -> None:
        """Follow a command for one control step."""
        world = self._world
        world.command[:] = command
        change = command - world.set_point
        world.set_point += np.minimum(np.maximum(change, -self._top_change), self._top_change)
        if self._are_exact:
            world.motor_output[:] = world.set_point
            return
        is_outside_dead_band = abs(world.set_point) >= self._dead_bands
        target = np.where(is_outside_dead_band, world.set_point * self._gains, 0)
        at_most_full_lock = np.clip(target, -self._limits, self._limits)
        target = np.where(self._is_angle, at_most_full_lock, target)
        world.motor_output[:] = target + (world.motor_output - target) * self._decays

    def halt(self, is_stopped: Array) -> None:
        """Bring the flagged robots to a sudden stop. A steering angle stays as it is."""
        velocities = np.ix_(is_stopped, ~self._is_angle)
        self._world.set_point[velocities] = 0
        self._world.motor_output[velocities] = 0
