"""What moves a robot in PyBullet: the motors of its joints, or else bounded forces.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

import cmath
from typing import NamedTuple, Protocol

import numpy as np

from navsim import Array

from ...bullet import JointInfo, pb
from ..drives import Drive

STAND_IN_TORQUE = 600  # N m for each metre of a wheel's radius
HEADROOM = 2  # a force's bound, over what the robot's limits need


class Actuators(Protocol):
    def apply(self, targets: list[float], tick: float) -> None:
        """Aim for the drive's targets in the next physics step."""


class Motors:
    """Driven wheels follow a rate, and hinges an angle. Other wheels roll, and the rest is held."""

    def __init__(
        self, client: int, body: int, drive: Drive, joints: dict[str, JointInfo], torque: float
    ) -> None:
        self._client = client
        self._body = body
        chassis = drive.chassis
        wheels = [joints[wheel.joint] for wheel in chassis.driven]
        hinges = [joints[str(wheel.hinge)] for wheel in chassis.steered]
        self._wheels = [joint.index for joint in wheels]
        self._hinges = [joint.index for joint in hinges]
        # A URDF may limit a joint's effort.
        self._wheel_torques = [joint.max_force or torque for joint in wheels]
        self._hinge_torques = [joint.max_force or torque for joint in hinges]
        self._gains = [1.0] * len(hinges)
        for wheel in chassis.wheels:
            if not wheel.is_driven:
                index = joints[wheel.joint].index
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
            forces=self._wheel_torques,
            physicsClientId=self._client,
        )
        if self._hinges:
            pb.setJointMotorControlArray(
                self._body,
                self._hinges,
                pb.POSITION_CONTROL,
                targetPositions=targets[count:],
                positionGains=self._gains,
                forces=self._hinge_torques,
                physicsClientId=self._client,
            )


class Forces:
    """Pushes the centre of mass of a body that slides freely, toward a twist."""

    def __init__(self, client: int, body: int, drive: Drive) -> None:
        self._client = client
        self._body = body
        limits = drive.limits
        masses, places, yaw_inertias = masses_of(client, body)
        self._mass = masses.sum()
        centre = masses @ places / masses.sum()
        squared_radii = np.square(places - centre)[:, :2].sum(axis=1)
        self._inertia = yaw_inertias.sum() + masses @ squared_radii
        self._lever = complex(*centre[:2])
        self._height = float(centre[2])
        cornering = limits.speed * limits.turn_rate + abs(self._lever) * limits.turn_acceleration
        self._most_force = HEADROOM * self._mass * (limits.acceleration + cornering)
        self._most_torque = HEADROOM * self._inertia * limits.turn_acceleration

    def apply(self, targets: list[float], tick: float) -> None:
        client = self._client
        body = self._body
        ahead, left, turn = targets
        (x, y, z), facing = pb.getBasePositionAndOrientation(body, client)
        (vx, vy, _), (_, _, turning) = pb.getBaseVelocity(body, client)
        heading = cmath.rect(1, pb.getEulerFromQuaternion(facing)[2])
        lever = self._lever * heading
        next_heading = heading * cmath.rect(1, turn * tick)
        wanted_velocity = (complex(ahead, left) + 1j * turn * self._lever) * next_heading
        force = self._mass * (wanted_velocity - complex(vx, vy) - 1j * turning * lever) / tick
        force /= max(abs(force) / self._most_force, 1)
        torque = self._inertia * (turn - turning) / tick
        torque /= max(abs(torque) / self._most_torque, 1)
        at = (x + lever.real, y + lever.imag, z + self._height)
        pb.applyExternalForce(body, -1, (force.real, force.imag, 0), at, pb.WORLD_FRAME, client)
        pb.applyExternalTorque(body, -1, (0, 0, torque), pb.WORLD_FRAME, client)


class LinkMasses(NamedTuple):
    """The mass properties of a body's links, with the base first."""

    masses: Array
    places: Array  # of each link's centre of mass, from the base's
    yaw_inertias: Array  # about z, through that centre


def masses_of(client: int, body: int) -> LinkMasses:
    """Return the mass properties of a body that stands at yaw 0."""
    on = {"physicsClientId": client}
    links = range(pb.getNumJoints(body, **on))
    poses = [pb.getBasePositionAndOrientation(body, **on)]
    poses += [pb.getLinkState(body, link, computeForwardKinematics=1, **on)[:2] for link in links]
    positions = np.array([position for position, _ in poses])
    z_axes = np.array([pb.getMatrixFromQuaternion(facing)[6:] for _, facing in poses])
    dynamics = [pb.getDynamicsInfo(body, link, **on) for link in (-1, *links)]
    masses = np.array([info[0] for info in dynamics])
    principal_inertias = [info[2] for info in dynamics]
    yaw_inertias = (np.square(z_axes) * principal_inertias).sum(axis=1)
    return LinkMasses(masses, positions - positions[0], yaw_inertias)
