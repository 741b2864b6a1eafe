"""Runs a navsim policy on a robot. It needs NumPy and onnxruntime, and nothing else.

Units are SI. On the base, x is ahead and y to the left; angles are anticlockwise. Inside this file,
a point of the plane is a complex number.
"""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike, NDArray

WIDEST_GAP = math.radians(45)  # of invalid beams that is bridged from the beams beside it
SAME_RANGE = 1e-4  # metres, between a reading and one that `no_return` lists
LEAST_RANGE = 0.5  # of the range in training, that a lidar must have
DENSE = 0.25  # metres. A path with closer points is cut down to its corners
STRAYING = 0.1  # metres by which those corners may leave the path
INPUTS = (
    "lidar",
    "goal",
    "goal_distance",
    "goal_bearing",
    "start_distance",
    "step",
    "waypoint",
    "waypoint_distance",
    "route_distance",
    "target_velocity",
    "goal_heading",
    "goal_heading_error",
    "position",
    "yaw",
    "velocity",
    "speed",
    "forward_speed",
    "lateral_speed",
    "turn_rate",
    "acceleration",
    "turn_acceleration",
    "command",
    "steering",
)
OF_PEOPLE = (
    "pedestrian_positions",
    "pedestrian_velocities",
    "pedestrian_mask",
    "pedestrian_cues",
    "pedestrian_risks",
    "time_to_collision",
)
CUED_PEOPLE = 3
LONGEST_WAIT = 10.0  # seconds, at which the time to collision is capped
# Velocities that the robot might take, over its top speed: seven ahead, then rest and reverse.
COURSES = np.append(np.exp(1j * np.radians([-75, -45, -20, 0, 20, 45, 75])), [0, -1])


