"""A URDF's size and joints, as PyBullet finds them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from navsim import Array, ConfigError, Setup

from ...bullet import (
    CONTACT_DISTANCE,
    CONTACT_LINK,
    JointInfo,
    connect,
    disconnect,
    joint_infos,
    load_urdf,
    pb,
)
from ..geometry.shapes import Outline
from .document import Document

DIRECTIONS = 32  # in which its reach is measured
ALIGNED = 0.95  # the cosine between a joint's axis and one of the robot's
FAR = 20.0  # metres
UNIT_VECTORS = np.exp(2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)  # as complex numbers
UP, DOWN = (0, 0, 1), (0, 0, -1)
LEFT, RIGHT = (0, 1, 0), (0, -1, 0)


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
        """Whether it turns about y and carries something below its axis, as a wheel does."""
        return bool(abs(self.axis[1]) > ALIGNED and self.bottom < self.place[2])

    @property
    def swivels(self) -> bool:
        """Whether it turns about z, as a caster's swivel or a steering hinge does."""
        return bool(abs(self.axis[2]) > ALIGNED)


@dataclass(frozen=True)
class Geometry:
    """A robot's extent and its revolute joints, in the frame of the URDF's root."""

    joints: dict[str, Joint]  # those that turn
    reach: Array  # how far it extends in each direction, anticlockwise from ahead
    bottom: float

    @classmethod
    def of(cls, document: Document) -> Self:
        """Load a URDF into PyBullet, and measure it."""
        client = connect(Setup("pybullet", 1))
        try:
            body = _Body(document, client)
            reach = [body.reach(body.solid, (unit.real, unit.imag, 0)) for unit in UNIT_VECTORS]
            return cls(
                joints=body.joints(), reach=np.array(reach), bottom=-body.reach(body.solid, DOWN)
            )
        finally:
            disconnect(client)

    @property
    def middle(self) -> tuple[float, float]:
        """The x and y of the centre of its bounding box."""
        ahead, left, behind, right = self.reach[:: DIRECTIONS // 4].tolist()
        return (ahead - behind) / 2, (left - right) / 2

    def outline(self, centre: tuple[float, float]) -> Outline:
        """Return the smaller of the rectangle and the circle about `centre` that enclose it."""
        reach = self._reach_from(centre).round(3)
        ahead, left, behind, right = reach[:: DIRECTIONS // 4].tolist()
        half_length = max(ahead, behind)
        half_width = max(left, right)
        radius = float(reach.max())
        if math.pi * radius**2 < 4 * half_length * half_width:
            return 0.0, 0.0, radius
        return half_length, half_width, 0.0

    def overhang(self, centre: tuple[float, float], outline: Outline) -> float:
        """Return how far the robot sticks out of an outline about `centre`, in metres."""
        half_length, half_width, radius = outline
        box_reach = half_length * abs(UNIT_VECTORS.real) + half_width * abs(UNIT_VECTORS.imag)
        beyond = self._reach_from(centre) - (box_reach + radius)
        return max(float(beyond.max()), 0.0)

    def _reach_from(self, centre: tuple[float, float]) -> Array:
        reach: Array = self.reach - (complex(*centre) / UNIT_VECTORS).real
        return reach


class _Body:
    """A URDF that is loaded into PyBullet to be measured."""

    def __init__(self, document: Document, client: int) -> None:
        self._client = client
        self._id = load_urdf(document.text(), client, str(document.path))
        self._infos = joint_infos(self._id, client)
        self._slab = pb.createCollisionShape(
            pb.GEOM_BOX, halfExtents=(FAR, FAR, 1), physicsClientId=client
        )
        self.solid = [info.index for info in self._infos if info.link_name in document.solid_links]
        if not self.solid:
            raise ConfigError(f"{document.path} has no <collision> shapes. Give its links some.")
        for link in self.solid:
            has_shape = self.reach([link], UP) > -FAR / 2
            if not has_shape:
                raise ConfigError(
                    f"{document.path}: PyBullet finds no collision shape for the link "
                    f"{self._infos[link].link_name!r}. Save its mesh as a binary STL or an OBJ, "
                    "and check its size."
                )

    def reach(self, links: list[int], direction: tuple[float, float, float]) -> float:
        """Return how far these links extend along a unit vector: by their gap to a distant slab."""
        x, y, z = direction
        facing = pb.getQuaternionFromEuler((0, math.acos(z), math.atan2(y, x)))
        points = pb.getClosestPoints(
            bodyA=self._id,
            bodyB=-1,
            distance=FAR,
            collisionShapeB=self._slab,
            collisionShapePositionB=[(FAR / 2 + 1) * part for part in direction],
            collisionShapeOrientationB=facing,
            physicsClientId=self._client,
        )
        gaps = [point[CONTACT_DISTANCE] for point in points if point[CONTACT_LINK] in links]
        return max((FAR / 2 - gap for gap in gaps), default=-math.inf)

    def joints(self) -> dict[str, Joint]:
        """Return the revolute and continuous joints, by name."""
        turning = [info for info in self._infos if info.kind == pb.JOINT_REVOLUTE]
        return {info.name: self._measure_joint(info) for info in turning}

    def _measure_joint(self, info: JointInfo) -> Joint:
        state = pb.getLinkState(
            self._id, info.index, computeForwardKinematics=1, physicsClientId=self._client
        )
        inertial_orientation = state[1]
        place = state[4]
        rotation = np.reshape(pb.getMatrixFromQuaternion(inertial_orientation), (3, 3))
        axis = rotation @ info.axis
        carried = [link for link in self.solid if self._movable(link)[:1] == [info.index]]
        if carried:
            middle = (self.reach(carried, LEFT) - self.reach(carried, RIGHT)) / 2
        else:
            middle = place[1]
        is_limited = info.lower_limit <= info.upper_limit
        return Joint(
            name=info.name,
            place=np.array(place),
            axis=axis / np.linalg.norm(axis),
            range=(info.lower_limit, info.upper_limit) if is_limited else (-math.inf, math.inf),
            top_rate=info.max_velocity or math.inf,
            above=tuple(self._infos[index].name for index in self._movable(info.index)[1:]),
            middle=middle,
            bottom=-self.reach(carried, DOWN),
        )

    def _movable(self, link: int) -> list[int]:
        """Return the joints that can move a link, the nearest first."""
        if link < 0:
            return []
        info = self._infos[link]
        above = self._movable(info.parent)
        return above if info.kind == pb.JOINT_FIXED else [link, *above]
