"""One robot in its own PyBullet world: wheels driven by motors, and collisions from contacts."""

import math

from navsim import Array, Setup

from ...bullet import GRAVITY, connect, load_urdf, pb
from ..drawing import COLOURS
from ..drives.drive import WHEEL_RADIUS
from ..geometry.shapes import KIND, NOTHING, PEDESTRIAN
from ..robot import Robot

WHEELS, CHASSIS = (0, 1), -1
TORQUES = (60.0, 60.0)  # N m
HEIGHTS = (1.0, 2.0, 1.7)  # metres, by kind
BODIES_BEFORE_REBUILD = 1000  # PyBullet never frees a collision shape
# Collision groups. The first two are PyBullet's own, for what moves and what does not.
MOVING, GROUND, WHEEL, SHAPE = 1, 2, 4, 8


class BulletClient:
    def __init__(self, robot: Robot, setup: Setup, iterations: int) -> None:
        self.id = connect(setup)
        self._urdf, self._iterations = robot.drivetrain.urdf(), iterations
        self._visible = setup.view != "none"
        self._made, self._tick = 0, 0.0
        self._build()

    def reset(self, start: Array) -> None:
        if self._made > BODIES_BEFORE_REBUILD or self._visible:
            pb.resetSimulation(physicsClientId=self.id)
            self._build()
        for body in self._bodies.values():
            pb.removeBody(body, self.id)
        self._bodies.clear()
        self._kinds.clear()
        x, y, yaw = start.tolist()
        facing = (0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
        # A moment in the air makes the solver forget the last episode's contacts.
        pb.resetBasePositionAndOrientation(self.robot, (x, y, 50), facing, self.id)
        pb.performCollisionDetection(self.id)
        pb.resetBasePositionAndOrientation(self.robot, (x, y, self._height), facing, self.id)
        for wheel in WHEELS:
            pb.resetJointState(self.robot, wheel, 0, 0, self.id)

    def include(self, shapes: Array) -> None:
        for shape in map(tuple, shapes.tolist()):
            if shape not in self._bodies:
                body = self._bodies[shape] = self._add(*shape)
                self._kinds[body] = int(shape[KIND])

    def remove_pedestrians(self) -> None:
        """They are bodies for one step only, and stand elsewhere on the next."""
        if PEDESTRIAN in self._kinds.values():
            for shape in [shape for shape in self._bodies if shape[KIND] == PEDESTRIAN]:
                body = self._bodies.pop(shape)
                pb.removeBody(body, self.id)
                del self._kinds[body]

    def drive(
        self, first: list[float], last: list[float], dt: float, substeps: int, watch: bool
    ) -> tuple[float, ...]:
        """Ramp the wheels' rates. Return pose, velocity and the kind of what was hit."""
        client, robot = self.id, self.robot
        if dt / substeps != self._tick:
            self._tick = dt / substeps
            pb.setTimeStep(self._tick, client)
        left, right = first
        left_change, right_change = last[0] - left, last[1] - right
        hit = self._contact() if watch else NOTHING
        for substep in range(1, substeps + 1):
            if hit != NOTHING:
                break
            share = substep / substeps
            rates = left + left_change * share, right + right_change * share
            pb.setJointMotorControlArray(
                robot,
                WHEELS,
                pb.VELOCITY_CONTROL,
                targetVelocities=rates,
                forces=TORQUES,
                physicsClientId=client,
            )
            pb.stepSimulation(client)
            hit = self._contact() if watch else NOTHING
        (x, y, _), (qx, qy, qz, qw) = pb.getBasePositionAndOrientation(robot, client)
        (vx, vy, _), (_, _, turn) = pb.getBaseVelocity(robot, client)
        yaw = math.atan2(2 * (qw * qz + qx * qy), 1 - 2 * (qy * qy + qz * qz))
        return x, y, yaw, vx, vy, turn, hit

    def show(self, shapes: Array, goal: Array) -> None:
        self.include(shapes)
        look = {"physicsClientId": self.id, "rgbaColor": (0.2, 0.7, 0.4, 1)}
        marker = pb.createVisualShape(pb.GEOM_CYLINDER, radius=0.3, length=0.05, **look)
        pb.createMultiBody(0, -1, marker, (*goal, 0), physicsClientId=self.id)

    def follow(self) -> None:
        position = pb.getBasePositionAndOrientation(self.robot, self.id)[0]
        pb.resetDebugVisualizerCamera(7, 0, -55, position, self.id)

    def _contact(self) -> int:
        """The kind of what pushed on the robot in the last physics step, or overlaps it now."""
        pushes = pb.getContactPoints(self.robot, physicsClientId=self.id)
        pb.performCollisionDetection(self.id)
        points = pb.getContactPoints(self.robot, physicsClientId=self.id)
        # Near misses are listed too, with a positive distance and no force. And the solver can
        # turn a graze aside before any overlap.
        touched = [p[2] for p in pushes if p[9] > 0] + [p[2] for p in points if p[8] <= 0]
        return next((self._kinds[body] for body in touched if body in self._kinds), NOTHING)

    def _build(self) -> None:
        on = {"physicsClientId": self.id}
        pb.setGravity(0, 0, -GRAVITY, **on)
        # The wheels hardly slip, so the cheaper friction pyramid serves as well as the cone.
        pb.setPhysicsEngineParameter(
            numSolverIterations=self._iterations, enableConeFriction=0, **on
        )
        plane = pb.createCollisionShape(pb.GEOM_PLANE, **on)
        ground = pb.createMultiBody(0, plane, useMaximalCoordinates=True, **on)
        pb.changeDynamics(ground, -1, lateralFriction=1, **on)
        self.robot = load_urdf(self._urdf, self.id, basePosition=(0, 0, WHEEL_RADIUS))
        self._height = pb.getBasePositionAndOrientation(self.robot, **on)[0][2]
        pb.changeDynamics(
            self.robot, CHASSIS, lateralFriction=0, linearDamping=0, angularDamping=0, **on
        )
        for wheel in WHEELS:
            pb.changeDynamics(self.robot, wheel, lateralFriction=2, **on)
            # Wheels meet the ground alone: the footprint is the robot's outline.
            pb.setCollisionFilterGroupMask(self.robot, wheel, WHEEL, GROUND, **on)
        self._bodies: dict[tuple[float, ...], int] = {}
        self._kinds: dict[int, int] = {}
        self._made, self._tick = 0, 0.0

    def _add(self, *shape: float) -> int:
        x, y, half_length, half_width, cos, sin, radius, kind = shape
        on, height = {"physicsClientId": self.id}, HEIGHTS[int(kind)]
        if radius:
            solid = pb.createCollisionShape(pb.GEOM_CYLINDER, radius=radius, height=height, **on)
        else:
            halves = (half_length, half_width, height / 2)
            solid = pb.createCollisionShape(pb.GEOM_BOX, halfExtents=halves, **on)
        facing = pb.getQuaternionFromEuler((0, 0, math.atan2(sin, cos)))
        body: int = pb.createMultiBody(
            0, solid, -1, (x, y, height / 2), facing, useMaximalCoordinates=True, **on
        )
        pb.setCollisionFilterGroupMask(body, -1, SHAPE, MOVING, **on)
        if self._visible:
            colour = [channel / 255 for channel in COLOURS[int(kind)].to_bytes(3)]
            pb.changeVisualShape(body, -1, rgbaColor=(*colour, 1), **on)
        self._made += 1
        return body
