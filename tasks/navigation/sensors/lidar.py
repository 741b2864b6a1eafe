"""Ranges along rays, and the gaps between the robot's outline and what is around it."""

import math

import numpy as np

from navsim import Array, Quantity

from ..geometry.compiled import compiled
from ..geometry.shapes import (
    KIND,
    KINDS,
    PEDESTRIAN,
    Outline,
    cast_rays,
    distance,
    gap,
    reach_of,
    to_frame,
)
from ..rules import NavigationRules
from ..world.state import World
from .sensor import Sensor


class LidarSensor(Sensor):
    def __init__(self, rules: NavigationRules, world: World) -> None:
        super().__init__(rules, world)
        count = len(world.pose)
        lidar = world.robot.lidar
        self._bearings = np.array([np.cos(lidar.angles), np.sin(lidar.angles)], np.float32)
        self._offset = float(lidar.offset[0]), float(lidar.offset[1])
        self._ranges = np.zeros((count, lidar.rays), np.float32)
        self.readings = {
            "lidar": self._ranges,
            "clearance": world.clearance,
            **{f"{kind}_clearance": world.clearances[k] for k, kind in enumerate(KINDS)},
        }

    @staticmethod
    def quantities(rules: NavigationRules) -> dict[str, Quantity]:
        lidar = rules.robot.lidar
        place = "the centre"
        if any(lidar.offset):
            ahead, left = lidar.offset
            place = f"{ahead:g} m ahead, {left:g} m left"
        ranges = f"Ranges from {place}, over {lidar.field_of_view:g} degrees and {lidar.range:g} m"
        return {
            "lidar": Quantity(ranges, "m", (lidar.rays,), "robot", "inverse"),
            "clearance": Quantity(
                f"From the outline to the nearest thing, up to {lidar.range:g} m", "m"
            ),
            **{
                f"{kind}_clearance": Quantity(f"From the outline to the nearest {kind}", "m")
                for kind in KINDS
            },
        }

    def update(self, envs: Array) -> None:
        world = self.world
        _scan(
            envs=envs,
            shapes=world.shapes,
            counts=world.near_counts,
            is_hidden=world.is_hidden,
            pose=world.pose,
            facing=world.facing,
            outline=world.robot.outline,
            bearings=self._bearings,
            offset=self._offset,
            sight=float(world.robot.lidar.range),
            lidar=self._ranges,
            clearances=world.clearances,
            least=world.clearance,
        )


@compiled
def _scan(
    envs: Array,
    shapes: Array,
    counts: Array,
    is_hidden: Array,
    pose: Array,
    facing: Array,
    outline: Outline,
    bearings: Array,
    offset: tuple[float, float],
    sight: float,
    lidar: Array,
    clearances: Array,
    least: Array,
) -> None:
    """Write each robot's lidar ranges, its clearance to each kind of shape, and the least gap."""
    ray_x = bearings[0].copy()
    ray_y = bearings[1].copy()
    reach = reach_of(outline)
    ranges = ray_x.copy()
    apart = np.empty(shapes.shape[1])
    listed = np.empty(shapes.shape[1], np.int64)
    horizon = sight + max(reach, math.hypot(offset[0], offset[1]))
    for env in envs:
        x, y, cos, sin = pose[env, 0], pose[env, 1], facing[env, 0], facing[env, 1]
        dx, dy = to_frame(offset[0], offset[1], cos, -sin)
        for k in range(len(ranges)):
            ray_x[k], ray_y[k] = to_frame(bearings[0, k], bearings[1, k], cos, -sin)
            ranges[k] = sight
        for kind in range(len(KINDS)):
            clearances[kind, env] = sight
        least[env] = sight
        # Which shapes are in sight is a coin toss to the processor, so list them without a branch.
        around = shapes[env]
        seen = 0
        for i in range(counts[env]):
            listed[seen] = i
            apart[seen] = distance(around, i, x, y)
            seen += apart[seen] < horizon
        for n in range(seen):
            i = listed[n]
            kind = int(around[listed[n], KIND])
            between = apart[n] - reach
            if outline[2] == 0 and between < clearances[kind, env]:
                between = gap(around, i, x, y, cos, sin, outline)
            between = max(between, 0.0)
            least[env] = min(least[env], between)
            if not (kind == PEDESTRIAN and is_hidden[env, i]):
                clearances[kind, env] = min(clearances[kind, env], between)
            cast_rays(around, i, x + dx, y + dy, ray_x, ray_y, ranges)
        for k in range(len(ranges)):
            lidar[env, k] = ranges[k]
