"""An episode from above.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from navsim import Array, Drawing, State

from .drives import Ackermann
from .geometry.shapes import COLOURS, KIND, KINDS, PEDESTRIAN, least_distance, shapes_of
from .pilots import PLANE, pose_of
from .rules import NavigationRules
from .sensors.contact import contacts_over
from .world.crowd import ABSENT
from .world.layout import Layout, bounds_around

SIDEWALK = 0xEDE9E0
ARRIVAL = 0xC7EBD1
GOAL = 0x15803D
ROBOT = 0x2563EB
NOSE = 0xFFFFFF
TYRE = 0x0F172A
CONTACT = 0xDC2626
MOST_CONTACTS = 20
MOST_POINTS = 4000
OBSTACLE, WALL, PERSON = COLOURS
LEGEND = {
    "robot": ROBOT,
    "goal": GOAL,
    "arrival": ARRIVAL,
    "person": PERSON,
    "obstacle": OBSTACLE,
    "wall": WALL,
    "sidewalk": SIDEWALK,
    "contact": CONTACT,
}


def draw(task: NavigationRules, layout: Layout, states: State) -> Drawing:
    """Draw an episode: the layout as a backdrop, and what moves in it."""
    position, heading = pose_of(states)
    goals = position + heading * (states["goal"] @ PLANE)
    if task.on_success == "next_goal":
        layout = replace(_widened(layout, np.append(position, goals)), route=None)
    shapes = layout.in_bounds()
    backdrop = [_painted(layout.sidewalks, np.array(SIDEWALK))]
    actors = _robot(task, states)
    goal = _goal(task, goals, states)
    if task.on_success == "next_goal":
        actors += goal[1:]
    else:
        backdrop += [shape[0] for shape in goal]
    backdrop.insert(2, _painted(shapes, np.take(COLOURS, shapes[:, KIND].astype(int))))
    if layout.route is not None:
        backdrop.append(_disc(layout.route @ PLANE, 0.08, GOAL))
    people = states["crowd_positions"] @ PLANE
    if layout.people is None:
        people = people[:, :0]
    else:
        people = people[:, : len(layout.people)]
        actors.append(_disc(people, layout.people["radius"], PERSON))
    actors += _contacts(task, layout, states, people)
    return Drawing.of(
        layout.bounds, backdrop, actors, "m", legend=LEGEND, trails=[PERSON], marks=[CONTACT]
    )


def draw_recording(task: NavigationRules, points: Sequence[Array], states: State) -> Drawing:
    """Draw a recording. It has no map, so the scans' `points`, in the robot's frame, stand in."""
    position, heading = pose_of(states)
    size = task.robot.inner_radius / 3
    scans = [
        origin + facing * scan[abs(scan) < 10]
        for origin, facing, scan in zip(position, heading, points, strict=False)
    ]
    seen = np.concatenate(scans)
    seen = np.unique(np.round(seen / size)) * size
    stride = len(seen) // MOST_POINTS + 1
    backdrop = [_disc(seen[::stride], size * 0.6, OBSTACLE)]
    corners = position
    if "goal" in states and (not task.goal_heading or "goal_heading_error" in states):
        goals = position + heading * (states["goal"] @ PLANE)
        backdrop = [*(shape[-1] for shape in _goal(task, goals, states)), *backdrop]
        corners = np.append(position, goals)
    actors = _robot(task, {"steering": 0 * states["yaw"], **states})
    if "pedestrian_mask" in states:
        people = position[:, None] + heading[:, None] * (states["pedestrian_positions"] @ PLANE)
        people += ABSENT * (1 - states["pedestrian_mask"])
        actors.append(_disc(people, task.scene.largest_pedestrian_radius, PERSON))
    bounds = bounds_around(np.column_stack([corners.real, corners.imag]))
    return Drawing.of(bounds, backdrop, actors, "m", legend=LEGEND, trails=[PERSON])


def _robot(task: NavigationRules, states: State) -> list[Array]:
    """Return the robot's body, its wheels and its nose, at each step."""
    drive = task.robot.drivetrain
    position, heading = pose_of(states)
    yaw = states["yaw"]
    half_length, half_width, radius = task.robot.outline
    shapes = [
        Drawing.box(position.real, position.imag, half_length, half_width, ROBOT, yaw, radius)
    ]
    for wheel in drive.chassis.wheels:
        at = position + heading * complex(wheel.x, wheel.y)
        turned = yaw
        if wheel.hinge and isinstance(drive, Ackermann):
            turned = yaw + drive.angle_of(wheel, states["steering"])
        shapes.append(Drawing.box(at.real, at.imag, wheel.radius, 0.3 * wheel.radius, TYRE, turned))
    nose = position + heading * 0.6 * (half_length + radius)
    return [*shapes, _disc(nose, 0.28 * task.robot.inner_radius, NOSE)]


def _goal(task: NavigationRules, goals: Array, states: State) -> list[Array]:
    """Return the circle of arrival, then the goal, with a line for its heading."""
    size = min(0.12, task.arrival_radius / 4)
    shapes = [_disc(goals, task.arrival_radius, ARRIVAL), _disc(goals, size, GOAL)]
    if task.goal_heading:
        yaw = states["yaw"] + states["goal_heading_error"]
        middle = goals + 3 * size * np.exp(1j * yaw)
        shapes.append(Drawing.box(middle.real, middle.imag, 3 * size, size / 3, GOAL, yaw))
    return shapes


def _contacts(task: NavigationRules, layout: Layout, states: State, people: Array) -> list[Array]:
    """Return a mark for each contact, at the point of the outline nearest to what was hit."""
    position, heading = pose_of(states)
    half_length, half_width, radius = task.robot.outline
    ways = np.exp(1j * np.linspace(0, 2 * np.pi, 360))
    if radius:
        rim = ways * radius
    else:
        rim = ways / np.maximum(abs(ways.real) / half_length, abs(ways.imag) / half_width)
    hits = [states[f"hit_{kind}"] for kind in KINDS]
    marks = []
    for step in np.flatnonzero(contacts_over(states))[:MOST_CONTACTS] + 1:
        around = layout.near(states["position"][step], task.robot.outer_radius + 1)
        crowd = shapes_of(
            people[step].real,
            people[step].imag,
            radius=task.scene.largest_pedestrian_radius,
            kind=PEDESTRIAN,
        )
        around = np.vstack([around, crowd])
        kinds = [k for k, hit in enumerate(hits) if hit[step] > hit[step - 1]]
        touched = around[np.isin(around[:, KIND], kinds)]
        points = position[step] + heading[step] * rim
        gaps = [least_distance(touched, point.real, point.imag) for point in points]
        point = points[np.argmin(gaps)]
        places = np.where(np.arange(len(position)) >= step, point, point + ABSENT)
        marks.append(_disc(places, 0.3 * task.robot.inner_radius, CONTACT))
    return marks


def _widened(layout: Layout, points: Array) -> Layout:
    """Return the layout with bounds around these points too.

    On a map, later goals lie beyond the first one's surroundings.
    """
    corners = np.append(np.reshape(layout.bounds, (2, 2)) @ PLANE, points)
    x, y = corners.real, corners.imag
    return replace(layout, bounds=(x.min(), y.min(), x.max(), y.max()))


def _disc(centres: Array, radius: float | Array, colour: int) -> Array:
    return Drawing.disc(centres.real, centres.imag, radius, colour)


def _painted(shapes: Array, colour: Array) -> Array:
    x, y, half_length, half_width, cos, sin, radius, _ = shapes.T
    return Drawing.box(x, y, half_length, half_width, colour, np.arctan2(sin, cos), radius)