class Controller:
    """Call `step` every `dt` seconds. `status` says what its last command was for."""

    def __init__(
        self,
        folder: str | Path = Path(__file__).parent,
        lidar_pose: Sequence[float] | None = None,
        *,
        centre: Sequence[float] | None = None,
        arrival_radius: float | None = None,
        no_return: Sequence[float] = (),
        zero_is_no_return: bool = False,
    ) -> None:
        """Load the policy that was exported to `folder`.

        `lidar_pose` is the lidar's (x, y, yaw) on the base, by default as in training.
        `centre` is the centre of the footprint on the base, by default the URDF's.
        `no_return` lists what the lidar reads in open space, such as 0 or NaN, besides infinity.
        `zero_is_no_return` adds 0 to that list.
        """
        self.description = described = json.loads(Path(folder, "policy.json").read_text("utf-8"))
        problem = refusal(described)
        if problem:
            raise ValueError(problem)
        if arrival_radius is None and "success" in described:
            raise ValueError(
                f"In training, success was `{described['success']}`, which this controller cannot "
                "test. Give arrival_radius."
            )
        self.dt = described["dt"]
        self.needs_people = any(column["name"] in OF_PEOPLE for column in described["inputs"])
        self.lidar_pose = lidar_pose
        self._centre = complex(*(described["robot"]["centre"] if centre is None else centre))
        self._arrival_radius = arrival_radius or described["arrival"]["radius"]
        self._no_return = [*no_return, 0] if zero_is_no_return else list(no_return)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        model = str(Path(folder, "policy.onnx"))
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        inside = self._session.get_modelmeta().custom_metadata_map.get("navsim", "{}")
        if json.loads(inside).get("export_id") != described.get("export_id"):
            raise ValueError(
                "policy.onnx and policy.json come from different exports, so the robot would be "
                "driven wrongly. Export the run again, and copy the whole folder."
            )
        self.reset()

    def reset(self) -> None:
        """Begin an episode. Resting does that too."""
        self.status = "waiting"
        self.command = np.zeros(len(self.description["outputs"]))
        self.ramped = self.command.copy()  # the command, within the robot's rate limits
        self._route = Route(self.description)
        self._earlier: list[dict[str, Any]] = []  # each step's inputs, the newest first
        self._memory = np.zeros((1, self.description.get("memory", 0)), np.float32)
        self._goal = complex(math.inf)

    def step(
        self,
        ranges: ArrayLike | None = None,
        angle_min: float | None = None,
        angle_increment: float | None = None,
        pose: Sequence[float] | None = None,
        velocity: Sequence[float] | None = None,
        goal: Sequence[float] | None = None,
        *,
        range_min: float = 0.0,
        range_max: float = math.inf,
        path: ArrayLike | None = None,
        people: ArrayLike | None = None,
    ) -> NDArray[Any]:
        """Return the drive's commands, in the order of policy.json.

        They are 0 where it should rest.

        The scan is as in ROS's LaserScan. `pose` is the base's (x, y, yaw), and `velocity` its own
        (forward, lateral, turn rate). `goal` and the points of `path` are in the frame of `pose`.
        So are `people`, a row (x, y, vx, vy) for each who is tracked, or [] if nobody is.
        It raises a ValueError if the lidar does not cover what the policy saw.
        """
        goal_size = 3 if self.description["arrival"]["has_heading"] else 2
        required = (("pose", pose, 3), ("velocity", velocity, 3), ("goal", goal, goal_size))
        for name, values, size in required:
            if not _are_finite(values, size):
                return self.rest(f"no {name} of {size} finite numbers")
        assert pose is not None and velocity is not None and goal is not None
        if path is not None and not np.isfinite(np.asarray(path, float)).all():
            return self.rest("the path is not finite")
        if self.needs_people and not _are_tracks(people):
            return self.rest("no people, as rows of 4 finite numbers")
        if ranges is None or angle_min is None or not angle_increment:
            return self.rest("no scan")
        scan = Scan(ranges, angle_min, angle_increment, range_min, range_max, self._no_return)
        trained = self.description["lidar"]
        lidar_place, lidar_yaw = self._lidar_mounting()
        if scan.is_usable:
            problem = scan.misfit(trained, lidar_yaw)
            if problem:
                raise ValueError(problem)
        lidar = scan.as_rays(trained, lidar_place, lidar_yaw)
        if lidar is None:
            return self.rest(scan.why_unusable())

        inputs = {
            "lidar": lidar,
            **odometry_inputs(np.ravel(pose), np.ravel(velocity), self._centre),
        }
        obstacles = scan.points(lidar_place, lidar_yaw)
        inputs |= self._route.inputs(inputs, np.ravel(goal), path, obstacles)
        if self.needs_people:
            inputs |= self._people_inputs(inputs, people)
        if self._has_arrived(inputs):
            return self.brake("arrived")
        last_goal = self._goal
        self._goal = complex(*np.ravel(goal)[:2])
        is_new_goal = abs(self._goal - last_goal) > self.description["route"]["reached"]
        return self._act(inputs | self._from_earlier_steps(inputs, is_new_goal))

    def rest(self, why: str) -> NDArray[Any]:
        """End the episode, set `status` to the reason, and return commands of 0."""
        self.reset()
        self.status = why
        return self.command.copy()

    def brake(self, why: str) -> NDArray[Any]:
        """Rest, but let `ramped` fall within the rate limits. Call it every `dt` seconds."""
        ramped = self.ramped
        command = self.rest(why)
        self._ramp_from(ramped)
        return command

    def twist(self) -> tuple[float, float, float]:
        """Return `ramped` as the base's speed ahead, its speed to the left, and its turn rate."""
        robot = self.description["robot"]
        speed, *lateral, turn = self.ramped.tolist()
        if robot["drive"] == "ackermann":  # its last command is a steering angle
            turn = speed * math.tan(turn) / robot["wheelbase"]
        base = complex(speed, sum(lateral)) - 1j * turn * self._centre
        leftward = base.imag if lateral else 0.0
        return base.real, leftward, turn

    def _ramp_from(self, ramped: NDArray[Any]) -> None:
        """Set `ramped` one step nearer to the command."""
        most = np.multiply(self.description["robot"]["rate_limits"], self.dt)
        self.ramped = np.clip(self.command, ramped - most, ramped + most)

    def _lidar_mounting(self) -> tuple[complex, float]:
        """Return the lidar's place from the centre of the footprint, and its yaw."""
        if self.lidar_pose is None:
            x, y, yaw = self.description["lidar"]["pose"]
            return complex(x, y), yaw
        x, y, yaw = self.lidar_pose
        return complex(x, y) - self._centre, yaw

    def _people_inputs(self, odometry: Mapping[str, Any], people: Any) -> dict[str, Any]:
        described = self.description
        listed = [column for column in described["inputs"] if column["name"] in OF_PEOPLE[:3]]
        return people_inputs(
            odometry,
            people,
            rows=listed[0]["shape"][0] if listed else 0,
            sight=described["lidar"]["range"],
            top_speed=described["outputs"][0]["limit"],
            touching=described["robot"]["outer_radius"] + described.get("person_radius", 0),
        )

    def _has_arrived(self, inputs: Mapping[str, Any]) -> bool:
        rule = self.description["arrival"]
        tolerance = rule["has_heading"] and rule["heading_tolerance"]
        rim_speed = abs(inputs["turn_rate"]) * self.description["robot"]["outer_radius"]
        return bool(
            inputs["goal_distance"] <= self._arrival_radius
            and (not tolerance or abs(inputs["goal_heading_error"]) <= tolerance)
            and (not rule["speed"] or max(inputs["speed"], rim_speed) <= rule["speed"])
        )

    def _from_earlier_steps(self, now: Mapping[str, Any], is_new_goal: bool) -> dict[str, Any]:
        """Return the inputs that depend on the last step, such as the acceleration."""
        before = self._earlier[0] if self._earlier else now
        return {
            "step": 0 if is_new_goal else before["step"] + 1,
            "start_distance": now["goal_distance"] if is_new_goal else before["start_distance"],
            "acceleration": (now["velocity"] - before["velocity"]) / self.dt,
            "turn_acceleration": (now["turn_rate"] - before["turn_rate"]) / self.dt,
            "command": self.command,
            "steering": self.ramped[-1],
        }

    def _act(self, inputs: dict[str, Any]) -> NDArray[Any]:
        """Run the policy on these inputs and the earlier ones, and return its command."""
        described = self.description
        history = described["inputs"][-1].get("steps_ago", 0)
        self._earlier = [inputs, *self._earlier[:history]]
        columns = []
        for column in described["inputs"]:
            steps_ago = min(column.get("steps_ago", 0), len(self._earlier) - 1)
            name = column["name"].partition("[")[0]
            columns.append(np.ravel(self._earlier[steps_ago][name]))
        feed = {"observation": np.concatenate(columns)[None].astype(np.float32)}
        if self._memory.size:
            feed["memory"] = self._memory
        command, *memory = self._session.run(None, feed)
        if not np.isfinite(command).all():
            return self.rest("the policy's command is not finite")
        if memory:
            self._memory = memory[0]
        self.command = command[0].astype(float)
        self._ramp_from(self.ramped)
        self.status = "driving"
        return self.command.copy()


