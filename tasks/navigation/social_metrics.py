"""How the robot treated the people around it.

A robot that parks or crashes early is in nobody's way, and has shown no manners. So these count
only in episodes that succeeded, except where a contact is the very thing measured.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

import math

import numpy as np

from navsim import Array, Episode, State

from .geometry.compiled import compiled
from .geometry.shapes import PEDESTRIAN, shapes_of
from .geometry.sight import is_clear
from .pilots import PLANE
from .rules import NavigationRules
from .world.crowd import Crowd
from .world.layout import Layout

MOVING = 0.1  # m/s, under which the robot does not drive into anyone
APPROACH = 3.0  # seconds before a pass, over which a person's direction is taken
LEAST_APPROACH = 0.3  # metres in that time, under which they stand
ONCOMING = math.cos(math.radians(135))  # between a person's direction and the robot's way
ABEAM = 3.0  # metres to the side within which two pass each other


def measure(task: NavigationRules, layout: Layout, episode: Episode) -> dict[str, float]:
    """Return those of the metrics that apply to an episode in a scene with people."""
    states = episode.states
    metrics = {"collision_at_fault": float(_was_at_fault(states))}
    if layout.people is None or not len(layout.people):
        return metrics
    if states["hit_pedestrian"].any():
        metrics["min_time_to_collision"] = 0.0
    elif episode.success:
        metrics["min_time_to_collision"] = states["time_to_collision"].min()
    if episode.success:
        metrics["pedestrian_delay"] = _delay(task, layout, states)
        on_the_left = _passed_on_the_left(layout, states, task.dt)
        if on_the_left:
            metrics["kept_right"] = float(np.mean(on_the_left))
    return metrics


def _was_at_fault(states: State) -> bool:
    """Return whether the robot hit a wall or an obstacle, or drove into a person."""
    if states["hit_wall"].any() or states["hit_obstacle"].any():
        return True
    for step in np.flatnonzero(np.diff(states["hit_pedestrian"]) > 0) + 1:
        # From before the step too: the two may have passed, and the contact may have stopped it.
        span = slice(step - 1, step + 1)
        before, after = (states["crowd_positions"][span] - states["position"][span, None]) @ PLANE
        person = abs(after).argmin()
        closing_speeds = (states["velocity"][span] @ PLANE / _unit(before[person])).real
        if closing_speeds.max() > MOVING:
            return True
    return False


def _unit(vectors: Array) -> Array:
    """Return the vectors' directions. Dividing by one gives the parts along it and to its left."""
    directions: Array = np.exp(1j * np.angle(vectors))
    return directions


def _passed_on_the_left(layout: Layout, states: State, dt: float) -> list[bool]:
    """Return for each pass of an oncoming person whether they were on the robot's left.

    Both directions are taken over the whole approach. Someone who steps aside is still oncoming,
    and someone who crosses does not become so as the robot's way swings round near a waypoint.
    """
    people = states["crowd_positions"] @ PLANE
    robot = states["position"] @ PLANE
    earlier = np.maximum(np.arange(len(people)) - round(APPROACH / dt), 0)
    directions = _unit(states["target_velocity"] @ PLANE)
    summed = directions.cumsum()
    ways = _unit(summed - summed[earlier] + directions[earlier])[:, None]
    approaches = (people - people[earlier]) / ways
    is_oncoming = approaches.real < ONCOMING * np.maximum(abs(approaches), LEAST_APPROACH)

    # Along the robot's way, the person goes from ahead of it to behind it.
    offsets = (people - robot[:, None]) / ways
    is_ahead = offsets.real > 0
    is_pass = is_oncoming & ~is_ahead & (abs(offsets.imag) < ABEAM)
    is_pass[1:] &= is_ahead[:-1]
    on_the_left = []
    for step, person in np.argwhere(is_pass):
        here = states["position"][step]
        there = states["crowd_positions"][step, person]
        if _is_in_sight(layout.near(here, ABEAM), here, there):
            on_the_left.append(bool(offsets[step, person].imag > 0))
    return on_the_left


@compiled
def _is_in_sight(shapes: Array, start: Array, end: Array) -> bool:
    return is_clear(shapes, (start[0], start[1]), (end[0], end[1]), 0.0)


def _delay(task: NavigationRules, layout: Layout, states: State) -> float:
    """Return the seconds that the robot cost people, summed over them.

    Their walks are played again twice: with the robot as it drove, and without it. Those who wait
    for it set off at the same moment in both.
    """
    assert layout.people is not None
    is_solid = task.on_collision == "continue"
    may_have_blocked = is_solid and states["hit_pedestrian"].any()
    if not (layout.people["yields"].any() or may_have_blocked):
        return 0.0
    size = len(layout.people)
    world = np.vstack([shapes_of(np.zeros(size), 0, kind=PEDESTRIAN), layout.shapes])
    shapes = np.array([world, world])
    counts = np.full(2, len(world))
    with_robot, without_robot = 0, 1
    both = np.arange(2)
    crowd = Crowd(2, size)
    for env in (with_robot, without_robot):
        crowd.reset(env, layout, shapes)
    crowd.people["yields"][without_robot] = 0

    poses = np.column_stack([states["position"], states["yaw"]])
    for pose, velocity in zip(poses[:-1], states["velocity"][:-1], strict=True):
        pose_pair = np.array([pose, pose])
        velocity_pair = np.array([velocity, velocity])
        crowd.step(
            envs=both,
            shapes=shapes,
            counts=counts,
            pose=pose_pair,
            robot_velocity=velocity_pair,
            robot_radius=task.robot.outer_radius,
            dt=task.dt,
        )
        if is_solid:
            crowd.keep_off(shapes, counts, pose_pair[:1], task.robot.outline, task.dt)
    time_lost = crowd.people["time_lost"].sum(axis=1)
    return float(time_lost[with_robot] - time_lost[without_robot])
