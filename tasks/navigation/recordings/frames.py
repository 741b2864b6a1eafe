"""The tree of frames in a bag's tf messages."""

from bisect import bisect_right
from collections import defaultdict
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from navsim import Array


class Frames:
    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._history: dict[str, list[tuple[float, Any]]] = defaultdict(list)

    def add(self, time: float, stamped: Any) -> None:
        """Add a transform. They must come in the order of time."""
        child = stamped.child_frame_id.lstrip("/")
        self._parents[child] = stamped.header.frame_id.lstrip("/")
        self._history[child].append((time, stamped.transform))

    def between(self, target: str, source: str, time: float) -> Array | None:
        """Return the matrix that takes a point of `source` into `target`, or None if unjoined."""
        ups = [self._above(name.lstrip("/"), time) for name in (target, source or target)]
        shared = next((name for name in ups[0] if name in ups[1]), None)
        if shared is None:
            return None
        matrix: Array = np.linalg.inv(ups[0][shared]) @ ups[1][shared]
        return matrix

    def hangs_from(self, frame: str, ancestor: str) -> bool:
        return ancestor.lstrip("/") in self._above(frame.lstrip("/"), 0)

    def _above(self, frame: str, time: float) -> dict[str, Array]:
        """Return a frame's pose in itself, and in each of its ancestors."""
        poses = {frame: np.eye(4)}
        while (parent := self._parents.get(frame)) is not None and parent not in poses:
            history = self._history[frame]
            _, transform = history[
                max(bisect_right(history, time, key=lambda each: each[0]) - 1, 0)
            ]
            poses[parent] = matrix_of(transform.translation, transform.rotation) @ poses[frame]
            frame = parent
        return poses


def matrix_of(place: Any, turn: Any) -> Array:
    matrix = np.eye(4)
    quaternion = [turn.x, turn.y, turn.z, turn.w]
    if any(quaternion):  # one that was never set is all zeros
        matrix[:3, :3] = Rotation.from_quat(quaternion).as_matrix()
    matrix[:3, 3] = place.x, place.y, place.z
    return matrix


def planar(matrix: Array) -> tuple[float, float, float]:
    return matrix[0, 3], matrix[1, 3], np.arctan2(matrix[1, 0], matrix[0, 0])