def refusal(described: Mapping[str, Any]) -> str:
    """Return why no controller can run that policy, if none can."""
    if "lidar" not in described:
        return "policy.json describes no robot. Export a run of task=navigation."
    names = [column["name"] for column in described["inputs"] if "steps_ago" not in column]
    lacking = [name for name in names if name not in INPUTS + OF_PEOPLE]
    if lacking:
        return (
            f"The policy reads {', '.join(lacking)}, which a scan, odometry, a goal and a tracker "
            "of people cannot supply. For a robot, train it with task.observations that leave "
            "those out."
        )
    return ""


class Scan:
    """One scan of the robot's lidar.

    By REP 117, +inf is no return, -inf is too close and NaN is invalid.
    A range of 0 or under `range_min` is invalid too, and one of `range_max` or more is no return.
    Many drivers do otherwise, so `no_return` lists further readings that mean open space.
    """

    def __init__(
        self,
        ranges: ArrayLike,
        angle_min: float,
        angle_increment: float,
        range_min: float = 0.0,
        range_max: float = math.inf,
        no_return: Sequence[float] = (),
    ) -> None:
        self._ranges = ranges = np.array(ranges, float).ravel()
        self._angles = angle_min + angle_increment * np.arange(len(ranges))
        self._increment = abs(angle_increment)
        self._reach = range_max or math.inf
        matches = np.isclose(ranges[:, None], no_return, atol=SAME_RANGE, equal_nan=True)
        is_open = matches.any(axis=1)
        if (ranges[~is_open] > 0).any():  # a dead lidar gives nothing else
            ranges[is_open] = math.inf
        ranges[ranges >= self._reach] = math.inf
        ranges[ranges == -math.inf] = max(range_min, 0.01)
        self._is_valid = (ranges > 0) & (ranges >= range_min) & np.isfinite(self._angles)

    @property
    def is_usable(self) -> bool:
        return bool(self._is_valid.any())

    @property
    def commonest_invalid(self) -> float:
        """The reading that most of the invalid beams have."""
        readings, counts = np.unique(self._ranges[~self._is_valid].round(4), return_counts=True)
        return float(readings[counts.argmax()])

    def why_unusable(self) -> str:
        """Return why it gives no rays, with the likely remedy."""
        if not self.is_usable:
            return "all of the scan's beams are invalid"
        if self._is_valid.all():
            return "the scan has too few beams"
        reading = self.commonest_invalid
        return (
            f"too many of the scan's beams are invalid. If your lidar reads {reading:g} in open "
            f"space, set no_return to [{reading:g}]"
        )

    def points(self, place: complex, yaw: float) -> NDArray[Any]:
        """Return what it hit, for a lidar with that pose."""
        hit = self._is_valid & np.isfinite(self._ranges)
        return np.asarray(place + self._ranges[hit] * np.exp(1j * (self._angles[hit] + yaw)))

    def as_rays(
        self, trained: Mapping[str, Any], place: complex, yaw: float
    ) -> NDArray[Any] | None:
        """Return what the lidar of training would read, or None if too much is invalid.

        Each ray takes the nearest point on its side of its neighbours, so no thin post is lost.
        """
        if not self.is_usable:
            return None
        rays = np.array(trained["angles"])[:, None]
        reach = trained["range"]
        half = _half_sector(rays)
        apart = _apart(rays, self._angles + yaw)
        to_nearest_valid = apart[:, self._is_valid].min(axis=1)
        if to_nearest_valid.max() > max(WIDEST_GAP / 2, self._increment) + 1e-4:
            return None
        ranges = self._ranges[self._is_valid]
        angles = self._angles[self._is_valid] + yaw
        seen = place - complex(*trained["pose"][:2]) + np.minimum(ranges, 1e6) * np.exp(1j * angles)
        apart = _apart(rays, np.angle(seen))
        is_in_sector = apart <= np.maximum(apart.min(axis=1, keepdims=True), half) + 1e-4
        return np.asarray(np.where(is_in_sector, np.minimum(abs(seen), reach), reach).min(axis=1))

    def misfit(self, trained: Mapping[str, Any], yaw: float) -> str:
        """Return why it cannot stand for the lidar of training, if it cannot."""
        rays = np.array(trained["angles"])[:, None]
        reach = trained["range"]
        apart = _apart(rays, self._angles + yaw).min(axis=1)
        is_unseen = apart > max(_half_sector(rays), self._increment) + 1e-4
        if is_unseen.any():
            span = math.degrees(self._increment * (len(self._ranges) - 1))
            return (
                f"The lidar covers {span:.0f}°, and misses {is_unseen.sum()} of the policy's "
                f"{len(rays)} rays, such as the one at {math.degrees(rays[is_unseen][0, 0]):.0f}°. "
                "Check its pose, or train with its robot.lidar.field_of_view."
            )
        if self._reach < LEAST_RANGE * reach:
            return (
                f"The lidar reaches {self._reach:g} m, and the policy saw {reach:g} m. "
                f"Train with robot.lidar.range={self._reach:g}."
            )
        return ""


