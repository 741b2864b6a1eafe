"""Short drives in an empty PyBullet world, to learn what a robot's geometry cannot tell.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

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
ROUNDS = 8  # of tuning the skid, at most
SETTLED = 0.02  # the relative error in the turn rate at which the skid is tuned
STUCK = 0.05  # of the distance that it should have driven
HELD_BACK = 0.25  # of that distance, lost
VEER = 0.05  # the fraction of a distance by which the simulators may differ
SLIP = 0.15  # the fraction of a turn rate by which they may differ
# The actions of the test drives.
STRAIGHT = (1.0, 0.0)
TURNS = ((0.0, 1.0), (0.5, -0.6), (1.0, 0.8))


@lru_cache(16)
def on_its_wheels(drive: Drive, model: Model) -> Model:
    """Return the model with sprung casters, if it needs them to drive straight ahead.

    Rigid casters ahead and behind can bear all of the weight. Real ones give a little.
    """

    def error(candidate: Model) -> float:
        ideal, actual = _twists(drive, candidate, np.array([STRAIGHT]), rate=0, iterations=0)
        return abs(_displacement(actual[0]) / _displacement(ideal[0]) - 1)

    sprung = replace(model, is_sprung=True)
    if error(model) > HELD_BACK and error(sprung) < HELD_BACK:
        return sprung
    return model


@lru_cache(16)
def with_measured_skid(drive: Drive, model: Model) -> Drive:
    """Tune a differential drive's skid and axle, so that it turns as fast as it is commanded.

    Real bases are tuned in the same way, with ROS's `wheel_separation_multiplier`.
    """
    tuned = drive
    for _ in range(ROUNDS):
        ideal, actual = _twists(tuned, model, np.array(TURNS), rate=0, iterations=0)
        wanted = ideal[..., 2].ravel()
        _, left, turn = actual.reshape(-1, 3).T
        # Least squares, for turn = fraction * wanted and for left = -axle * turn.
        fraction = float(np.clip(turn @ wanted / (wanted @ wanted), 0.5, 2))
        axle = -float(left @ turn / max(turn @ turn, 1e-6))
        skid = tuned.chassis.skid / fraction
        chassis = replace(drive.chassis, skid=round(skid, 3), axle=round(axle, 3))
        tuned = replace(drive, chassis=chassis)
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
    ideal_end = _displacement(ideal[0])
    actual_end = _displacement(actual[0])
    distance = abs(ideal_end)
    if abs(actual_end) < STUCK * distance:
        raise ConfigError(
            "The robot does not move in PyBullet. Check that its driven wheels touch the ground, "
            "with nothing reaching below them, and that their effort limits are not tiny."
        )
    apart = abs(actual_end - ideal_end)
    if not apart <= VEER * distance:
        return (
            f"after {STEPS * DT:g} s straight ahead, over {distance:.2g} m, "
            f"they are {apart:.2g} m apart"
        )
    ideal_turn_rates = ideal[..., 2].mean(axis=1)
    actual_turn_rates = actual[..., 2].mean(axis=1)
    for wanted, turn in zip(ideal_turn_rates, actual_turn_rates, strict=True):
        if abs(wanted) > 1e-6 and not abs(turn / wanted - 1) <= SLIP:
            return f"where one turns at {wanted:.2g} rad/s, PyBullet turns at {turn:.2g}"
    return None


def _twists(
    drive: Drive, model: Model, actions: Array, rate: float, iterations: int
) -> tuple[Array, Array]:
    """Hold each action from rest. Return the ideal twists and PyBullet's, by action and step."""
    client = BulletClient(drive, model, Setup("pybullet", 1), iterations)
    ideal = []
    actual = []
    reachable = np.arange(STEPS + 1)[:, None] * DT * np.array(drive.rate_limits)
    try:
        for command in drive.actions.commands(actions):
            commands = np.clip(command, -reachable, reachable)
            actual.append(_measure_twists(client, drive.targets(commands), rate))
            ideal.append(drive.twists((commands[1:] + commands[:-1]) / 2))
    finally:
        disconnect(client.id)
    return np.array(ideal), np.array(actual)


def _measure_twists(client: BulletClient, targets: Array, rate: float) -> Array:
    """Drive from rest through a sequence of targets, and return the mean twist of each step."""
    client.reset(np.zeros(3))
    substeps = client.substeps(DT, rate)
    poses: list[tuple[float, ...]] = [(0, 0, 0)]
    for first, last in pairwise(targets.tolist()):
        poses.append(client.drive(first, last, DT, substeps)[:3])
    x, y, yaw = np.array(poses).T
    yaw = np.unwrap(yaw)
    moved = np.diff(x + 1j * y) * np.exp(-0.5j * (yaw[1:] + yaw[:-1]))  # in the robot's frame
    twists: Array = np.column_stack([moved.real, moved.imag, np.diff(yaw)]) / DT
    return twists


def _displacement(twists: Array) -> complex:
    """Return where a robot ends up that follows these twists from the origin."""
    ahead, left, turn = twists.T * DT
    midway_yaw = turn.cumsum() - turn / 2
    moves = (ahead + 1j * left) * np.exp(1j * midway_yaw)
    return complex(moves.sum())
