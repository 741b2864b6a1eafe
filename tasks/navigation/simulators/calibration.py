"""Short drives in an empty PyBullet world, to learn what a robot's geometry cannot tell."""

from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from navsim import Array, ConfigError, Setup

from ...bullet import disconnect
from ..drives import Drive
from ..urdf.model import Model
from .bullet_client import BulletClient

DT = 0.1
STEPS = 40
ROUNDS = 8
SETTLED = 0.02
STUCK = 0.05  # of the distance that it should have driven
HELD_BACK = 0.25  # of that distance, lost
STRAIGHT, TURNS = (1.0, 0.0), ((0.0, 1.0), (0.5, -0.6), (1.0, 0.8))  # actions
VEER, SLIP = 0.05, 0.15  # the fractions of a distance and of a turn by which simulators may differ


@lru_cache(16)
def on_its_wheels(drive: Drive, model: Model) -> Model:
    """Rigid casters ahead and behind can bear all of the weight. Real ones give a little."""

    def error(model: Model) -> float:
        ideal, actual = _twists(drive, model, np.array([STRAIGHT]), 0, 0)
        return abs(_displacement(actual[0]) / _displacement(ideal[0]) - 1)

    sprung = replace(model, is_sprung=True)
    return sprung if error(model) > HELD_BACK > error(sprung) else model


@lru_cache(16)
def with_measured_skid(drive: Drive, model: Model) -> Drive:
    """A differential drive whose wheels turn it as fast as it is commanded, about the point found.

    Real bases are tuned likewise, with ROS's `wheel_separation_multiplier`.
    """
    tuned = drive
    for _ in range(ROUNDS):
        ideal, actual = _twists(tuned, model, np.array(TURNS), 0, 0)
        wanted = ideal[..., 2].ravel()
        (_, left, turn) = actual.reshape(-1, 3).T
        fraction = float(np.clip(turn @ wanted / (wanted @ wanted), 0.5, 2))
        skid = tuned.chassis.skid / fraction
        axle = -float(left @ turn / max(turn @ turn, 1e-6))
        tuned = replace(
            drive, chassis=replace(drive.chassis, skid=round(skid, 3), axle=round(axle, 3))
        )
        if abs(fraction - 1) < SETTLED:
            return tuned
    return drive  # something else holds it back, which `disagreement` will report


@lru_cache(16)
def disagreement(drive: Drive, model: Model, rate: float, iterations: int) -> str | None:
    """Describe the first way in which PyBullet and the fast simulator move the robot apart."""
    actions = np.array([STRAIGHT, *TURNS])
    if len(drive.actions.names) == 3:
        actions = actions[:, [0, 1, 1]]
    ideal, actual = _twists(drive, model, actions, rate, iterations)
    there, here = (_displacement(twists[0]) for twists in (ideal, actual))
    if abs(here) < STUCK * abs(there):
        raise ConfigError(
            "The robot does not move in PyBullet. Check that its driven wheels touch the ground, "
            "with nothing reaching below them, and that their effort limits are not tiny."
        )
    if not abs(here - there) <= VEER * abs(there):
        return (
            f"after {STEPS * DT:g} s straight ahead, over {abs(there):.2g} m, "
            f"they are {abs(here - there):.2g} m apart"
        )
    for wanted, turn in zip(ideal[..., 2].mean(axis=1), actual[..., 2].mean(axis=1), strict=True):
        if abs(wanted) > 1e-6 and not abs(turn / wanted - 1) <= SLIP:
            return f"where one turns at {wanted:.2g} rad/s, PyBullet turns at {turn:.2g}"
    return None


def _twists(
    drive: Drive, model: Model, actions: Array, rate: float, iterations: int
) -> tuple[Array, Array]:
    """Return what the drive should give from rest, and what PyBullet does, by action and step."""
    client = BulletClient(drive, model, Setup("pybullet", 1), iterations)
    ideal = []
    actual = []
    reached = np.arange(STEPS + 1)[:, None] * DT * np.array(drive.rate_limits)
    try:
        for command in drive.actions.commands(actions):
            client.reset(np.zeros(3))
            commands = np.clip(command, -reached, reached)
            substeps = client.substeps(DT, rate)
            targets = pairwise(drive.targets(commands).tolist())
            x, y, yaw = np.array(
                [(0,) * 3, *(client.drive(*t, DT, substeps)[:3] for t in targets)]
            ).T
            yaw = np.unwrap(yaw)
            moved = np.diff(x + 1j * y) * np.exp(-0.5j * (yaw[1:] + yaw[:-1]))
            actual.append(np.column_stack([moved.real, moved.imag, np.diff(yaw)]) / DT)
            ideal.append(drive.twists((commands[1:] + commands[:-1]) / 2))
    finally:
        disconnect(client.id)
    return np.array(ideal), np.array(actual)


def _displacement(twists: Array) -> complex:
    ahead, left, turn = twists.T * DT
    return complex(((ahead + 1j * left) * np.exp(1j * (turn.cumsum() - turn / 2))).sum())