def _half_sector(rays: NDArray[Any]) -> float:
    """Return half the angle between two neighbouring rays."""
    return float(abs(rays[1, 0] - rays[0, 0]) / 2) if len(rays) > 1 else math.radians(1)


def _apart(angles: NDArray[Any], others: NDArray[Any]) -> NDArray[Any]:
    """Return the absolute differences between angles, from 0 to pi."""
    return np.asarray(abs((angles - others + math.pi) % math.tau - math.pi))


def odometry_inputs(pose: Any, velocity: Any, centre: complex) -> dict[str, Any]:
    """Return the inputs about the footprint's centre, from the base's pose and velocity."""
    facing = np.exp(1j * pose[2])
    turn_rate = velocity[2]
    in_robot_frame = complex(velocity[0], velocity[1]) + 1j * turn_rate * centre
    return {
        "position": _vector(complex(pose[0], pose[1]) + facing * centre),
        "yaw": np.angle(facing),
        "velocity": _vector(facing * in_robot_frame),
        "speed": abs(in_robot_frame),
        "forward_speed": in_robot_frame.real,
        "lateral_speed": in_robot_frame.imag,
        "turn_rate": turn_rate,
    }


def people_inputs(
    odometry: Mapping[str, Any],
    people: ArrayLike,
    rows: int,
    sight: float,
    top_speed: float,
    touching: float,
) -> dict[str, Any]:
    """Return the inputs about the tracked people who are within `sight` metres.

    The lists of them have so many `rows`. The robot touches someone who is `touching` metres away.
    """
    x, y, vx, vy = np.reshape(np.asarray(people, float), (-1, 4)).T
    facing = np.exp(1j * odometry["yaw"])
    offsets = (x + 1j * y - complex(*odometry["position"])) / facing
    closing = (vx + 1j * vy - complex(*odometry["velocity"])) / facing
    nearest_first = [k for k in np.argsort(abs(offsets), kind="stable") if abs(offsets[k]) < sight]
    offsets = offsets[nearest_first]
    closing = closing[nearest_first]

    on_courses = closing + odometry["forward_speed"] - top_speed * COURSES[:, None]
    waits, misses = _closest_approach(offsets, on_courses)
    risks = 1 / ((1 + 4 * abs(misses) ** 4) * (1 + waits**2 / 3))
    return {
        "pedestrian_positions": _vector(_padded(offsets, rows, sight)).T,
        "pedestrian_velocities": _vector(_padded(closing, rows, 0)).T,
        "pedestrian_mask": _padded(np.ones(len(offsets)), rows, 0),
        "pedestrian_cues": _cues(offsets[:CUED_PEOPLE], closing[:CUED_PEOPLE]),
        "pedestrian_risks": risks.max(axis=1, initial=0),
        "time_to_collision": _time_to_collision(offsets, closing, touching),
    }


