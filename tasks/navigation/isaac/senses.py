"""The lidar and the observation of an imported experiment."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from navsim import Imported

from .dump import Table, asset_named_by, entries, number, positive, scene_parts, span
from .functions import Function
from .poses import Poses

LONGEST_RANGE, USUAL_RANGE = 100.0, 10.0  # metres. Isaac Lab's default is a million
MOST_RAYS = 1440
POLICY_GROUPS = ("policy", "actor")
SPEEDS = {
    "holonomic": ["forward_speed", "turn_rate", "lateral_speed"],
    "differential": ["forward_speed", "turn_rate"],
    "ackermann": ["forward_speed", "turn_rate", "steering"],
}
QUANTITIES = {"last_action": "command", "root_pos_w": "position", "root_lin_vel_w": "velocity"}
SPEED_FUNCTIONS = re.compile(r"base_(lin|ang)_vel|root_ang_vel_w|imu_ang_vel")
BODY_FUNCTIONS = re.compile(r"projected_gravity|joint_\w+|height_scan|base_pos_z|foot_\w+|feet_\w+")
LIDAR_WORDS = re.compile(r"lidar|laser|scan|rays?(_|\b)")


def is_sensor(part: Table) -> bool:
    """Return whether a part of the scene is a sensor, by its keys or its class."""
    return bool(
        part.keys() & {"update_period", "pattern_cfg", "pattern", "primary", "sensor_type"}
        or ".sensors." in str(part.get("class_type"))
    )


class Senses:
    """Builds the lidar and the observation, and adds a line to `account` for each thing there."""

    def __init__(self, environment: Table, goal: str | None, account: Imported) -> None:
        self._environment = environment
        self._goal_command = goal
        self._account = account
        self._lidar_name = ""
        self._lidar: dict[str, Any] = {}
        for name, part in scene_parts(environment).items():
            if is_sensor(part):
                self._add_sensor(name, part)

    def robot_lines(self) -> Iterator[str]:
        if self._lidar:
            yield f"robot:\n  lidar: {json.dumps(self._lidar)}"

    def task_lines(self, drive: str, has_heading: bool) -> Iterator[str]:
        """Yield `observations`, and `history` if the policy had one."""
        group = self._policy_group()
        # mjlab keeps a group's terms under `terms`, and Isaac Lab in the group itself.
        listed = entries({"terms": group.get("terms") or group}, "terms")
        terms = {name: term for name, term in listed if "func" in term}
        observations = ["goal", "goal_heading_error"] if has_heading else ["goal"]
        observations += SPEEDS[drive]
        for name, term in terms.items():
            observations += self._quantities_for(name, Function.of(term))
            if term.get("noise") and group.get("enable_corruption"):
                self._account.assumed.append(f"the noise on {name} is left out. See task.noise")
            if term.get("scale") is not None or term.get("clip"):
                self._account.assumed.append(f"{name} is normalised, and not scaled or clipped")
        self._account.assumed.append("the policy sees the goal and its own speeds")
        yield f"  observations: [{', '.join(dict.fromkeys(observations))}]"
        lengths = [part.get("history_length") or 1 for part in (group, *terms.values())]
        history = max(positive(length, "history_length") for length in lengths)
        if history > 1:
            self._account.mapped.append(f"a history of {history:g} steps, for every observation")
            yield f"  history: {history:g}"

    def _policy_group(self) -> Table:
        """Return the policy's observation group: the one with a usual name, or else the first."""
        groups = dict(entries(self._environment, "observations"))
        if not groups:
            return {}
        usual = [name for name in POLICY_GROUPS if name in groups]
        chosen = usual[0] if usual else next(iter(groups))
        for name in groups:
            if name != chosen:
                self._account.assumed.append(f"the observation group {name} is left out")
        return groups[chosen]

    def _quantities_for(self, name: str, function: Function) -> list[str]:
        """Return what an observation term adds, beside the goal and the speeds."""
        account = self._account
        label = f"the observation {name}"
        command = function.params.get("command_name")
        if self._reads_lidar(name, function):
            account.mapped.append(f"{label}: lidar")
            return ["lidar"]
        if function.name in QUANTITIES:
            account.mapped.append(f"{label}: {QUANTITIES[function.name]}")
            return [QUANTITIES[function.name]]
        if command is not None and command == self._goal_command:
            account.mapped.append(f"{label}: the goal")
        elif SPEED_FUNCTIONS.fullmatch(function.name):
            account.mapped.append(f"{label}: the robot's speeds")
        elif BODY_FUNCTIONS.fullmatch(function.name):
            account.not_planar.append(f"{label}: {function}")
        else:
            account.assumed.append(
                f"{label}, {function}, is left out. Add what it reads to task.observations"
            )
        return []

    def _reads_lidar(self, name: str, function: Function) -> bool:
        """Return whether an observation term reads the lidar: by its sensor, or else its name."""
        if not self._lidar_name:
            return False
        params = function.params
        sensor = asset_named_by(params, "sensor_cfg") or asset_named_by(params, "sensor_name")
        if sensor:
            return sensor == self._lidar_name
        reads_body = BODY_FUNCTIONS.fullmatch(function.name)
        return bool(LIDAR_WORDS.search(f"{name} {function.name}") and not reads_body)

    def _add_sensor(self, name: str, sensor: Table) -> None:
        """Take the first lidar as the robot's, and note any other sensor in the account."""
        casts_rays = sensor.keys() & {"pattern_cfg", "pattern"}
        pattern = sensor.get("pattern_cfg") or sensor.get("pattern")
        if not isinstance(pattern, dict):
            pattern = {}
        is_grid = "resolution" in pattern or "width" in pattern  # a height scan, or a camera
        if "primary" in sensor or "ContactSensor" in str(sensor.get("class_type")):
            self._account.mapped.append(f"the sensor {name}: contacts with anything")
        elif not casts_rays or is_grid or re.search("grid|pinhole", str(pattern.get("func"))):
            self._account.not_planar.append(f"the sensor {name}, which is no lidar")
        elif self._lidar_name:
            self._account.assumed.append(f"the lidar {name} is left out, since a robot has one")
        else:
            self._lidar_name = name
            self._lidar = self._rays(name, pattern) | self._mounting(name, sensor)

    def _rays(self, name: str, pattern: Table) -> dict[str, Any]:
        """Return the lidar's `rays` and `field_of_view`, if its pattern gives them."""
        key = f"scene.{name}.pattern_cfg"
        if "horizontal_fov_range" in pattern:
            first, last = span(pattern["horizontal_fov_range"], f"{key}.horizontal_fov_range")
        elif "horizontal_fov" in pattern:
            last = positive(pattern["horizontal_fov"], f"{key}.horizontal_fov") / 2
            first = -last
        else:
            self._account.assumed.append(
                f"the lidar {name} has navsim's rays. Set robot.lidar.rays"
            )
            return {}
        width = min(positive(last - first, f"the width of {key}.horizontal_fov_range"), 360)
        sectors = math.ceil(width / positive(pattern["horizontal_res"], f"{key}.horizontal_res"))
        rays = min(sectors if width == 360 else sectors + 1, MOST_RAYS)
        self._account.mapped.append(f"the lidar {name}: {rays} rays over {width:g}°")
        if first != -last:
            self._account.assumed.append(
                f"the rays of {name} run from {-width / 2:g}°, though there from {first:g}°"
            )
        if number(pattern.get("channels", 1), f"{key}.channels") > 1:
            self._account.assumed.append(f"the lidar {name} has one level channel")
        return {"rays": rays, "field_of_view": width}

    def _mounting(self, name: str, sensor: Table) -> dict[str, Any]:
        """Return the lidar's `range` and `offset`."""
        key = f"scene.{name}"
        reach = sensor.get("max_distance", math.inf)
        if reach == math.inf or positive(reach, f"{key}.max_distance") > LONGEST_RANGE:
            reach = USUAL_RANGE
            self._account.assumed.append(f"the lidar {name} reaches {reach:g} m. Set its range")
        else:
            self._account.mapped.append(f"the lidar {name}: a range of {reach:g} m")
        offset = Poses(self._environment).read(sensor.get("offset"), f"{key}.offset")
        if offset.yaw or not offset.is_upright:
            self._account.assumed.append(f"the lidar {name} faces ahead, though it was turned")
        if sensor.get("ray_alignment") == "world":
            self._account.assumed.append(
                f"the rays of {name} turn with the robot, though they did not"
            )
        return {"range": float(reach), "offset": [offset.x, offset.y]}
