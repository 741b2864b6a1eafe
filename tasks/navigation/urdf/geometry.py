"""A URDF's size and joints, as PyBullet finds them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from navsim import Array, ConfigError, Setup

from ...bullet import connect, disconnect, load_urdf, pb
from ..geometry.shapes import Outline
from .document import Document

DIRECTIONS = 32  # in which its reach is measured
ALIGNED = 0.95  # the cosine between a joint's axis and one of the robot's
FAR = 20.0  # metres


@dataclass(frozen=True)
class Joint:
    """A joint, in the frame of the URDF's root."""

    name: str
    place: Array
    axis: Array
    range: tuple[float, float]  # infinite for a continuous one
    top_rate: float  # rad/s; infinite if the URDF sets none
    above: tuple[str, ...]  # the movable joints that carry it, the nearest first
    middle: float  # y of the middle of what it carries
    bottom: float  # z of the lowest point of that

    @property
    def rolls(self) -> bool:
        return bool(abs(self.axis[1]) > ALIGNED and self.bottom < self.place[2])

    @property
    def swivels(self) -> bool:
        return bool(abs(self.axis[2]) > ALIGNED)


@dataclass(frozen=True)
class Geometry:
    joints: dict[str, Joint]  # those that turn
    reach: Array  # how far it extends in each direction, anticlockwise from ahead
    bottom: float

    @classmethod
    def of(cls, document: Document) -> Self:
        client = connect(Setup("pybullet", 1))
        try:
            body = _Body(document, client)
            reach = [body.reach(body.solid, (way.real, way.imag, 0)) for way in _WAYS]
            return cls(body.joints(), np.array(reach), -body.reach(body.solid, (0, 0, -1)))
        finally:
            disconnect(client)

    @property
    def middle(self) -> tuple[float, float]:
        ahead, left, behind, right = self.reach[:: DIRECTIONS // 4].tolist()
        return (ahead - behind) / 2, (left - right) / 2

    def outline(self, centre: tuple[float, float]) -> Outline:
        """Return the smaller of the rectangle and the circle about `centre` that enclose it."""
        reach = self._reach_from(centre).round(3)
        ahead, left, behind, right = reach[:: DIRECTIONS // 4].tolist()
        half_length = max(ahead, behind)
        half_width = max(left, right)
        radius = float(reach.max())
        is_round = math.pi * radius**2 < 4 * half_length * half_width
        return (0.0, 0.0, radius) if is_round else (half_length, half_width, 0.0)

    def overhang(self, centre: tuple[float, float], outline: Outline) -> float:
        outline_reach = outline[0] * abs(_WAYS.real) + outline[1] * abs(_WAYS.imag) + outline[2]
        return max(float((self._reach_from(centre) - outline_reach).max()), 0.0)

    def _reach_from(self, centre: tuple[float, float]) -> Array:
        reach: Array = self.reach - (complex(*centre) / _WAYS).real
        return reach


_WAYS = np.exp(2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)


class _Body:
    def __init__(self, document: Document, client: int) -> None:
        self._on = on = {"physicsClientId": client}
        self._id = load_urdf(document.text(), client, str(document.path))
        self._infos = [
            pb.getJointInfo(self._id, k, **on) for k in range(pb.getNumJoints(self._id, **on))
        ]
        self._slab = pb.createCollisionShape(pb.GEOM_BOX, halfExtents=(FAR, FAR, 1), **on)
        self.solid = [i[0] for i in self._infos if i[12].decode() in document.solid_links]
        if not self.solid:
            raise ConfigError(f"{document.path} has no <collision> shapes. Give its links some.")
        for link in self.solid:
            if not self.reach([link], (0, 0, 1)) > -FAR / 2:
                raise ConfigError(
                    f"{document.path}: PyBullet finds no collision shape for the link "
                    f"{self._infos[link][12].decode()!r}. Save its mesh as a binary STL or an OBJ, "
                    "and check its size."
                )

    def reach(self, links: list[int], way: tuple[float, float, float]) -> float:
        """Return how far these links extend along a unit vector: by their gap to a distant slab."""
        facing = pb.getQuaternionFromEuler((0, math.acos(way[2]), math.atan2(way[1], way[0])))
        slab = {
            "collisionShapeB": self._slab,
            "collisionShapePositionB": [(FAR / 2 + 1) * part for part in way],
            "collisionShapeOrientationB": facing,
        }
        points = pb.getClosestPoints(self._id, -1, FAR, **slab, **self._on)
        return max((FAR / 2 - p[8] for p in points if p[3] in links), default=-math.inf)

    def joints(self) -> dict[str, Joint]:
        turning = [info for info in self._infos if info[2] == pb.JOINT_REVOLUTE]
        return {joint.name: joint for joint in map(self._joint, turning)}

    def _joint(self, info: tuple) -> Joint:  # type: ignore[type-arg]
        index = info[0]
        low = info[8]
        high = info[9]
        state = pb.getLinkState(self._id, index, computeForwardKinematics=1, **self._on)
        # PyBullet gives the axis in the frame of the link's inertia.
        axis = np.reshape(pb.getMatrixFromQuaternion(state[1]), (3, 3)) @ info[13]
        carried = [link for link in self.solid if self._movable(link)[:1] == [index]]
        left, right = (self.reach(carried, (0, side, 0)) for side in (1, -1))
        return Joint(
            info[1].decode(),
            np.array(state[4]),
            axis / np.linalg.norm(axis),
            (low, high) if low <= high else (-math.inf, math.inf),
            info[11] or math.inf,
            tuple(self._infos[k][1].decode() for k in self._movable(index)[1:]),
            (left - right) / 2 if carried else state[4][1],
            -self.reach(carried, (0, 0, -1)),
        )

    def _movable(self, link: int) -> list[int]:
        """Return the joints that can move a link, the nearest first."""
        if link < 0:
            return []
        info = self._infos[link]
        above = self._movable(info[16])
        return above if info[2] == pb.JOINT_FIXED else [link, *above]