def _are_finite(values: Sequence[float] | None, size: int) -> bool:
    """Return whether there are at least `size` values, and all of them are finite."""
    if values is None or np.size(values) < size:
        return False
    return bool(np.isfinite(np.asarray(values, float)).all())


def _are_tracks(people: ArrayLike | None) -> bool:
    """Return whether `people` is empty, or is rows of four finite numbers."""
    try:
        rows = np.asarray(people, float)
    except (TypeError, ValueError):  # it is not numbers, or its rows differ in length
        return False
    return not rows.size or (rows.shape[1:] == (4,) and bool(np.isfinite(rows).all()))


def _padded(values: NDArray[Any], length: int, filler: float) -> NDArray[Any]:
    return np.append(values, np.full(length, filler))[:length]


def _closest_approach(offsets: NDArray[Any], closing: NDArray[Any]) -> tuple[Any, Any]:
    """Return when and where each person would pass, if nobody changed course."""
    waits = np.maximum(-(offsets * closing.conj()).real / (abs(closing) ** 2 + 0.01), 0)
    return waits, offsets + closing * waits


def _cues(offsets: NDArray[Any], closing: NDArray[Any]) -> NDArray[Any]:
    """Return `pedestrian_cues` for the nearest people, padded with rows of zeros."""
    near = 1 / np.maximum(abs(offsets), 0.1)
    waits, misses = _closest_approach(offsets, closing)
    risks = np.exp(-(abs(misses) ** 2) - waits / 2)
    columns = [
        *_vector(offsets * near**2),
        *_vector(closing * near),
        near,
        risks,
        risks * misses.imag,
    ]
    cues = np.zeros((CUED_PEOPLE, len(columns)))
    cues[: len(offsets)] = np.column_stack(columns)
    return cues


def _time_to_collision(offsets: NDArray[Any], closing: NDArray[Any], touching: float) -> float:
    """Return the seconds until someone is `touching` metres away, if nobody changes course."""
    approach = -(offsets * closing.conj()).real
    excess = abs(offsets) ** 2 - touching**2
    discriminant = approach**2 - abs(closing) ** 2 * excess
    meets = (approach > 0) & (discriminant >= 0)
    times = np.maximum(excess[meets], 0) / (approach[meets] + np.sqrt(discriminant[meets]))
    return float(times.min(initial=LONGEST_WAIT))


