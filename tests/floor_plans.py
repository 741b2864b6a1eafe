"""Buildings with rooms and doors, and their geometry as Shapely works it out."""

import json

import numpy as np
import shapely
from helpers import write
from PIL import Image

from navsim_tasks.navigation.geometry.shapes import COS, RADIUS, SIN


def floor_plan(seed, door=0.9):
    """The walls of a corridor with three rooms on either side. Each room has one door to it."""
    rng = np.random.default_rng(seed)
    length, depth, corridor = rng.uniform((12, 3, 1.5), (16, 4.5, 2.2)).round(2).tolist()
    walls = []
    for y, outer in ((depth, 0), (depth + corridor, 2 * depth + corridor)):
        edges = [
            0,
            *(length * (np.array([1, 2]) / 3 + rng.uniform(-0.08, 0.08, 2))).tolist(),
            length,
        ]
        doors = [rng.uniform(edges[k] + 0.3, edges[k + 1] - door - 0.3) for k in range(3)]
        ends = [0, *(x for start in doors for x in (start, start + door)), length]
        walls += [[[ends[k], y], [ends[k + 1], y]] for k in range(0, 8, 2)]
        walls += [[[x, y], [x, outer]] for x in edges[1:3]]
    return {"bounds": [0, 0, length, 2 * depth + corridor], "walls": walls}


def as_layout(plan):
    """The overrides for that plan as `scene=layout`."""
    settings = (f"scene.{key}={json.dumps(value)}" for key, value in plan.items())
    return ["sim=fast", "scene=layout", *settings, "scene.goal_distance=[5,12]"]


def walls_of(plan):
    return shapely.MultiLineString(plan["walls"]).buffer(0.05, cap_style="square")


def as_map(plan, resolution=0.05):
    """The overrides for that plan as a ROS map. Every wall's centre line is occupied there."""
    x, y = (np.arange(0, side, resolution) + resolution / 2 for side in plan["bounds"][2:])
    occupied = shapely.contains_xy(walls_of(plan).buffer(0.01), *np.meshgrid(x, y))
    Image.fromarray(np.where(occupied, 0, 254).astype(np.uint8)[::-1]).save("plan.png")
    settings = {"image": "plan.png", "resolution": resolution, "origin": [0, 0, 0]}
    write("plan.yaml", json.dumps(settings | {"occupied_thresh": 0.65, "free_thresh": 0.196}))
    return ["sim=fast", "scene=map", "scene.path=plan.yaml", "scene.goal_distance=[5,12]"]


def crosses_a_wall(plan, starts, ends):
    """A flag for each pair of points."""
    lines = shapely.linestrings(np.stack([starts, ends], axis=1))
    return shapely.intersects(lines, shapely.MultiLineString(plan["walls"]))


def waypoints_of(state):
    """In the world's frame."""
    points = (state["waypoint"] @ [1, 1j]) * np.exp(1j * state["yaw"])
    return state["position"] + np.stack([points.real, points.imag], axis=-1)


def outline_of(shape):
    x, y, length, width = shape[:4]
    if shape[RADIUS]:
        return shapely.Point(x, y).buffer(shape[RADIUS], quad_segs=256)
    upright = shapely.box(x - length, y - width, x + length, y + width)
    return shapely.affinity.rotate(upright, np.arctan2(shape[SIN], shape[COS]), use_radians=True)
