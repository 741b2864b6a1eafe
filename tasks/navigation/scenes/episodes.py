"""Makes any scene's layouts into episodes: feasible for the drive, with people and next goals."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from navsim import Array, ConfigError, ends_of

from ..geometry.shapes import distances
from ..world.layout import Layout
from ..world.people import SCENE_DECIDES, new_people
from .routing import plan_route
from .scene import ROUTE_MARGIN, Constraints, Scene, count_for
from .walks import Walks, draw_walks

TRIES = 50
# The purposes of random streams.
HEADING = 10
REDRAW = 11
NEXT = 13
YIELDING = 14


def first_layout(scene: Scene, seed: int, constraints: Constraints) -> Layout:
    """Return the world in which the episode with that seed begins."""
    source = scene.source_of(seed)  # in a mix, the scene whose turn it is
    return _first_layout(source.scene, source.seed, constraints)


def _first_layout(scene: Scene, seed: int, constraints: Constraints) -> Layout:
    """Draw layouts until the drive can finish one, and add its people."""
    for layout_seed in chain([seed], _other_seeds(seed, REDRAW)):
        layout = _with_heading(scene.layout(layout_seed, constraints), layout_seed, constraints)
        if scene.is_benchmark or _is_feasible(layout, constraints):
            break
    else:
        raise ConfigError(
            f"No start was found from which the robot, whose turning radius is "
            f"{constraints.robot.drivetrain.turning_radius:.2g} m, can reach its goal. Give it "
            "more room, or raise robot.limits.steering or robot.limits.reverse_speed."
        )
    if scene.most_pedestrians:
        return _with_people(scene, layout, seed, constraints)
    return layout


def _with_people(scene: Scene, layout: Layout, seed: int, constraints: Constraints) -> Layout:
    """Add the scene's listed people, and its pedestrians unless the layout has its own."""
    listed = scene.listed_walks(layout, seed, constraints)
    parts = [listed] if listed else []
    if layout.itineraries is not None:
        count, places, _ = layout.itineraries.shape
        parts.append(Walks(layout.itineraries, new_people(count, places)))
        parts[-1].people["pace"] = layout.paces
    elif scene.pedestrians:
        walks = draw_walks(
            layout=layout,
            seed=seed,
            count=count_for(seed, scene.pedestrians, 1),
            speeds=scene.pedestrian_speed,
            radius=scene.pedestrian_radius,
            robot_radius=constraints.robot.outer_radius,
            taken=listed.itineraries[:, 0].copy() if listed else np.zeros((0, 2)),
        )
        parts.append(walks)

    itineraries, people = Walks.joined(parts)
    people["radius"] = scene.pedestrian_radius
    people["yields"] = _who_yields(scene, people["yields"], seed)
    if scene.pedestrian_model == "orca":
        people["orca_horizon"] = scene.orca_horizon
        people["orca_margin"] = scene.orca_margin
    return replace(layout, itineraries=itineraries, paces=people["pace"], people=people)


def _who_yields(scene: Scene, chances: Array, seed: int) -> Array | float:
    """Draw who avoids the robot, each by their own chance or else by the scene's."""
    low, high = ends_of(scene.pedestrians_yield)
    if low == high and low in (0, 1) and not scene.listed_people:  # which saves making a generator
        return low
    is_scenes = chances == SCENE_DECIDES
    rng = np.random.default_rng([seed, YIELDING])
    chances = np.where(is_scenes, rng.uniform(low, high), chances)
    return rng.random(len(chances)) < chances


def next_layout(
    scene: Scene, last: Layout, pose: Array, seed: int, leg: int, constraints: Constraints
) -> Layout:
    """Return the same world with another goal.

    That is one that the scene gives some other episode, and that fits this one. Where none does, as
    where the goal is fixed, the robot is sent back.
    """
    source = scene.source_of(seed)
    return _next_layout(source.scene, last, pose, source.seed, leg, constraints)


def _next_layout(
    scene: Scene, last: Layout, pose: Array, seed: int, leg: int, constraints: Constraints
) -> Layout:
    others = (scene.layout(other_seed, constraints) for other_seed in _other_seeds(seed, NEXT, leg))
    for attempt, other in enumerate(_in_range_first(others, last.goal, scene, constraints)):
        layout = last.toward(other.goal, other.goal_yaw, pose)
        layout = _with_heading(layout, [seed, leg, attempt], constraints)
        is_open = _is_roomy(layout, scene, constraints) and _find_route(layout, constraints)
        if is_open and _is_feasible(layout, constraints):
            return layout
    return _way_back(last, pose, constraints)


def _in_range_first(
    layouts: Iterator[Layout], last_goal: Array, scene: Scene, constraints: Constraints
) -> Iterator[Layout]:
    """Yield the layouts whose goals lie scene.goal_distance from the last, and then nearer ones."""
    least = constraints.arrival_radius + scene.start_margin
    near, far = getattr(scene, "goal_distance", None) or (least, math.inf)
    too_near = []
    for layout in layouts:
        apart = math.dist(layout.goal, last_goal)
        if near <= apart <= far:
            yield layout
        elif least < apart < near:  # on a small map there may be no others
            too_near.append(layout)
    yield from too_near


def _way_back(last: Layout, pose: Array, constraints: Constraints) -> Layout:
    """Return the layout that sends the robot back to its previous goal, or else to its start."""
    if last.last_goal:
        goal, yaw = last.last_goal
    else:
        goal = last.start[:2]
        yaw = last.start[2] if constraints.goal_heading else None
    back = last.toward(goal, yaw, pose)
    if last.route is not None:  # the way that it came, which is known to be free
        came_by = np.vstack([goal, last.start[:2], last.route[:-1]])
        back = replace(back, bounds=last.bounds, route=came_by[::-1])
    _find_route(back, constraints)
    return back


def _other_seeds(*key: int) -> Iterator[int]:
    """Yield the seeds of further attempts, from the random stream with that key."""
    yield from np.random.default_rng(key).integers(2**32, size=TRIES).tolist()


def _with_heading(layout: Layout, seed: int | list[int], constraints: Constraints) -> Layout:
    """Return the layout with a goal heading if the task needs one, and otherwise with none."""
    if not constraints.goal_heading:
        return layout if layout.goal_yaw is None else replace(layout, goal_yaw=None)
    if layout.goal_yaw is not None:
        return layout
    rng = np.random.default_rng([*np.atleast_1d(seed), HEADING])
    return replace(layout, goal_yaw=rng.uniform(-math.pi, math.pi))


def _is_feasible(layout: Layout, constraints: Constraints) -> bool:
    """Return whether the drive can manoeuvre from the start to the goal."""
    drive = constraints.robot.drivetrain
    if not drive.turning_radius:  # the scene has left it room to turn on the spot
        return True
    return layout.manoeuvre(drive, constraints.arrival_radius, ROUTE_MARGIN) is not None


def _is_roomy(layout: Layout, scene: Scene, constraints: Constraints) -> bool:
    """Return whether the goal has room for the robot, and is on a sidewalk if there are any."""
    room = constraints.robot.inner_radius + scene.start_margin
    is_paved = not len(layout.sidewalks) or distances(layout.sidewalks, *layout.goal).min() <= 0
    gaps = distances(layout.near(layout.goal, room), *layout.goal)
    return bool(is_paved and gaps.min(initial=math.inf) >= room)


def _find_route(layout: Layout, constraints: Constraints) -> bool:
    """Return whether the goal can be reached. A layout that has waypoints gets the new route."""
    route = plan_route(layout, constraints.robot)
    if route is not None and layout.route is not None:
        layout.route = route[1:]
    return route is not None
