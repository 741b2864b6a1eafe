"""Lidar, clearance and the sight of people, from a world's geometry, for either simulator."""

import math

import numpy as np

from navsim import Array

from .compiled import compiled
from .geometry import KIND, KINDS, Outline, X, Y, cast_rays, distance, gap, reach_of, to_frame
from .world import World

CUED_PEDESTRIANS = 3
# Velocities that the robot might take, over its top speed: seven ahead, then rest and reverse.
_HEADINGS = np.radians([-75, -45, -20, 0, 20, 45, 75])
COURSES = np.array([*zip(np.cos(_HEADINGS), np.sin(_HEADINGS), strict=True), (0, 0), (-1, 0)])


class Sensors:
    def __init__(self, world: World) -> None:
        self._world = world
        count, lidar, people = len(world.pose), world.robot.lidar, max(1, world.crowd.size)
        self._bearings = np.array([np.cos(lidar.angles), np.sin(lidar.angles)], np.float32)
        self._sidewalks = np.zeros((count, 0, 8))
        self._lidar = np.zeros((count, lidar.rays), np.float32)
        self._clearances = np.zeros((len(KINDS), count))
        self._felt = np.zeros((2 + len(KINDS), count), np.float32)  # two speeds, and what was hit
        self._people = np.zeros((count, people, 5), np.float32)  # position, velocity, mask
        self._cues = np.zeros((count, CUED_PEDESTRIANS, 7), np.float32)
        self._courses = COURSES * world.robot.limits.speed
        self._risks = np.zeros((count, len(COURSES)), np.float32)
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
            "pedestrian_positions": self._people[..., :2],
            "pedestrian_velocities": self._people[..., 2:4],
            "pedestrian_mask": self._people[..., 4],
            "pedestrian_cues": self._cues,
            "pedestrian_risks": self._risks,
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
        _scan(envs, w.shapes, w.counts, w.pose, w.robot.outline, self._bearings, sight, *outputs)
        _feel(envs, w.pose, w.velocity, w.hit, self._felt)
        if w.crowd.size:
            motion = (w.pose, w.velocity, w.crowd.velocity)
            _watch(envs, w.shapes, *motion, sight, self._people, self._cues)
            _weigh_courses(envs, self._people, self._felt[1], self._courses, self._risks)
        if self._sidewalks.size:
            _check_paving(envs, self._sidewalks, w.pose, self._on_sidewalk)


@compiled
def _scan(
    envs: Array,
    shapes: Array,
    counts: Array,
    pose: Array,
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
        x, y, cos, sin = pose[env, 0], pose[env, 1], math.cos(pose[env, 2]), math.sin(pose[env, 2])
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
def _feel(envs: Array, pose: Array, velocity: Array, hit: Array, felt: Array) -> None:
    for env in envs:
        vx, vy, yaw = velocity[env, 0], velocity[env, 1], pose[env, 2]
        felt[0, env], felt[1, env] = math.hypot(vx, vy), vx * math.cos(yaw) + vy * math.sin(yaw)
        for kind in range(len(KINDS)):
            felt[2 + kind, env] = hit[env] == kind


@compiled
def _watch(
    envs: Array,
    shapes: Array,
    pose: Array,
    velocity: Array,
    walking: Array,
    sight: float,
    people: Array,
    cues: Array,
) -> None:
    apart = np.empty(walking.shape[1])
    for env in envs:
        x, y, cos, sin = pose[env, 0], pose[env, 1], math.cos(pose[env, 2]), math.sin(pose[env, 2])
        for i in range(len(apart)):
            apart[i] = math.sqrt((shapes[env, i, X] - x) ** 2 + (shapes[env, i, Y] - y) ** 2)
        for rank in range(len(apart)):
            i = int(apart.argmin())
            u, v = to_frame(shapes[env, i, X] - x, shapes[env, i, Y] - y, cos, sin)
            closing_x, closing_y = (
                walking[env, i, 0] - velocity[env, 0],
                walking[env, i, 1] - velocity[env, 1],
            )
            du, dv = to_frame(closing_x, closing_y, cos, sin)
            seen = 1.0 if apart[i] < sight else 0.0
            people[env, rank] = u, v, du, dv, seen
            if rank < cues.shape[1]:
                near = seen / max(apart[i], 0.1)
                # When, and how closely, the two would pass if neither changed course.
                wait = max(-(u * du + v * dv) / (du * du + dv * dv + 0.01), 0.0)
                miss_u, miss_v = u + du * wait, v + dv * wait
                risk = seen * math.exp(-(miss_u**2 + miss_v**2) - wait / 2)
                motion = u * near**2, v * near**2, du * near, dv * near
                cues[env, rank] = *motion, near, risk, risk * miss_v
            apart[i] = 1e9


@compiled
def _weigh_courses(envs: Array, people: Array, speed: Array, courses: Array, risks: Array) -> None:
    """For each course, how closely and how soon it would pass anyone in sight: from 0 to 1."""
    for env in envs:
        risks[env] = 0
        for i in range(int(people[env, :, 4].sum())):
            u, v = people[env, i, 0], people[env, i, 1]
            for k in range(len(courses)):
                du = people[env, i, 2] + speed[env] - courses[k, 0]
                dv = people[env, i, 3] - courses[k, 1]
                wait = max(-(u * du + v * dv) / (du * du + dv * dv + 0.01), 0.0)
                miss = (u + du * wait) ** 2 + (v + dv * wait) ** 2
                risks[env, k] = max(risks[env, k], 1 / ((1 + 4 * miss**2) * (1 + wait**2 / 3)))


@compiled
def _check_paving(envs: Array, sidewalks: Array, pose: Array, on_sidewalk: Array) -> None:
    for env in envs:
        on_sidewalk[env] = 0
        for i in range(sidewalks.shape[1]):
            if distance(sidewalks[env], i, pose[env, 0], pose[env, 1]) <= 0:
                on_sidewalk[env] = 1
