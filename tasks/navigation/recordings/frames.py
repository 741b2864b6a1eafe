"""The tree of frames in a bag's tf messages."""

from bisect import bisect_right
from collections import defaultdict
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from navsim import Array


class Frames:
    """Each frame's parent, and its transform to that parent over time."""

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
        if not source:  # a message that names no frame
            source = target
        target_in = self._poses_in_ancestors(target.lstrip("/"), time)
        source_in = self._poses_in_ancestors(source.lstrip("/"), time)
        for ancestor in target_in:
            if ancestor in source_in:
                matrix: Array = np.linalg.inv(target_in[ancestor]) @ source_in[ancestor]
                return matrix
        return None

    def hangs_from(self, frame: str, ancestor: str) -> bool:
        """Return whether a frame is `ancestor`, or lies below it in the tree."""
        return ancestor.lstrip("/") in self._poses_in_ancestors(frame.lstrip("/"), time=0)

    def _poses_in_ancestors(self, frame: str, time: float) -> dict[str, Array]:
        """Return a frame's pose in itself, and in each of its ancestors."""
        poses = {frame: np.eye(4)}
        while frame in self._parents:
            parent = self._parents[frame]
            if parent in poses:  # the tree has a loop
                break
            poses[parent] = self._pose_in_parent(frame, time) @ poses[frame]
            frame = parent
        return poses

    def _pose_in_parent(self, frame: str, time: float) -> Array:
        """Return a frame's latest transform until that time, or else its first."""
        history = self._history[frame]
        latest = bisect_right(history, time, key=lambda entry: entry[0]) - 1
        _, transform = history[max(latest, 0)]
        return matrix_of(transform.translation, transform.rotation)


def matrix_of(position: Any, rotation: Any) -> Array:
    """Return the homogeneous transform for a ROS position and quaternion."""
    matrix = np.eye(4)
    quaternion = [rotation.x, rotation.y, rotation.z, rotation.w]
    if any(quaternion):  # one that was never set is all zeros
        matrix[:3, :3] = Rotation.from_quat(quaternion).as_matrix()
    matrix[:3, 3] = position.x, position.y, position.z
    return matrix


def planar(matrix: Array) -> tuple[float, float, float]:
    """Return the x, y and yaw of a homogeneous transform."""
    return matrix[0, 3], matrix[1, 3], np.arctan2(matrix[1, 0], matrix[0, 0])
