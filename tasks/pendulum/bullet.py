"""The cart-poles in PyBullet. They touch nothing, so one world holds them all."""

from importlib.resources import files

from navsim import Array, Setup

from ..bullet import connect, disconnect, load_urdf, pb, photograph
from .physics import CART_MASS, GRAVITY, POLE_LENGTH, POLE_MASS, CartPoles

SLIDE, HINGE = JOINTS = (0, 1)


class BulletCartPoles(CartPoles):
    def __init__(self, setup: Setup, dt: float, substeps: int) -> None:
        super().__init__(setup.num_envs, dt, substeps)
        self._client = client = connect(setup)
        pb.setGravity(0, 0, -GRAVITY, client)
        pb.setPhysicsEngineParameter(self._tick, numSolverIterations=1, physicsClientId=client)
        pb.resetDebugVisualizerCamera(2, 0, -10, (0, 0, 0.4), client)
        template = files(__package__).joinpath("cartpole.urdf").read_text(encoding="utf-8")
        urdf = template.format(
            cart_mass=CART_MASS,
            pole_mass=POLE_MASS,
            length=POLE_LENGTH,
            arm=POLE_LENGTH / 2,
            inertia=POLE_MASS * POLE_LENGTH**2 / 12,
        )
        self._bodies = [load_urdf(urdf, client, useFixedBase=True) for _ in self.state]
        for body in self._bodies:
            pb.changeDynamics(body, -1, linearDamping=0, angularDamping=0, physicsClientId=client)
            # Each joint comes with a motor that would hold it still.
            pb.setJointMotorControlArray(
                body, JOINTS, pb.VELOCITY_CONTROL, forces=(0, 0), physicsClientId=client
            )

    def place(self, env: int, state: Array) -> None:
        super().place(env, state)
        for joint, (position, speed) in zip(JOINTS, state.reshape(2, 2).tolist(), strict=True):
            pb.resetJointState(self._bodies[env], joint, position, speed, self._client)

    def push(self, force: Array) -> None:
        client = self._client
        for _ in range(self._substeps):
            for body, newtons in zip(self._bodies, force.tolist(), strict=True):
                pb.setJointMotorControl2(
                    body, SLIDE, pb.TORQUE_CONTROL, force=newtons, physicsClientId=client
                )
            pb.stepSimulation(client)
        joints = [pb.getJointStates(body, JOINTS, client) for body in self._bodies]
        self.state[:] = [(*slide[:2], *hinge[:2]) for slide, hinge in joints]

    def photograph(self) -> Array:
        return photograph(self._client, [0, 0, 0.45], 1.9, 10)

    def close(self) -> None:
        if self._bodies:
            self._bodies = []
            disconnect(self._client)
