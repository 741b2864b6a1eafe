"""The fast simulator: planar kinematics, compiled."""

import math

from navsim import Array

from ..geometry.compiled import compiled
from ..geometry.shapes import NOTHING, Outline, nearest, reach_of
from ..world.state import World
from .simulator import Simulator

LEAST_ADVANCE = 0.002  # metres; a contact can be missed only if it is shallower than half this


class FastSimulator(Simulator):
    def __init__(self, world: World, dt: float) -> None:
        self._world, self._dt = world, dt

    def step(self, initial: Array, final: Array) -> None:
        w, drive = self._world, self._world.robot.drivetrain
        state = (w.shapes, w.counts, w.clearance, w.pose, w.velocity, w.hit)
        _drive(*state, drive.twists(initial), drive.twists(final), w.robot.outline, self._dt)


@compiled
def _drive(
    shapes: Array,
    counts: Array,
    clearance: Array,
    pose: Array,
    velocity: Array,
    hit: Array,
    initial: Array,
    final: Array,
    outline: Outline,
    dt: float,
) -> None:
    """Advance by no more than the gap to the nearest shape, so that nothing is tunnelled."""
    lever = reach_of(outline) - outline[2]  # turning moves a corner, but not a round outline
    for env in range(len(pose)):
        x, y, yaw = pose[env, 0], pose[env, 1], pose[env, 2]
        speed, turn = initial[env, 0], initial[env, 1]
        speeding, turning = (final[env, 0] - speed) / dt, (final[env, 1] - turn) / dt
        fastest = max(abs(speed), abs(final[env, 0])) + 1e-9
        fastest += lever * max(abs(turn), abs(final[env, 1]))
        left, room, kind = dt, clearance[env], NOTHING
        if room <= LEAST_ADVANCE:
            room, kind = nearest(shapes[env], counts[env], x, y, yaw, outline)
        while left > 0 and room > 0:
            tick = min(left, max(room, LEAST_ADVANCE) / fastest, 0.1)
            midway = yaw + (turn / 2 + turning * tick / 6) * tick
            travel = (speed + speeding * tick / 2) * tick
            x, y = x + travel * math.cos(midway), y + travel * math.sin(midway)
            yaw += (turn + turning * tick / 2) * tick
            speed, turn = speed + speeding * tick, turn + turning * tick
            left, room = left - tick, room - tick * fastest
            if room <= LEAST_ADVANCE:
                room, kind = nearest(shapes[env], counts[env], x, y, yaw, outline)
        pose[env, 0], pose[env, 1] = x, y
        pose[env, 2] = (yaw + math.pi) % (2 * math.pi) - math.pi
        velocity[env, 0], velocity[env, 1] = speed * math.cos(yaw), speed * math.sin(yaw)
        velocity[env, 2] = turn
        hit[env] = kind if room <= 0 else NOTHING
