"""A robot's body in one PyBullet client."""

import math

from ...bullet import GRAVITY, JointInfo, joint_infos, load_urdf, pb
from ..drives import Drive
from ..urdf.model import Model
from .actuators import STAND_IN_TORQUE, Actuators, Forces, Motors, masses_of

# Collision groups. The first two are PyBullet's own, for what moves and what does not.
MOVING, GROUND, WHEEL, SHAPE = 1, 2, 4, 8
HOLD = 1e4  # N m, or N, on a joint that is no wheel's
# PyBullet's friction cone favours the direction in which a contact is heaviest. So a skidding wheel
# gets the inertia of a geared motor: this fraction of the robot's mass, at its rim.
ROTOR = 0.35
SAG = 0.02  # metres that a sprung link gives under the robot's weight
DAMPING = 0.03  # seconds: a sprung link's damping, over its stiffness
DEFAULT_FRICTION = 0.5  # PyBullet's, for a link whose URDF gives none


class BulletRobot:
    """A robot's body, with its friction set and its actuators fitted."""

    def __init__(self, client: int, drive: Drive, model: Model, visible: bool) -> None:
        self._client = client
        on = {"physicsClientId": client}
        text = model.visual_text if visible and model.visual_text else model.text
        self.id = load_urdf(text, client, basePosition=(0, 0, model.height))
        (_, _, self._height), _ = pb.getBasePositionAndOrientation(self.id, **on)
        joints = joint_infos(self.id, client)
        self._movable_joints = [joint.index for joint in joints if joint.kind != pb.JOINT_FIXED]
        pb.changeDynamics(self.id, -1, lateralFriction=0, linearDamping=0, angularDamping=0, **on)
        pb.changeDynamics(self.id, -1, maxJointVelocity=1e3, **on)

        weight = masses_of(client, self.id).masses.sum() * GRAVITY
        wheel_names = {wheel.joint for wheel in drive.chassis.wheels}
        tyres: set[int] = set()
        for joint in joints:
            is_fixed_to_tyre = joint.kind == pb.JOINT_FIXED and joint.parent in tyres
            if joint.name in wheel_names or is_fixed_to_tyre:
                tyres.add(joint.index)
                self._fit_tyre(joint.index, model)
            else:
                self._hold_and_let_slide(joint, model, weight)
        if drive.chassis.skids:
            self._add_rotors(tyres, drive.chassis.wheels[0].radius, weight)
        self.actuators = self._build_actuators(drive, model, joints, weight)

    def place(self, x: float, y: float, yaw: float, keep_angles: bool = False) -> None:
        """Put the robot down there, at rest."""
        body = self.id
        client = self._client
        facing = (0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
        # A moment in the air makes the solver forget its contacts.
        pb.resetBasePositionAndOrientation(body, (x, y, 50), facing, client)
        pb.performCollisionDetection(client)
        pb.resetBasePositionAndOrientation(body, (x, y, self._height), facing, client)
        for joint in self._movable_joints:
            angle = pb.getJointState(body, joint, client)[0] if keep_angles else 0
            pb.resetJointState(body, joint, angle, 0, client)

    def pose(self) -> tuple[float, float, float]:
        """Return the robot's x, y and yaw."""
        (x, y, _), (qx, qy, qz, qw) = pb.getBasePositionAndOrientation(self.id, self._client)
        return x, y, math.atan2(2 * (qw * qz + qx * qy), 1 - 2 * (qy * qy + qz * qz))

    def velocity(self) -> tuple[float, float, float]:
        """Return the robot's velocity along the world's x and y, and its turn rate."""
        (vx, vy, _), (_, _, turn) = pb.getBaseVelocity(self.id, self._client)
        return vx, vy, turn

    def _fit_tyre(self, link: int, model: Model) -> None:
        """Give a wheel's link its grip, unless the user's URDF has done so."""
        on = {"physicsClientId": self._client}
        if model.is_stand_in:
            pb.changeDynamics(self.id, link, lateralFriction=2, **on)
            pb.setCollisionFilterGroupMask(self.id, link, WHEEL, GROUND, **on)
            return
        friction = pb.getDynamicsInfo(self.id, link, **on)[1]
        if friction == DEFAULT_FRICTION:
            pb.changeDynamics(self.id, link, lateralFriction=1, **on)

    def _hold_and_let_slide(self, joint: JointInfo, model: Model, weight: float) -> None:
        """Lock a joint that is no wheel's, such as a caster's, and make its link frictionless."""
        on = {"physicsClientId": self._client}
        contact: dict[str, float] = {"lateralFriction": 0}
        if model.is_sprung:
            contact["contactStiffness"] = weight / SAG
            contact["contactDamping"] = DAMPING * weight / SAG
        pb.changeDynamics(self.id, joint.index, **contact, **on)
        if joint.kind != pb.JOINT_FIXED:
            pb.setJointMotorControl2(self.id, joint.index, pb.POSITION_CONTROL, force=HOLD, **on)

    def _add_rotors(self, tyres: set[int], radius: float, weight: float) -> None:
        """Give each wheel the inertia of a geared motor."""
        inertia = ROTOR * weight / GRAVITY * radius**2
        for link in tyres:
            if link in self._movable_joints:
                pb.changeDynamics(
                    self.id, link, localInertiaDiagonal=[inertia] * 3, physicsClientId=self._client
                )

    def _build_actuators(
        self, drive: Drive, model: Model, joints: list[JointInfo], weight: float
    ) -> Actuators:
        """Return motors for a robot that has wheels, and forces for one that has none."""
        wheels = drive.chassis.wheels
        if not wheels:
            return Forces(self._client, self.id, drive)
        rim_force = STAND_IN_TORQUE * model.grip if model.is_stand_in else 2 * weight
        joints_by_name = {joint.name: joint for joint in joints}
        torque = wheels[0].radius * rim_force
        return Motors(self._client, self.id, drive, joints_by_name, torque)