class Route:
    """Follows a path as training did: from corner to corner, with the waypoint kept in sight."""

    def __init__(self, described: Mapping[str, Any]) -> None:
        self._rules = described["route"]
        self._inner_radius = described["robot"]["inner_radius"]
        self._outer_radius = described["robot"]["outer_radius"]
        self._path = np.zeros(0, complex)  # as it was given
        self._corners = np.zeros(0, complex)  # from where the robot took it up, to the goal
        self._current = 0  # the index of the next corner
        self._way_back: list[complex] = []  # to the path, after straying. The first comes first
        self._vantage = 0j  # where it last had a good view of the waypoint

    def inputs(
        self,
        odometry: Mapping[str, Any],
        goal: Any,
        path: ArrayLike | None,
        obstacles: NDArray[Any],
    ) -> dict[str, Any]:
        """Move the waypoint on, and return the policy's inputs about it and the goal."""
        return self.measure(odometry, goal, self.follow(odometry, goal, path, obstacles))

    def follow(
        self,
        odometry: Mapping[str, Any],
        goal: Any,
        path: ArrayLike | None,
        obstacles: NDArray[Any],
    ) -> NDArray[Any]:
        """Return the waypoint, and the corners after it. The last is the goal.

        `obstacles` are the scan's points, in the robot's frame.
        """
        place = complex(*odometry["position"])
        end = complex(goal[0], goal[1])
        points = _as_points(path)
        if len(points) == 0:
            self._path = points
            return np.array([end])
        obstacles = place + np.exp(1j * odometry["yaw"]) * obstacles
        if not np.array_equal(points, self._path):
            self._take_up(points, place, end, obstacles)
        self._corners[-1] = end  # localisation may have moved it
        walls = self._off_the_path(obstacles)
        while self._may_pass(place, obstacles, walls):
            if self._way_back:
                self._way_back.pop(0)
            else:
                self._current += 1
        if self._is_hidden(place, self._ahead[0], walls) and not self._rejoin(place, walls):
            self._retrace(place)
        if _is_clear(place, self._ahead[0], walls, self._inner_radius / 2):
            self._vantage = place
        return self._ahead

    @property
    def _ahead(self) -> NDArray[Any]:
        return np.concatenate([np.array(self._way_back, complex), self._corners[self._current :]])

    def measure(
        self, odometry: Mapping[str, Any], goal: Any, ahead: NDArray[Any]
    ) -> dict[str, Any]:
        """Return the policy's inputs about the goal, and about the corners that lie `ahead`."""
        place = complex(*odometry["position"])
        facing = np.exp(1j * odometry["yaw"])
        end = complex(goal[0], goal[1])
        to_goal = (end - place) / facing
        to_next = (ahead[0] - place) / facing
        way = to_next / abs(to_next) if abs(to_next) > 1e-9 else 0
        inputs = {
            "goal": _vector(to_goal),
            "goal_distance": abs(to_goal),
            "goal_bearing": np.angle(to_goal),
            "waypoint": _vector(to_next),
            "waypoint_distance": abs(to_next),
            "route_distance": abs(to_next) + abs(np.diff(ahead)).sum(),
            "target_velocity": _vector(self._rules["speed"] * facing * way),
        }
        if len(goal) > 2:
            turn = np.exp(1j * goal[2]) / facing
            inputs |= {"goal_heading": _vector(turn), "goal_heading_error": np.angle(turn)}
        return inputs

    def _take_up(
        self, path: NDArray[Any], place: complex, goal: complex, obstacles: NDArray[Any]
    ) -> None:
        """Start on a new path. A robot that is on it already has left some of it behind."""
        corners = _corners(path)
        if abs(corners[-1] - goal) < self._rules["reached"]:
            corners = corners[:-1]
        corners = np.append(corners, goal)
        if len(corners) > 1:
            nearest = _nearest_on(corners[:-1], corners[1:], place)
            leg = int(abs(nearest - place).argmin())
            is_near = abs(nearest[leg] - place) < 2 * self._rules["reached"]
            if is_near and _is_clear(place, nearest[leg], obstacles, self._inner_radius / 2):
                corners = corners[leg + 1 :]
        self._path = path
        self._corners = np.append(place, corners)
        self._current = 1
        self._way_back = []
        self._vantage = place

    def _off_the_path(self, obstacles: NDArray[Any]) -> NDArray[Any]:
        """Return the points that may be walls. What stands on the path is the policy's to avoid."""
        planned = self._corners[:, None]
        apart = abs(_nearest_on(planned[:-1], planned[1:], obstacles) - obstacles)
        return np.asarray(obstacles[apart.min(axis=0) >= self._inner_radius])

    def _may_pass(self, place: complex, obstacles: NDArray[Any], walls: NDArray[Any]) -> bool:
        """Return whether the robot may leave its waypoint for the following one."""
        if len(self._ahead) == 1:
            return False
        waypoint, following = self._ahead[:2]
        apart = abs(waypoint - place)
        if apart <= self._inner_radius:
            return not self._is_hidden(place, following, walls)
        if apart <= self._rules["reached"]:
            return _is_clear(place, following, walls, self._inner_radius / 2)
        is_near = apart < self._rules["look_ahead"]
        return bool(is_near) and _is_clear(place, following, obstacles, self._outer_radius)

    def _is_hidden(self, place: complex, target: complex, walls: NDArray[Any]) -> bool:
        """Return whether the scan has points close to the line, on both of its sides."""
        seen = (walls - place) * np.exp(-1j * np.angle(target - place))
        is_between = (seen.real > 0) & (seen.real < abs(target - place))
        asides = seen.imag[is_between & (abs(seen.imag) < self._inner_radius)]
        return bool((asides >= 0).any() and (asides <= 0).any())

    def _rejoin(self, place: complex, walls: NDArray[Any]) -> bool:
        """Go back along the path to a point that the robot can drive straight to, if any."""
        for corner in range(self._current, 0, -1):
            later = self._corners[corner]
            earlier = self._corners[corner - 1]
            pieces = int(abs(later - earlier) / self._inner_radius) + 1
            for point in np.linspace(later, earlier, pieces + 1)[1:]:
                if _is_clear(place, point, walls, self._inner_radius):
                    self._corners = np.insert(self._corners, corner, point)
                    self._current = corner
                    self._way_back = []
                    return True
        return False

    def _retrace(self, place: complex) -> None:
        """Lead the robot back to where it last had a good view of its waypoint."""
        if self._vantage not in (place, self._ahead[0]):
            self._way_back.insert(0, self._vantage)


