"""The PyBullet simulator: wheels driven by motors, and collisions from contacts."""

import math

import numpy as np

from navsim import Array, Setup

from ..bullet import GRAVITY, connect, load_urdf, pb, photograph
from .drawing import COLOURS
from .geometry import KIND, NOTHING, PEDESTRIAN, distances
from .robot import WHEEL_RADIUS, Robot
from .world import Drive, World

WHEELS, CHASSIS = (0, 1), -1
TORQUES = (60.0, 60.0)  # N m
HEIGHTS = (1.0, 2.0, 1.7)  # metres, by kind
FREE_STEP = 0.05  # metres a physics step, at most
CONTACT_STEP = 0.01  # the same, when something is within reach
BODIES_BEFORE_REBUILD = 1000  # PyBullet never frees a collision shape


class BulletDrive(Drive):
    """A PyBullet client for each robot. Only the shapes that a robot nears become bodies."""

    def __init__(self, world: World, setup: Setup, dt: float, rate: float, iterations: int) -> None:
        self._world, self._dt, self._view = world, dt, setup.view
        self._substeps = max(
            round(rate * dt), math.ceil(world.robot.limits.speed * dt / FREE_STEP - 1e-9)
        )
        self._stages = [Stage(world.robot, setup, iterations) for _ in range(setup.num_envs)]

    def reset(self, envs: Array) -> None:
        for env in envs.tolist():
            stage, layout = self._stages[env], self._world.layouts[env]
            stage.reset(layout.start)
            if self._view != "none":
                stage.show(np.vstack([self._pedestrians(env), layout.in_bounds()]), layout.goal)

    def step(self, initial: Array, final: Array) -> None:
        w, robot = self._world, self._world.robot
        if self._view != "none":
            for stage in self._stages:
                stage.remove_pedestrians()
        most = np.maximum(abs(initial), abs(final))
        travel = (most[:, 0] + most[:, 1] * (robot.outer_radius - robot.outline[2])) * self._dt
        reach = travel + 0.03
        is_near = (w.clearance < reach).tolist()
        first, last = _wheel_rates(initial, robot), _wheel_rates(final, robot)
        results = []
        for env, stage in enumerate(self._stages):
            substeps = self._substeps
            if is_near[env]:
                shapes = w.shapes[env, : w.counts[env]]
                apart = distances(shapes, *w.pose[env, :2]) - robot.outer_radius
                stage.include(shapes[apart < reach[env]])
                substeps = max(substeps, math.ceil(travel[env] / CONTACT_STEP))
            results.append(stage.drive(first[env], last[env], self._dt, substeps, is_near[env]))
            stage.remove_pedestrians()
            if self._view != "none":
                stage.include(self._pedestrians(env))
                stage.follow()
        table = np.array(results)
        w.pose[:], w.velocity[:], w.hit[:] = table[:, :3], table[:, 3:6], table[:, 6]

    def photograph(self) -> Array:
        return photograph(self._stages[0].client, [*self._world.pose[0, :2], 0], 9, 60)

    def close(self) -> None:
        while self._stages:
            pb.disconnect(self._stages.pop().client)

    def _pedestrians(self, env: int) -> Array:
        return self._world.shapes[env, : self._world.crowd.size]


