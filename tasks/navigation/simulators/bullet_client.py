"""One robot in its own PyBullet world: wheels driven by motors, and collisions from contacts."""

import math

from navsim import Array, Setup

from ...bullet import CONTACT_DISTANCE, CONTACT_FORCE, CONTACT_OTHER_BODY, GRAVITY, connect, pb
from ..drives import Drive
from ..geometry.shapes import COLOURS, KIND, NOTHING, PEDESTRIAN
from ..urdf.model import Model
from .bullet_robot import MOVING, SHAPE, BulletRobot

HEIGHTS = (1.0, 2.0, 1.7)  # metres, by kind
BODIES_BEFORE_REBUILD = 1000  # PyBullet never frees a collision shape
FREE_STEP = 0.05  # metres a physics step, at most


class BulletClient:
    """A PyBullet world with the ground, one robot, and the shapes that the robot has neared."""

    def __init__(self, drive: Drive, model: Model, setup: Setup, iterations: int) -> None:
        self.id = connect(setup)
        self._drive = drive
        self._model = model
        self._iterations = iterations
        self._visible = setup.view != "none"
        self._made = 0
        self._tick = 0.0
        self._build()

    def substeps(self, dt: float, rate: float) -> int:
        """Return the physics steps of a control step, where nothing is near."""
        by_speed = math.ceil(self._drive.limits.speed * dt / FREE_STEP - 1e-9)
        by_rate = round(max(rate, self._model.least_rate) * dt)
        return max(by_rate, by_speed)

    def reset(self, start: Array) -> None:
        """Remove every shape, and put the robot at rest at the pose `start`."""
        if self._made > BODIES_BEFORE_REBUILD or self._visible:
            pb.resetSimulation(physicsClientId=self.id)
            self._build()
        for body in self._bodies.values():
            pb.removeBody(body, self.id)
        self._bodies.clear()
        self._kinds.clear()
        self.robot.place(*start.tolist())

    def include(self, shapes: Array) -> None:
        """Make a body of each of these shapes that has none yet."""
        for shape in map(tuple, shapes.tolist()):
            if shape not in self._bodies:
                body = self._create_body(shape)
                self._bodies[shape] = body
                self._kinds[body] = int(shape[KIND])

    def remove_pedestrians(self) -> None:
        """Remove the people. They are bodies for one step only, and stand elsewhere on the next."""
        if PEDESTRIAN in self._kinds.values():
            for shape in [shape for shape in self._bodies if shape[KIND] == PEDESTRIAN]:
                body = self._bodies.pop(shape)
                pb.removeBody(body, self.id)
                del self._kinds[body]

    def drive(
        self,
        first: list[float],
        last: list[float],
        dt: float,
        substeps: int,
        watch: bool = False,
        stop_short: bool = False,
    ) -> tuple[float, ...]:
        """Simulate one control step, in which the drive's targets ramp from `first` to `last`.

        With `watch`, the step ends at the first contact. With `stop_short` too, a robot that hits
        something is left at rest, just short of it.

        Returns:
            Seven numbers: the pose, the velocity, and the kind of what was hit.
        """
        client = self.id
        robot = self.robot
        apply = self.robot.actuators.apply
        if dt / substeps != self._tick:
            self._tick = dt / substeps
            pb.setTimeStep(self._tick, client)
        ramps = [(start, end - start) for start, end in zip(first, last, strict=True)]
        hit = self._contact() if watch and not stop_short else NOTHING
        for substep in range(1, substeps + 1):
            if hit != NOTHING:
                break
            share = substep / substeps
            free_pose = robot.pose() if watch and stop_short else None
            apply([start + change * share for start, change in ramps], self._tick)
            pb.stepSimulation(client)
            hit = self._contact() if watch else NOTHING
            if free_pose and hit != NOTHING:
                robot.place(*free_pose, keep_angles=True)
        return *robot.pose(), *robot.velocity(), hit

    def show(self, shapes: Array, goal: Array) -> None:
        """Add these shapes and a marker at the goal, for the window or the camera."""
        self.include(shapes)
        look = {"physicsClientId": self.id, "rgbaColor": (0.2, 0.7, 0.4, 1)}
        marker = pb.createVisualShape(pb.GEOM_CYLINDER, radius=0.3, length=0.05, **look)
        pb.createMultiBody(0, -1, marker, (*goal, 0), physicsClientId=self.id)

    def follow(self) -> None:
        """Point the window's camera at the robot."""
        position = pb.getBasePositionAndOrientation(self.robot.id, self.id)[0]
        pb.resetDebugVisualizerCamera(7, 0, -55, position, self.id)

    def _contact(self) -> int:
        """Return the kind of shape that overlaps the robot, or pushed it in the last substep."""
        pushes = pb.getContactPoints(self.robot.id, physicsClientId=self.id)
        pb.performCollisionDetection(self.id)
        points = pb.getContactPoints(self.robot.id, physicsClientId=self.id)
        # Near misses are listed too, with a positive distance and no force. And the solver can
        # turn a graze aside before any overlap.
        touched = [point[CONTACT_OTHER_BODY] for point in pushes if point[CONTACT_FORCE] > 0]
        touched += [point[CONTACT_OTHER_BODY] for point in points if point[CONTACT_DISTANCE] <= 0]
        return next((self._kinds[body] for body in touched if body in self._kinds), NOTHING)

    def _build(self) -> None:
        """Set up an empty world with the engine's parameters, the ground and the robot."""
        on = {"physicsClientId": self.id}
        pb.setGravity(0, 0, -GRAVITY * self._model.grip, **on)
        # The cheaper friction pyramid serves wheels that roll. It can lock those that must skid.
        pb.setPhysicsEngineParameter(
            numSolverIterations=max(self._iterations, self._model.least_iterations),
            enableConeFriction=self._drive.chassis.skids,
            **on,
        )
        plane = pb.createCollisionShape(pb.GEOM_PLANE, **on)
        ground = pb.createMultiBody(0, plane, useMaximalCoordinates=True, **on)
        pb.changeDynamics(ground, -1, lateralFriction=1, **on)
        self.robot = BulletRobot(self.id, self._drive, self._model, self._visible)
        self._bodies: dict[tuple[float, ...], int] = {}
        self._kinds: dict[int, int] = {}
        self._made = 0
        self._tick = 0.0

    def _create_body(self, shape: tuple[float, ...]) -> int:
        """Create a static body from a row of shapes, and return its id."""
        x, y, half_length, half_width, cos, sin, radius, kind = shape
        on = {"physicsClientId": self.id}
        height = HEIGHTS[int(kind)]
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
