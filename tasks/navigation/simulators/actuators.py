"""What moves a robot in PyBullet: the motors of its joints, or else bounded forces."""

import cmath
from typing import Any, Protocol

import numpy as np

from ...bullet import pb
from ..drives import Drive

STAND_IN_TORQUE = 600  # N m for each metre of a wheel's radius
HEADROOM = 2  # a force's bound, over what the robot's limits need


class Actuators(Protocol):
    def apply(self, targets: list[float], tick: float) -> None:
        """Aim for the drive's targets in the next physics step."""


class Motors:
    """Driven wheels follow a rate, and hinges an angle. Other wheels roll, and the rest is held."""

    def __init__(
        self, client: int, body: int, drive: Drive, joints: dict[str, Any], torque: float
    ) -> None:
        self._client = client
        self._body = body
        chassis = drive.chassis
        wheels = [joints[wheel.joint] for wheel in chassis.driven]
        hinges = [joints[str(wheel.hinge)] for wheel in chassis.steered]
        self._wheels, self._hinges = ([info[0] for info in infos] for infos in (wheels, hinges))
        # A URDF may limit a joint's effort.
        self._torques, self._efforts = (
            [i[10] or torque for i in infos] for infos in (wheels, hinges)
        )
        self._gains = [1.0] * len(hinges)
        for wheel in chassis.wheels:
            if not wheel.is_driven:
                index = joints[wheel.joint][0]
                pb.setJointMotorControl2(
                    body, index, pb.VELOCITY_CONTROL, force=0, physicsClientId=client
                )

    def apply(self, targets: list[float], tick: float) -> None:
        count = len(self._wheels)
        pb.setJointMotorControlArray(
            self._body,
            self._wheels,
            pb.VELOCITY_CONTROL,
            targetVelocities=targets[:count],
            forces=self._torques,
            physicsClientId=self._client,
        )
        if self._hinges:
            pb.setJointMotorControlArray(
                self._body,
                self._hinges,
                pb.POSITION_CONTROL,
                targetPositions=targets[count:],
                positionGains=self._gains,
                forces=self._efforts,
                physicsClientId=self._client,
            )


class Forces:
    """Pushes the centre of mass of a body that slides freely, toward a twist."""

    def __init__(self, client: int, body: int, drive: Drive) -> None:
        self._client = client
        self._body = body
        limits = drive.limits
        masses, places, spins = masses_of(client, body)
        self._mass = masses.sum()
        centre = masses @ places / masses.sum()
        self._inertia = spins.sum() + masses @ np.square(places - centre)[:, :2].sum(axis=1)
        self._lever = complex(*centre[:2])
        self._height = float(centre[2])
        cornering = limits.speed * limits.turn_rate + abs(self._lever) * limits.turn_acceleration
        self._most_force = HEADROOM * self._mass * (limits.acceleration + cornering)
        self._most_torque = HEADROOM * self._inertia * limits.turn_acceleration

    def apply(self, targets: list[float], tick: float) -> None:
        client = self._client
        body = self._body
        (ahead, left, turn) = targets
        (x, y, z), facing = pb.getBasePositionAndOrientation(body, client)
        (vx, vy, _), (_, _, turning) = pb.getBaseVelocity(body, client)
        heading = cmath.rect(1, pb.getEulerFromQuaternion(facing)[2])
        lever = self._lever * heading
        then = heading * cmath.rect(1, turn * tick)
        wanted = (complex(ahead, left) + 1j * turn * self._lever) * then
        force = self._mass * (wanted - complex(vx, vy) - 1j * turning * lever) / tick
        force /= max(abs(force) / self._most_force, 1)
        torque = self._inertia * (turn - turning) / tick
        torque /= max(abs(torque) / self._most_torque, 1)
        at = (x + lever.real, y + lever.imag, z + self._height)
        pb.applyExternalForce(body, -1, (force.real, force.imag, 0), at, pb.WORLD_FRAME, client)
        pb.applyExternalTorque(body, -1, (0, 0, torque), pb.WORLD_FRAME, client)


def masses_of(client: int, body: int) -> tuple[Any, Any, Any]:
    """Return each link's mass, its place from the base's, and its inertia about z, at yaw 0."""
    on = {"physicsClientId": client}
    links = range(pb.getNumJoints(body, **on))
    base = pb.getBasePositionAndOrientation(body, **on)
    poses = [base, *(pb.getLinkState(body, k, computeForwardKinematics=1, **on) for k in links)]
    infos = [pb.getDynamicsInfo(body, link, **on) for link in (-1, *links)]
    uprights = np.array([pb.getMatrixFromQuaternion(pose[1])[6:] for pose in poses])
    spins = (np.square(uprights) * [info[2] for info in infos]).sum(axis=1)
    return np.array([i[0] for i in infos]), np.array([p[0] for p in poses]) - base[0], spins
