"""A robot's body in one PyBullet client."""

import math

from ...bullet import GRAVITY, load_urdf, pb
from ..drives import Drive
from ..urdf.model import Model
from .actuators import STAND_IN_TORQUE, Actuators, Forces, Motors, masses_of

# Collision groups. The first two are PyBullet's own, for what moves and what does not.
MOVING, GROUND, WHEEL, SHAPE = 1, 2, 4, 8
HOLD = 1e4  # N m, or N, on a joint that is no wheel's
# PyBullet's friction cone favours the direction in which a contact is heaviest. So a skidding wheel
# gets the inertia of a geared motor: this fraction of the robot's mass, at its rim.
ROTOR = 0.35
SAG, DAMPING = 0.02, 0.03  # a sprung link: the metres that it gives under the robot, and seconds


class BulletRobot:
    def __init__(self, client: int, drive: Drive, model: Model, visible: bool) -> None:
        self._client = client
        on = {"physicsClientId": client}
        text = model.visual_text if visible and model.visual_text else model.text
        self.id = body = load_urdf(text, client, basePosition=(0, 0, model.height))
        self._height = pb.getBasePositionAndOrientation(body, **on)[0][2]
        infos = [pb.getJointInfo(body, k, **on) for k in range(pb.getNumJoints(body, **on))]
        self._joints = [info[0] for info in infos if info[2] != pb.JOINT_FIXED]
        pb.changeDynamics(body, -1, lateralFriction=0, linearDamping=0, angularDamping=0, **on)
        pb.changeDynamics(body, -1, maxJointVelocity=1e3, **on)

        weight = masses_of(client, body)[0].sum() * GRAVITY
        spring = {"contactStiffness": weight / SAG, "contactDamping": DAMPING * weight / SAG}
        sliding = {"lateralFriction": 0, **(spring if model.is_sprung else {})}
        wheels = {wheel.joint for wheel in drive.chassis.wheels}
        tyres = set()
        for index, name, kind, *_, parent in infos:
            if name.decode() in wheels or (kind == pb.JOINT_FIXED and parent in tyres):
                tyres.add(index)
                self._fit_tyre(index, model)
            else:  # casters among them
                pb.changeDynamics(body, index, **sliding, **on)
                if kind != pb.JOINT_FIXED:
                    pb.setJointMotorControl2(body, index, pb.POSITION_CONTROL, force=HOLD, **on)
        self.actuators: Actuators
        if wheels:
            for link in tyres if drive.chassis.skids else ():
                if infos[link][2] != pb.JOINT_FIXED:
                    spin = ROTOR * weight / GRAVITY * drive.chassis.wheels[0].radius ** 2
                    pb.changeDynamics(body, link, localInertiaDiagonal=[spin] * 3, **on)
            torque = drive.chassis.wheels[0].radius * (
                STAND_IN_TORQUE * model.grip if model.is_stand_in else 2 * weight
            )
            joints = {info[1].decode(): info for info in infos}
            self.actuators = Motors(client, body, drive, joints, torque)
        else:
            self.actuators = Forces(client, body, drive)

    def place(self, x: float, y: float, yaw: float, keep_angles: bool = False) -> None:
        """Put the robot down there, at rest."""
        body = self.id
        client = self._client
        facing = (0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
        # A moment in the air makes the solver forget its contacts.
        pb.resetBasePositionAndOrientation(body, (x, y, 50), facing, client)
        pb.performCollisionDetection(client)
        pb.resetBasePositionAndOrientation(body, (x, y, self._height), facing, client)
        for joint in self._joints:
            angle = pb.getJointState(body, joint, client)[0] if keep_angles else 0
            pb.resetJointState(body, joint, angle, 0, client)

    def pose(self) -> tuple[float, float, float]:
        (x, y, _), (qx, qy, qz, qw) = pb.getBasePositionAndOrientation(self.id, self._client)
        return x, y, math.atan2(2 * (qw * qz + qx * qy), 1 - 2 * (qy * qy + qz * qz))

    def velocity(self) -> tuple[float, float, float]:
        (vx, vy, _), (_, _, turn) = pb.getBaseVelocity(self.id, self._client)
        return vx, vy, turn

    def _fit_tyre(self, link: int, model: Model) -> None:
        on = {"physicsClientId": self._client}
        if model.is_stand_in:
            pb.changeDynamics(self.id, link, lateralFriction=2, **on)
            pb.setCollisionFilterGroupMask(self.id, link, WHEEL, GROUND, **on)
        elif pb.getDynamicsInfo(self.id, link, **on)[1] == 0.5:  # the default: the URDF has none
            pb.changeDynamics(self.id, link, lateralFriction=1, **on)
