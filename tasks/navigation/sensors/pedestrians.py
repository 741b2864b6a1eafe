"""The pedestrians in sight, and the risk of meeting them."""

import math

import numpy as np

from navsim import Array, Quantity

from ..geometry.compiled import compiled, inlined
from ..geometry.shapes import X, Y, to_frame
from ..rules import NavigationRules
from ..world.state import World
from .sensor import Sensor

CUED_PEDESTRIANS = 3
# Velocities that the robot might take, over its top speed: seven ahead, then rest and reverse.
_HEADINGS = np.radians([-75, -45, -20, 0, 20, 45, 75])
COURSES = np.array([*zip(np.cos(_HEADINGS), np.sin(_HEADINGS), strict=True), (0, 0), (-1, 0)])

People = tuple[Array, Array, Array]  # positions, relative velocities, and who is in sight


class PedestrianSensor(Sensor):
    def __init__(self, rules: NavigationRules, world: World) -> None:
        super().__init__(rules, world)
        count = len(world.pose)
        people = max(1, world.crowd.size)
        self._positions, self._velocities = np.zeros((2, count, people, 2), np.float32)
        self._mask = np.zeros((count, people), np.float32)
        self._cues = np.zeros((count, CUED_PEDESTRIANS, 7), np.float32)
        self._courses = COURSES * world.robot.drivetrain.limits.speed
        self._risks = np.zeros((count, len(COURSES)), np.float32)
        self._is_hidden = (
            np.zeros_like(world.is_hidden) if rules.sees_through_walls else world.is_hidden
        )
        self.readings = {
            "pedestrian_positions": self._positions,
            "pedestrian_velocities": self._velocities,
            "pedestrian_mask": self._mask,
            "pedestrian_cues": self._cues,
            "pedestrian_risks": self._risks,
        }

    @staticmethod
    def quantities(rules: NavigationRules) -> dict[str, Quantity]:
        people = max(1, rules.scene.most_pedestrians)
        seen = "within lidar range" if rules.sees_through_walls else "in sight"
        nearest = "The nearest in range" if rules.sees_through_walls else "The nearest in sight"
        cues = f"{nearest}, as a policy needs them; see docs/scenes.md"
        return {
            "pedestrian_positions": Quantity("Nearest first", "m", (people, 2), "robot"),
            "pedestrian_velocities": Quantity(
                "Relative to the robot's", "m/s", (people, 2), "robot"
            ),
            "pedestrian_mask": Quantity(f"1 for those {seen}", "", (people,)),
            "pedestrian_cues": Quantity(cues, "mixed", (CUED_PEDESTRIANS, 7), "robot"),
            "pedestrian_risks": Quantity(
                "Of meeting someone, on each of nine courses", "", (len(COURSES),)
            ),
        }

    def update(self, envs: Array) -> None:
        world = self.world
        if not world.crowd.size:
            return
        people = (self._positions, self._velocities, self._mask)
        _track_people(
            envs=envs,
            shapes=world.shapes,
            is_hidden=self._is_hidden,
            pose=world.pose,
            facing=world.facing,
            velocity=world.velocity,
            walking=world.crowd.velocity,
            sight=float(world.robot.lidar.range),
            people=people,
            cues=self._cues,
        )
        _course_risks(envs, people, world.forward_speed, self._courses, self._risks)


@inlined
def _closest_approach(u: float, v: float, du: float, dv: float) -> tuple[float, float, float]:
    """When, and where, someone at (u, v) would pass if neither changed course."""
    wait = max(-(u * du + v * dv) / (du * du + dv * dv + 0.01), 0.0)
    return wait, u + du * wait, v + dv * wait


@compiled
def _track_people(
    envs: Array,
    shapes: Array,
    is_hidden: Array,
    pose: Array,
    facing: Array,
    velocity: Array,
    walking: Array,
    sight: float,
    people: People,
    cues: Array,
) -> None:
    positions, velocities, mask = people
    apart = np.empty(walking.shape[1])
    for env in envs:
        x, y, cos, sin = pose[env, 0], pose[env, 1], facing[env, 0], facing[env, 1]
        for i in range(len(apart)):
            apart[i] = math.sqrt((shapes[env, i, X] - x) ** 2 + (shapes[env, i, Y] - y) ** 2)
            if is_hidden[env, i]:
                apart[i] = sight
        for rank in range(len(apart)):
            i = int(apart.argmin())
            u, v = to_frame(shapes[env, i, X] - x, shapes[env, i, Y] - y, cos, sin)
            closing_x = walking[env, i, 0] - velocity[env, 0]
            closing_y = walking[env, i, 1] - velocity[env, 1]
            du, dv = to_frame(closing_x, closing_y, cos, sin)
            if is_hidden[env, i]:  # as if out of range, so that no term can tell how near they are
                u, v, du, dv = sight, 0.0, 0.0, 0.0
            seen = 1.0 if apart[i] < sight else 0.0
            positions[env, rank] = (u, v)
            velocities[env, rank] = (du, dv)
            mask[env, rank] = seen
            if rank < cues.shape[1]:
                near = seen / max(apart[i], 0.1)
                wait, miss_u, miss_v = _closest_approach(u, v, du, dv)
                risk = seen * math.exp(-(miss_u**2 + miss_v**2) - wait / 2)
                motion = u * near**2, v * near**2, du * near, dv * near
                cues[env, rank] = *motion, near, risk, risk * miss_v
            apart[i] = 1e9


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
