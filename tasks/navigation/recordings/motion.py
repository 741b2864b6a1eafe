"""A log's velocities and commands, at any time.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

import numpy as np

from navsim import Array, warn

from ..rules import NavigationRules
from .log import LONGEST_GAP, Log, Series

SMOOTHING = 0.1  # seconds each way, over which poses are compared with the logged velocities


def twists_at(log: Log, times: Array, span: float) -> Array:
    """Return the velocities in the robot's frame: as logged, or else from its poses."""
    return log.twists.at(times) if log.twists else _derived_twists(log.poses, times, span)


def _derived_twists(poses: Series, times: Array, span: float) -> Array:
    """Return the mean velocities from `span` seconds before each time to as long after it."""
    first, last = poses.times[[0, -1]]
    before = (times - span).clip(first, last)
    after = (times + span).clip(first, last)
    x, y, turn = (poses.at(after) - poses.at(before)).T / (after - before)
    yaw = poses.at(times)[:, 2]
    velocity = (x + 1j * y) * np.exp(-1j * yaw)
    return np.column_stack([velocity.real, velocity.imag, turn])


def usable_twists(log: Log) -> Series | None:
    """Return the logged velocities, unless they stop, or a driver never filled them in."""
    fallback = "so they are worked out from its poses."
    if log.twists is None or not np.any(log.twists.values):
        warn(f"The recording has no velocities, {fallback}")
        return None
    times = log.poses.times
    gap = log.twists.first_gap(times, max(LONGEST_GAP, np.diff(times).max()))
    if gap is not None:
        warn(f"The recording's velocities stop after {gap - times[0]:.1f} s, {fallback}")
        return None
    logged = log.twists.at(times)
    derived = _derived_twists(log.poses, times, SMOOTHING)
    disagrees = abs(logged - derived).mean(axis=0) > 0.05 + 0.5 * abs(derived).mean(axis=0)
    is_always_zero = ~logged.any(axis=0)
    if (disagrees & is_always_zero).any():
        warn(f"One of the recording's velocities is always 0 though the robot moves, {fallback}")
        return None
    if disagrees.any():
        warn(
            "The recording's velocities do not agree with its poses. Check their units and frames."
        )
    return log.twists


def commands_at(task: NavigationRules, log: Log, times: Array) -> Array:
    """Return the drive's commands that were in force at those times.

    Before the first, the robot is told to rest.
    """
    assert log.commands

    def held(series: Series) -> Array:
        values = np.array([np.zeros_like(series.values[0]), *series.values])
        return np.take(values, series.in_force(times) + 1, axis=0)

    drive = task.robot.drivetrain
    twists = held(log.commands)
    if drive.is_steered and log.steering:
        return np.column_stack([twists[:, 0], held(log.steering)])
    return drive.commands_for(twists)