def _as_points(path: ArrayLike | None) -> NDArray[Any]:
    if path is None or not np.size(path):
        return np.zeros(0, complex)
    rows = np.atleast_2d(np.asarray(path, float))
    return np.asarray(rows[:, 0] + 1j * rows[:, 1])


def _is_clear(start: complex, end: complex, obstacles: NDArray[Any], margin: float) -> bool:
    """Return whether every obstacle is at least `margin` from a segment."""
    return bool((abs(_nearest_on(start, end, obstacles) - obstacles) >= margin).all())


def _corners(points: NDArray[Any]) -> NDArray[Any]:
    """Reduce a planner's dense path to its corners, since training's routes had few points."""
    if len(points) < 3 or np.median(abs(np.diff(points))) > DENSE:
        return points
    kept = {0, len(points) - 1}
    stretches = [(0, len(points) - 1)]
    for first, last in stretches:  # Douglas and Peucker's method
        between = points[first : last + 1]
        straying = abs(_nearest_on(points[first], points[last], between) - between)
        if straying.max() > STRAYING:
            corner = first + int(straying.argmax())
            kept.add(corner)
            stretches += [(first, corner), (corner, last)]
    return points[sorted(kept)]


def _nearest_on(start: Any, end: Any, point: Any) -> NDArray[Any]:
    """Return the point of the segment from `start` to `end` that is nearest to `point`."""
    along = ((point - start) * np.conj(end - start)).real / np.maximum(abs(end - start) ** 2, 1e-18)
    return np.asarray(start + np.clip(along, 0, 1) * (end - start))


def _vector(point: Any) -> NDArray[Any]:
    return np.array([point.real, point.imag])
