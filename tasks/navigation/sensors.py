"""The robot's readings, from a world's geometry, for either simulator."""

import math

import numpy as np

from navsim import Array

from .compiled import compiled
from .geometry import KIND, KINDS, Outline, cast_rays, distance, gap, reach_of, to_frame
from .lookout import Lookout
from .world import World


class Sensors:
    def __init__(self, world: World) -> None:
        self._world = world
        count, lidar = len(world.pose), world.robot.lidar
        self._bearings = np.array([np.cos(lidar.angles), np.sin(lidar.angles)], np.float32)
        self._sidewalks = np.zeros((count, 0, 8))
        self._lidar = np.zeros((count, lidar.rays), np.float32)
        self._clearances = np.zeros((len(KINDS), count))
        self._felt = np.zeros((2 + len(KINDS), count), np.float32)  # two speeds, and what was hit
        self._lookout = Lookout(world)
        self._on_sidewalk = np.ones(count, np.float32)

    def readings(self) -> dict[str, Array]:
        """Views that stay current."""
        return {
            "speed": self._felt[0],
            "forward_speed": self._felt[1],
            "lidar": self._lidar,
            "clearance": self._world.clearance,
            **{f"{kind}_clearance": self._clearances[k] for k, kind in enumerate(KINDS)},
            **{f"hit_{kind}": self._felt[2 + k] for k, kind in enumerate(KINDS)},
            **self._lookout.readings(),
            "on_sidewalk": self._on_sidewalk,
        }

    def reset(self, envs: Array) -> None:
        layouts = self._world.layouts
        if paved := len(layouts[envs[0]].sidewalks):
            if self._sidewalks.size == 0:
                self._sidewalks = np.zeros((len(self._lidar), paved, 8))
            self._sidewalks[envs] = [layouts[env].sidewalks for env in envs]
        self.update(envs)

    def update(self, envs: Array) -> None:
        w, sight = self._world, float(self._world.robot.lidar.range)
        outputs = (self._lidar, self._clearances, w.clearance)
        robots = (w.pose, w.facing, w.robot.outline)
        _scan(envs, w.shapes, w.counts, *robots, self._bearings, sight, *outputs)
        _feel(envs, w.facing, w.velocity, w.hit, self._felt)
        self._lookout.update(envs, self._felt[1])
        if self._sidewalks.size:
            _check_paving(envs, self._sidewalks, w.pose, self._on_sidewalk)


@compiled
def _scan(
    envs: Array,
    shapes: Array,
    counts: Array,
    pose: Array,
    facing: Array,
    outline: Outline,
    bearings: Array,
    sight: float,
    lidar: Array,
    clearances: Array,
    least: Array,
) -> None:
    ray_x, ray_y, reach = bearings[0].copy(), bearings[1].copy(), reach_of(outline)
    ranges, apart = ray_x.copy(), np.empty(shapes.shape[1])
    listed = np.empty(shapes.shape[1], np.int64)
    for env in envs:
        x, y, cos, sin = pose[env, 0], pose[env, 1], facing[env, 0], facing[env, 1]
        for k in range(len(ranges)):
            ray_x[k], ray_y[k] = to_frame(bearings[0, k], bearings[1, k], cos, -sin)
            ranges[k] = sight
        for kind in range(len(KINDS)):
            clearances[kind, env] = sight
        # Which shapes are in sight is a coin toss to the processor, so list them without a branch.
        around, seen = shapes[env], 0
        for i in range(counts[env]):
            listed[seen], apart[seen] = i, distance(around, i, x, y)
            seen += apart[seen] < sight + reach
        for n in range(seen):
            i, kind, between = listed[n], int(around[listed[n], KIND]), apart[n] - reach
            if outline[2] == 0 and between < clearances[kind, env]:
                between = gap(around, i, x, y, cos, sin, outline)
            clearances[kind, env] = min(clearances[kind, env], max(between, 0.0))
            cast_rays(around, i, x, y, ray_x, ray_y, ranges)
        least[env] = min(clearances[0, env], clearances[1, env], clearances[2, env])
        for k in range(len(ranges)):
            lidar[env, k] = ranges[k]


@compiled
def _feel(envs: Array, facing: Array, velocity: Array, hit: Array, felt: Array) -> None:
    for env in envs:
        vx, vy = velocity[env, 0], velocity[env, 1]
        felt[0, env] = math.sqrt(vx * vx + vy * vy)
        felt[1, env] = vx * facing[env, 0] + vy * facing[env, 1]
        for kind in range(len(KINDS)):
            felt[2 + kind, env] = hit[env] == kind


@compiled
def _check_paving(envs: Array, sidewalks: Array, pose: Array, on_sidewalk: Array) -> None:
    for env in envs:
        on_sidewalk[env] = 0
        for i in range(sidewalks.shape[1]):
            if distance(sidewalks[env], i, pose[env, 0], pose[env, 1]) <= 0:
                on_sidewalk[env] = 1
