"""What a log holds, at its own times. Places are in the frame of its odometry."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from navsim import Array

LONGEST_GAP = 1.0  # seconds between two readings, beyond which what lies between them is a guess
LONGEST_STEP_BACK = 1.0  # seconds. A stamp that is early by less was only delivered out of order


class Series(NamedTuple):
    """Readings, and the times at which they were taken."""

    times: Array  # seconds, rising
    values: Any  # one for each

    def at(self, times: Array) -> Array:
        """Return the values at these times, by linear interpolation."""
        columns = np.reshape(self.values, (len(self.times), -1)).T
        return np.column_stack([np.interp(times, self.times, column) for column in columns])

    def in_force(self, times: Array) -> Array:
        """Return, for each time, the index of the last value until then, or -1."""
        return np.searchsorted(self.times, times + 1e-6, side="right") - 1

    def first_gap(self, times: Array, longest: float) -> float | None:
        """Return when its readings first pause for over `longest` seconds, within these times."""
        inside = self.times[(times[0] < self.times) & (self.times < times[-1])]
        moments = np.concatenate([times[:1], inside, times[-1:]])
        pauses = np.flatnonzero(np.diff(moments) > longest + 1e-6)
        if len(pauses):
            return float(moments[pauses[0]])
        is_absent = abs(self.times - times[0]).min() > longest
        return float(times[0]) if is_absent else None

    def nearest(self, times: Array) -> Array:
        """Return, for each time, the index of the reading that is nearest to it."""
        indices: Array = np.interp(times, self.times, np.arange(len(self.times))).round()
        return indices.astype(int)


class LaserScan(NamedTuple):
    """One scan, as in ROS's LaserScan."""

    ranges: Array
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float


@dataclass(frozen=True)
class Log:
    """One drive of a real robot, as read from a bag or a table."""

    poses: Series  # the base's x, y and unwrapped yaw
    twists: Series | None = None  # its speed ahead, its speed to the left, and its turn rate
    commands: Series | None = None  # twists too
    steering: Series | None = None  # commanded. It takes the place of the commands' turn rate
    scans: Series | None = None  # of LaserScan
    lidar_pose: Sequence[float] | None = None  # on the base; None is as in the config
    goals: Series | None = None  # x, y, and a yaw or NaN
    starts: Sequence[float] = ()  # the times at which a new goal was given
    paths: Series | None = None  # of points
    people: Series | None = None  # of arrays, with x, y, vx and vy for each who is tracked
    given: Mapping[str, Series] = field(default_factory=dict)  # the task's quantities, by name
    tracks_urdf_root: bool = False  # its poses are the root's, not the footprint's centre's
    label: str = ""  # the user's name for this drive


def is_flag(quantity: str) -> bool:
    """Return whether the quantity is 1 during a contact, and otherwise 0."""
    return quantity == "contact" or quantity.startswith("hit_")
