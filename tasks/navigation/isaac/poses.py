"""Reads the poses in an env.yaml, whose quaternions may have w first or last."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from .dump import Table, numbers

GREATEST_TILT = math.radians(5)  # of something that counts as upright


class Pose(NamedTuple):
    x: float
    y: float
    z: float
    yaw: float
    is_upright: bool


class Poses:
    """Reads poses, with the order of quaternion that the dump seems to use.

    Isaac Lab 3 moved w from first to last, and a dump does not say which version wrote it. Most
    things stand upright, so one rotation of the form (w, 0, 0, z) shows that w is first.
    """

    def __init__(self, environment: Table) -> None:
        rotations = list(_rotations_in(environment.get("scene")))
        self._is_w_first = any(w != 0 and x == y == 0 for w, x, y, _ in rotations)
        self.assumes_w_last = bool(rotations) and not self._is_w_first

    def read(self, state: Table | None, key: str) -> Pose:
        """Return the pose in the table under `key`, which may have `pos` and `rot`."""
        state = state or {}
        position = numbers(state.get("pos") or (0, 0), f"{key}.pos")
        x, y = position[:2]
        z = position[2] if len(position) > 2 else 0.0
        if not state.get("rot"):
            return Pose(x, y, z, yaw=0.0, is_upright=True)
        rotation = numbers(state["rot"], f"{key}.rot", least=4)[:4]
        if self._is_w_first:
            qw, qx, qy, qz = rotation
        else:
            qx, qy, qz, qw = rotation
        yaw = math.remainder(2 * math.atan2(qz, qw), math.tau)
        tilt = 2 * math.atan2(math.hypot(qx, qy), math.hypot(qw, qz))
        return Pose(x, y, z, yaw, is_upright=tilt <= GREATEST_TILT)


def _rotations_in(value: Any) -> Iterator[list[Any]]:
    """Yield every quaternion under a key `rot`, at any depth."""
    if isinstance(value, dict):
        rotation = value.get("rot")
        if isinstance(rotation, list | tuple) and len(rotation) == 4:
            yield list(rotation)
        value = list(value.values())
    if isinstance(value, list | tuple):
        for inner in value:
            yield from _rotations_in(inner)
