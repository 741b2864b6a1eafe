"""The fast simulator: planar kinematics, compiled."""

import math

from navsim import Array

from ..geometry.compiled import compiled
from ..geometry.shapes import NOTHING, Outline, nearest, reach_of, to_frame
from ..world.state import World
from .simulator import Simulator

LEAST_ADVANCE = 0.002  # metres; a contact can be missed only if it is shallower than half this


class FastSimulator(Simulator):
    def __init__(self, world: World, dt: float) -> None:
        self._world = world
        self._dt = dt

    def step(self, initial: Array, final: Array) -> None:
        world = self._world
        drive = world.robot.drivetrain
        _drive(
            world.active,
            world.shapes,
            world.counts,
            world.clearance,
            world.pose,
            world.velocity,
            world.hit,
            drive.twists(initial),
            drive.twists(final),
            world.robot.outline,
            self._dt,
            world.contacts_last,
        )


@compiled
def _drive(
    envs: Array,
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
    stop_short: bool,
) -> None:
    """Move each robot through one control step, as its twist ramps from `initial` to `final`.

    It advances by no more than the gap to the nearest shape, so that nothing is tunnelled.
    """
    lever = reach_of(outline) - outline[2]  # turning moves a corner, but not a round outline
    for env in envs:
        x, y, yaw = pose[env, 0], pose[env, 1], pose[env, 2]
        speed = initial[env, 0]
        sideways = initial[env, 1]
        turn = initial[env, 2]
        speeding = (final[env, 0] - speed) / dt
        turning = (final[env, 2] - turn) / dt
        swerving = (final[env, 1] - sideways) / dt
        fastest = max(abs(speed), abs(final[env, 0])) + 1e-9
        fastest += max(abs(sideways), abs(final[env, 1]))
        fastest += lever * max(abs(turn), abs(final[env, 2]))
        time_left = dt
        room = clearance[env]
        kind = NOTHING
        if room <= LEAST_ADVANCE:
            room, kind = nearest(shapes[env], counts[env], x, y, yaw, outline)
        while time_left > 0 and room > 0:
            pose[env, 0], pose[env, 1], pose[env, 2] = x, y, yaw  # the last one known to be free
            tick = min(time_left, max(room, LEAST_ADVANCE) / fastest, 0.1)
            midway = yaw + (turn / 2 + turning * tick / 6) * tick
            travel = (speed + speeding * tick / 2) * tick
            x, y = x + travel * math.cos(midway), y + travel * math.sin(midway)
            aside = (sideways + swerving * tick / 2) * tick
            if aside != 0:
                x, y = x - aside * math.sin(midway), y + aside * math.cos(midway)
            yaw += (turn + turning * tick / 2) * tick
            speed = speed + speeding * tick
            turn = turn + turning * tick
            sideways += swerving * tick
            time_left = time_left - tick
            room = room - tick * fastest
            if room <= LEAST_ADVANCE:
                room, kind = nearest(shapes[env], counts[env], x, y, yaw, outline)
        if stop_short and room <= 0:
            x, y, yaw = pose[env, 0], pose[env, 1], pose[env, 2]
            speed = sideways = turn = 0.0
        pose[env, 0], pose[env, 1] = x, y
        pose[env, 2] = (yaw + math.pi) % (2 * math.pi) - math.pi
        velocity[env, 0], velocity[env, 1] = to_frame(
            speed, sideways, math.cos(yaw), -math.sin(yaw)
        )
        velocity[env, 2] = turn
        hit[env] = kind if room <= 0 else NOTHING
