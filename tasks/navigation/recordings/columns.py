"""Tells from a CSV file's header what each column holds, and in which unit."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from navsim import ConfigError

# Each column, and the other names that people and ROS's tools give it, after `_name_and_unit`.
NAMES = {
    "time": r"t|time|time_?stamp|stamp|seconds|elapsed(_time)?",
    "stamp": r"(.*_)?header_stamp(_secs?)?",
    "stamp_nanoseconds": r"(.*_)?header_stamp_(nsecs|nanosec)",
    "x": r"((.*_)?(pos|pose|position|odom|robot)_)?x|position_0",
    "y": r"((.*_)?(pos|pose|position|odom|robot)_)?y|position_1",
    "yaw": r"((.*_)?(pose|orientation|odom|robot)_)?(yaw|theta|heading)",
    **{f"q{part}": rf"q_?{part}|(.*_)?orientation_{part}" for part in "xyzw"},
    "cmd_speed": r"(cmd|command)_(vel_)?(speed|v|vx|linear(_x)?)",
    "cmd_lateral_speed": r"(cmd|command)_(vel_)?(lateral_speed|vy|linear_y)",
    "cmd_turn_rate": r"(cmd|command)_(vel_)?(turn_rate|w|wz|omega|angular(_z)?)",
    "cmd_steering": r"(cmd|command)_steering",
    "forward_speed": r"forward_speed|v|linear_(speed|velocity)|(.*twist_)?linear_x",
    "lateral_speed": r"lateral_speed|(.*twist_)?linear_y",
    "turn_rate": r"turn_rate|yaw_rate|w|wz|omega|angular_velocity|(.*twist_)?angular_z",
    "goal_x": r"goal_x|x_goal",
    "goal_y": r"goal_y|y_goal",
    "goal_yaw": r"goal_(yaw|theta)",
    "contact": r"contact|collision|bumper",
    "episode": r"episode",
}
UNITS = {
    **dict.fromkeys(("s", "sec", "m", "rad", "m/s", "rad/s"), 1.0),
    "ms": 1e-3,
    "us": 1e-6,
    "µs": 1e-6,
    "ns": 1e-9,
    **dict.fromkeys(("cm", "cm/s"), 1e-2),
    **dict.fromkeys(("mm", "mm/s"), 1e-3),
    **dict.fromkeys(("deg", "°", "deg/s", "°/s"), math.pi / 180),
}
IN_NANOSECONDS = ("%time", "field.header.stamp")  # as `rostopic echo -p` writes them


@dataclass(frozen=True)
class Column:
    index: int
    header: str
    scale: float | None  # to SI units. None, if the header names no unit


def names_a_position(header: Sequence[str]) -> bool:
    """Return whether a row has columns for x and y, and so is the header."""
    names = set()
    for text in header:
        plain, _ = _name_and_unit(text)
        names.add(_meaning(plain, scalars=()))
    return {"x", "y"} <= names


def columns_in(path: Path, header: Sequence[str], scalars: Collection[str]) -> dict[str, Column]:
    """Return the columns that navsim knows, by its own names. `scalars` are the task's."""
    columns: dict[str, Column] = {}
    for index, text in enumerate(header):
        plain, unit = _name_and_unit(text)
        name = _meaning(plain, scalars)
        if not name:
            continue
        if name == "time" and name in columns:  # any clock will do
            continue
        if unit and unit not in UNITS:
            raise ConfigError(
                f"{path}: '{text}' has a unit that is none of {', '.join(UNITS)}. Convert it."
            )
        if name in columns:
            raise ConfigError(
                f"{path}: both '{columns[name].header}' and '{text}' could be {name}. Rename one."
            )
        columns[name] = Column(index, text, UNITS.get(unit))
    return columns


def _meaning(plain: str, scalars: Collection[str]) -> str:
    """Return navsim's name for a column, or "" if navsim has no use for it."""
    for name, spellings in NAMES.items():
        if re.fullmatch(spellings, plain):
            return name
    if plain in scalars or re.fullmatch(r"lidar_\d+|person_\d+_v?[xy]", plain):
        return plain
    return ""


def _name_and_unit(header: str) -> tuple[str, str]:
    """Split a header such as `x (cm)` or `t_ms` into a name in snake case and a unit."""
    name = header.lower()
    unit = "ns" if name in IN_NANOSECONDS else ""
    in_brackets = re.fullmatch(r"(.+?)\s*[(\[](\D+)[)\]]", name)
    as_suffix = re.fullmatch(r"(.+)[_ ](s|ms|us|ns|m|cm|mm|rad|deg)", name)
    match = in_brackets or as_suffix
    if match:
        name, unit = match.groups()
    return re.sub(r"[\W_]+", "_", name).strip("_"), unit.strip()
