"""The pedestrians in sight, and the risk of meeting them.

Terms and metrics read the truth. With `task.tracker`, a policy is given the same quantities as they
are worked out from tracks that have errors.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from navsim import Array, Quantity

from ..geometry.compiled import compiled, inlined
from ..geometry.shapes import RADIUS, X, Y, to_frame
from ..rules import NavigationRules
from ..world.state import World
from .sensor import Sensor

LONGEST_WAIT = 10.0  # seconds, at which the time to collision is capped
CUED_PEDESTRIANS = 3
# Velocities that the robot might take, over its top speed: seven ahead, then rest and reverse.
_HEADINGS = np.radians([-75, -45, -20, 0, 20, 45, 75])
COURSES = np.array([*zip(np.cos(_HEADINGS), np.sin(_HEADINGS), strict=True), (0, 0), (-1, 0)])

OF_TRACKS = (
    "pedestrian_positions",
    "pedestrian_velocities",
    "pedestrian_mask",
    "pedestrian_cues",
    "pedestrian_risks",
)
TRACKED = {name: f"tracked_{name}" for name in (*OF_TRACKS, "time_to_collision")}
TRACKER_STREAM = 20  # the purpose of its random numbers

People = tuple[Array, Array, Array]  # positions, relative velocities, and who is in sight


class PedestrianSensor(Sensor):
    def __init__(self, rules: NavigationRules, world: World) -> None:
        super().__init__(rules, world)
        self._courses = COURSES * world.robot.drivetrain.limits.speed
        self._is_hidden = world.is_hidden
        if rules.sees_through_walls:
            self._is_hidden = np.zeros_like(world.is_hidden)
        self._rngs: dict[int, np.random.Generator] = {}
        for name in ("time_to_collision", TRACKED["time_to_collision"]):
            if name in self.readings:
                self.readings[name][:] = LONGEST_WAIT

    @staticmethod
    def quantities(rules: NavigationRules) -> dict[str, Quantity]:
        people = max(1, rules.scene.most_pedestrians)
        seen = "within lidar range" if rules.sees_through_walls else "in sight"
        nearest = "The nearest in range" if rules.sees_through_walls else "The nearest in sight"
        cues = f"{nearest}, as a policy needs them; see docs/people.md"
        quantities = {
            "pedestrian_positions": Quantity("Nearest first", "m", (people, 2), "robot"),
            "pedestrian_velocities": Quantity(
                "Relative to the robot's", "m/s", (people, 2), "robot"
            ),
            "pedestrian_mask": Quantity(f"1 for those {seen}", "", (people,)),
            "pedestrian_cues": Quantity(cues, "mixed", (CUED_PEDESTRIANS, 7), "robot"),
            "pedestrian_risks": Quantity(
                "Of meeting someone, on each of nine courses", "", (len(COURSES),)
            ),
            "time_to_collision": Quantity(
                f"With anyone in sight, if all keep their velocities, up to {LONGEST_WAIT:g} s",
                "s",
                optional=True,
            ),
            "crowd_positions": Quantity(
                "Of everyone, seen or not, in a fixed order",
                "m",
                (people, 2),
                "world",
                optional=True,
            ),
        }
        if rules.tracker:
            for name, tracked in TRACKED.items():
                doc = f"{name}, as a policy is given it under task.tracker"
                quantities[tracked] = replace(quantities[name], doc=doc, optional=True)
        return quantities

    def reset(self, envs: Array) -> None:
        if self.rules.tracker:
            for env in envs.tolist():
                self._rngs[env] = np.random.default_rng([self.world.seeds[env], TRACKER_STREAM])
        self.update(envs)

    def update(self, envs: Array) -> None:
        world = self.world
        if not world.crowd.size:
            return
        positions = world.shapes[:, : world.crowd.size, :2]
        self.readings["crowd_positions"][:] = positions
        self._read(envs, OF_TRACKS, positions, world.crowd.velocity, self._is_hidden)
        waits = self.readings["time_to_collision"]
        self._time(envs, positions, world.crowd.velocity, world.is_hidden, waits)
        tracker = self.rules.tracker
        if tracker:
            errors = np.zeros((*self._is_hidden.shape, 5))
            for env in envs.tolist():
                self._rngs[env].standard_normal(out=errors[env])
            is_missed = errors[..., 4] < _normal_quantile(tracker.miss_rate)
            positions = positions + tracker.position_noise * errors[..., :2]
            velocities = world.crowd.velocity + tracker.velocity_noise * errors[..., 2:4]
            names = [TRACKED[name] for name in OF_TRACKS]
            self._read(envs, names, positions, velocities, self._is_hidden | is_missed)
            waits = self.readings[TRACKED["time_to_collision"]]
            self._time(envs, positions, velocities, world.is_hidden | is_missed, waits)

    def _time(
        self, envs: Array, positions: Array, velocities: Array, is_unseen: Array, waits: Array
    ) -> None:
        """Write the time to collision with the people on some tracks."""
        world = self.world
        _times_to_collision(
            envs=envs,
            positions=positions,
            velocities=velocities,
            is_unseen=is_unseen,
            shapes=world.shapes,
            pose=world.pose,
            robot_velocity=world.velocity,
            robot_radius=world.robot.outer_radius,
            sight=float(world.robot.lidar.range),
            waits=waits,
        )

    def _read(
        self,
        envs: Array,
        names: Sequence[str],
        positions: Array,
        velocities: Array,
        is_unseen: Array,
    ) -> None:
        """Write the readings with these names, in the order of OF_TRACKS, from some tracks."""
        world = self.world
        offsets, closing, mask, cues, risks = (self.readings[name] for name in names)
        people = offsets, closing, mask
        _rank_people(
            envs=envs,
            positions=positions,
            velocities=velocities,
            is_unseen=is_unseen,
            pose=world.pose,
            facing=world.facing,
            robot_velocity=world.velocity,
            sight=float(world.robot.lidar.range),
            tells_of_far=self.rules.sees_through_walls,
            people=people,
        )
        _cue(envs, people, cues)
        _course_risks(envs, people, world.forward_speed, self._courses, risks)


def _normal_quantile(chance: float) -> float:
    """Return the value below which a standard normal number falls with that chance."""
    if chance in (0, 1):
        return math.inf if chance else -math.inf
    return NormalDist().inv_cdf(chance)


@inlined
def _closest_approach(u: float, v: float, du: float, dv: float) -> tuple[float, float, float]:
    """Return when and where someone at (u, v) would pass, if neither changed course."""
    wait = max(-(u * du + v * dv) / (du * du + dv * dv + 0.01), 0.0)
    return wait, u + du * wait, v + dv * wait


@compiled
def _rank_people(
    envs: Array,
    positions: Array,
    velocities: Array,
    is_unseen: Array,
    pose: Array,
    facing: Array,
    robot_velocity: Array,
    sight: float,
    tells_of_far: bool,
    people: People,
) -> None:
    """Write where people are and how they move relative to the robot, the nearest first.

    Whoever is not in sight stands dead ahead at the edge of its range, so that nothing can tell how
    near they are. With `tells_of_far`, those beyond the range keep their true values.
    """
    offsets, closing, mask = people
    apart = np.empty(velocities.shape[1])
    for env in envs:
        x, y, cos, sin = pose[env, 0], pose[env, 1], facing[env, 0], facing[env, 1]
        for i in range(len(apart)):
            apart[i] = math.sqrt((positions[env, i, X] - x) ** 2 + (positions[env, i, Y] - y) ** 2)
            if is_unseen[env, i]:
                apart[i] = sight
        for rank in range(len(apart)):
            i = int(apart.argmin())
            is_seen = apart[i] < sight
            mask[env, rank] = is_seen
            if is_seen or (tells_of_far and not is_unseen[env, i]):
                dx, dy = positions[env, i, X] - x, positions[env, i, Y] - y
                closing_x = velocities[env, i, 0] - robot_velocity[env, 0]
                closing_y = velocities[env, i, 1] - robot_velocity[env, 1]
                offsets[env, rank] = to_frame(dx, dy, cos, sin)
                closing[env, rank] = to_frame(closing_x, closing_y, cos, sin)
            else:
                offsets[env, rank] = sight, 0.0
                closing[env, rank] = 0.0, 0.0
            apart[i] = 1e9


@compiled
def _cue(envs: Array, people: People, cues: Array) -> None:
    """Describe the nearest people in the form that a small network learns from best."""
    offsets, closing, mask = people
    for env in envs:
        cues[env] = 0
        for rank in range(min(int(mask[env].sum()), cues.shape[1])):
            u, v = float(offsets[env, rank, 0]), float(offsets[env, rank, 1])
            du, dv = float(closing[env, rank, 0]), float(closing[env, rank, 1])
            near = 1 / max(math.sqrt(u * u + v * v), 0.1)
            wait, miss_u, miss_v = _closest_approach(u, v, du, dv)
            risk = math.exp(-(miss_u**2 + miss_v**2) - wait / 2)
            motion = u * near**2, v * near**2, du * near, dv * near
            cues[env, rank] = *motion, near, risk, risk * miss_v


@compiled
def _times_to_collision(
    envs: Array,
    positions: Array,
    velocities: Array,
    is_unseen: Array,
    shapes: Array,
    pose: Array,
    robot_velocity: Array,
    robot_radius: float,
    sight: float,
    waits: Array,
) -> None:
    """Write how soon the circle around the robot would touch someone in sight."""
    for env in envs:
        soonest = LONGEST_WAIT
        for i in range(velocities.shape[1]):
            u, v = positions[env, i, X] - pose[env, 0], positions[env, i, Y] - pose[env, 1]
            if is_unseen[env, i] or u * u + v * v >= sight**2:
                continue
            du = velocities[env, i, 0] - robot_velocity[env, 0]
            dv = velocities[env, i, 1] - robot_velocity[env, 1]
            touching = robot_radius + shapes[env, i, RADIUS]
            approach = -(u * du + v * dv)
            excess = u * u + v * v - touching**2
            discriminant = approach**2 - (du * du + dv * dv) * excess
            if approach > 0 and discriminant >= 0:
                soonest = min(soonest, max(excess, 0.0) / (approach + math.sqrt(discriminant)))
        waits[env] = soonest


@compiled
def _course_risks(envs: Array, people: People, speed: Array, courses: Array, risks: Array) -> None:
    """Rate from 0 to 1 how closely and how soon each course would pass anyone in sight."""
    positions, velocities, mask = people
    for env in envs:
        risks[env] = 0
        for i in range(int(mask[env].sum())):
            u, v = positions[env, i, 0], positions[env, i, 1]
            for k in range(len(courses)):
                du = velocities[env, i, 0] + speed[env] - courses[k, 0]
                dv = velocities[env, i, 1] - courses[k, 1]
                wait, miss_u, miss_v = _closest_approach(u, v, du, dv)
                miss = miss_u**2 + miss_v**2
                risks[env, k] = max(risks[env, k], 1 / ((1 + 4 * miss**2) * (1 + wait**2 / 3)))