class Stage:
    """One robot in its own PyBullet world."""

    def __init__(self, robot: Robot, setup: Setup, iterations: int) -> None:
        self.client = connect(setup)
        self._urdf, self._iterations, self._visible = robot.urdf(), iterations, setup.view != "none"
        self._made, self._tick = 0, 0.0
        self._build()

    def reset(self, start: Array) -> None:
        if self._made > BODIES_BEFORE_REBUILD or self._visible:
            pb.resetSimulation(physicsClientId=self.client)
            self._build()
        for body in self._bodies.values():
            pb.removeBody(body, self.client)
        self._bodies.clear()
        self._kinds.clear()
        x, y, yaw = start.tolist()
        facing = (0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
        # A moment in the air makes the solver forget the last episode's contacts.
        pb.resetBasePositionAndOrientation(self.robot, (x, y, 50), facing, self.client)
        pb.performCollisionDetection(self.client)
        pb.resetBasePositionAndOrientation(self.robot, (x, y, self._height), facing, self.client)
        for wheel in WHEELS:
            pb.resetJointState(self.robot, wheel, 0, 0, self.client)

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
                pb.removeBody(body, self.client)
                del self._kinds[body]

    def drive(
        self, first: list[float], last: list[float], dt: float, substeps: int, watch: bool
    ) -> tuple[float, ...]:
        """Ramp the wheels' rates. Return pose, velocity and the kind of what was hit."""
        client, robot = self.client, self.robot
        if dt / substeps != self._tick:
            self._tick = dt / substeps
            pb.setTimeStep(self._tick, client)
        hit = self._contact() if watch else NOTHING
        for substep in range(1, substeps + 1):
            if hit != NOTHING:
                break
            share = substep / substeps
            rates = [a + (b - a) * share for a, b in zip(first, last, strict=True)]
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
        look = {"physicsClientId": self.client, "rgbaColor": (0.2, 0.7, 0.4, 1)}
        marker = pb.createVisualShape(pb.GEOM_CYLINDER, radius=0.3, length=0.05, **look)
        pb.createMultiBody(0, -1, marker, (*goal, 0), physicsClientId=self.client)

    def follow(self) -> None:
        position = pb.getBasePositionAndOrientation(self.robot, self.client)[0]
        pb.resetDebugVisualizerCamera(7, 0, -55, position, self.client)

    def _contact(self) -> int:
        """The kind of what pushed on the robot in the last physics step, or overlaps it now."""
        pushes = pb.getContactPoints(self.robot, physicsClientId=self.client)
        pb.performCollisionDetection(self.client)
        points = pb.getContactPoints(self.robot, physicsClientId=self.client)
        # Near misses are listed too, with a positive distance and no force. And the solver can
        # turn a graze aside before any overlap.
        touched = [p[2] for p in pushes if p[9] > 0] + [p[2] for p in points if p[8] <= 0]
        return next((self._kinds[body] for body in touched if body in self._kinds), NOTHING)

    def _build(self) -> None:
        on = {"physicsClientId": self.client}
        pb.setGravity(0, 0, -GRAVITY, **on)
        pb.setPhysicsEngineParameter(numSolverIterations=self._iterations, **on)
        plane = pb.createCollisionShape(pb.GEOM_PLANE, **on)
        ground = pb.createMultiBody(0, plane, useMaximalCoordinates=True, **on)
        pb.changeDynamics(ground, -1, lateralFriction=1, **on)
        self.robot = load_urdf(self._urdf, self.client, basePosition=(0, 0, WHEEL_RADIUS))
        self._height = pb.getBasePositionAndOrientation(self.robot, **on)[0][2]
        pb.changeDynamics(
            self.robot, CHASSIS, lateralFriction=0, linearDamping=0, angularDamping=0, **on
        )
        for wheel in WHEELS:
            pb.changeDynamics(self.robot, wheel, lateralFriction=2, **on)
            # Wheels meet the ground alone: the footprint is the robot's outline.
            pb.setCollisionFilterGroupMask(self.robot, wheel, 4, 2, **on)
        self._bodies: dict[tuple[float, ...], int] = {}
        self._kinds: dict[int, int] = {}
        self._made, self._tick = 0, 0.0

    def _add(self, *shape: float) -> int:
        x, y, half_length, half_width, cos, sin, radius, kind = shape
        on, height = {"physicsClientId": self.client}, HEIGHTS[int(kind)]
        if radius:
            solid = pb.createCollisionShape(pb.GEOM_CYLINDER, radius=radius, height=height, **on)
        else:
            halves = (half_length, half_width, height / 2)
            solid = pb.createCollisionShape(pb.GEOM_BOX, halfExtents=halves, **on)
        facing = pb.getQuaternionFromEuler((0, 0, math.atan2(sin, cos)))
        body: int = pb.createMultiBody(
            0, solid, -1, (x, y, height / 2), facing, useMaximalCoordinates=True, **on
        )
        pb.setCollisionFilterGroupMask(body, -1, 8, 1, **on)
        if self._visible:
            colour = [channel / 255 for channel in COLOURS[int(kind)].to_bytes(3)]
            pb.changeVisualShape(body, -1, rgbaColor=(*colour, 1), **on)
        self._made += 1
        return body


def _wheel_rates(twist: Array, robot: Robot) -> list[list[float]]:
    rims = twist[:, :1] + twist[:, 1:] * (-robot.half_track, robot.half_track)
    rates: list[list[float]] = (rims / WHEEL_RADIUS).tolist()
    return rates
