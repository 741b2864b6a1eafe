"""Motors with a delay, a dead band, a gain and a lag, and a log of driving them.

It imports neither navsim nor torch.
"""

import csv
from collections import deque
from dataclasses import dataclass

import numpy as np

TICK = 0.005


@dataclass
class Motors:
    delay: float = 0.0
    lag: float = 0.0
    dead_band: float = 0.0
    gain: float = 1.0
    limits: tuple = (1.0, 1.0)
    acceleration: float = np.inf

    def __post_init__(self):
        self.velocity = np.zeros(2)
        self._ramped = np.zeros(2)
        self._on_the_way = deque([np.zeros(2)] * round(self.delay / TICK))

    def hold(self, command, seconds):
        """Returns the mean velocity over that time."""
        velocities = []
        for _ in range(round(seconds / TICK)):
            self._on_the_way.append(np.array(command, float))
            most = self.acceleration * TICK
            self._ramped += np.clip(self._on_the_way.popleft() - self._ramped, -most, most)
            is_dead = abs(self._ramped) < self.dead_band * np.array(self.limits)
            target = np.where(is_dead, 0, self.gain * self._ramped)
            self.velocity = self.velocity + (target - self.velocity) * TICK / max(self.lag, TICK)
            velocities.append(self.velocity)
        return np.mean(velocities, axis=0)


def by_hand(rng):
    """Returns a command over its limits, as a person gives who also creeps at times."""
    return rng.uniform(-1, 1, 2) * rng.choice([0, 0.25, 0.25, 1, 1], 2)


def drive(motors, seed=0, seconds=60, command_of=by_hand, noise=0.02):
    """Returns rows of time, x, y, yaw, two velocities and two commands, 30 to 90 ms apart."""
    rng = np.random.default_rng(seed)
    time, pose, change_at, rows = 0.0, np.zeros(3), 0.0, []
    while time < seconds:
        if time >= change_at:
            command, change_at = command_of(rng) * motors.limits, time + rng.uniform(0.7, 2.5)
        measured = motors.velocity + rng.normal(0, noise, 2) * motors.limits
        rows.append([time, *pose, *measured, *command])
        span = TICK * rng.integers(6, 19)
        speed, turn = motors.hold(command, span) * span
        pose = pose + np.array(
            [speed * np.cos(pose[2] + turn / 2), speed * np.sin(pose[2] + turn / 2), turn]
        )
        time += span
    return np.array(rows)


def write_log(path, rows, left_out=()):
    names = ["time", "x", "y", "yaw", "forward_speed", "turn_rate", "cmd_speed", "cmd_turn_rate"]
    kept = [k for k, name in enumerate(names) if name not in left_out]
    rows = rows.copy()
    rows[:, 3] = np.angle(np.exp(1j * rows[:, 3]))
    with open(path, "w", newline="") as file:  # noqa: PTH123
        csv.writer(file).writerows([[names[k] for k in kept], *rows[:, kept].round(5).tolist()])
    return path
