"""Reads a CSV file with a row for each moment."""

import csv
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from navsim import Array, ConfigError, read_text
from navsim.common.files import plain_signs
from navsim.common.log import status

from ..rules import NavigationRules
from .log import LaserScan, Log, Series

MAX_BYTES = 200e6
# Each column, and the other names that people and ROS's tools give it, after `_plain`.
NAMES = {
    "time": r"t|time|time_?stamp|stamp|seconds|elapsed(_time)?|(.*_)?header_stamp",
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
    "cm": 1e-2,
    "mm": 1e-3,
    **dict.fromkeys(("deg", "°", "deg/s", "°/s"), math.pi / 180),
}
FLAGS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
BLANKS = ("", "na", "n/a", "#n/a", "null", "none", "-")


@dataclass(frozen=True)
class Column:
    index: int
    header: str
    scale: float | None  # None, if it names no unit


def read_table(path: Path, task: NavigationRules) -> list[Log]:
    """A log for each value of the column `episode`."""
    if path.stat().st_size > MAX_BYTES:
        raise ConfigError(
            f"{path} is over {MAX_BYTES / 1e6:.0f} MB, the limit for a CSV. Split it."
        )
    lines = plain_signs(read_text(path)).splitlines()
    first, delimiter, header, columns = _header(path, lines, task)
    reader = csv.reader(lines[first + 1 :], delimiter=delimiter, skipinitialspace=True)
    rows = [(first + 1 + reader.line_num, row) for row in reader if _has_data(row, header)]
    for line, row in rows:
        if any(row[len(header) :]) or len(row) <= max(c.index for c in columns.values()):
            raise ConfigError(
                f"{path}, line {line}: it has {len(row)} cells, and the header {len(header)}. "
                "Fix or delete that line."
            )
    episode = columns.pop("episode", None)
    used = [column.header for name, column in columns.items() if not name.startswith("lidar_")]
    status.info(f"Read {', '.join(used)} from {path.name}.")
    groups = groupby(rows, lambda numbered: episode and numbered[1][episode.index].strip())
    logs = [_log_of(path, list(own), columns, task) for _, own in groups]
    return logs or [_log_of(path, [], columns, task)]


def _has_data(row: Sequence[str], header: Sequence[str]) -> bool:
    return any(map(str.strip, row)) and not row[0].startswith("#") and list(row) != list(header)


def _header(
    path: Path, lines: Sequence[str], task: NavigationRules
) -> tuple[int, str, list[str], dict[str, Column]]:
    """The first line that names an x and a y under some delimiter. A title may stand above it."""
    for number, line in enumerate(islice(lines, 100)):
        for delimiter in ",;\t|":
            header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if {"x", "y"} <= (columns := _columns(path, header, task)).keys():
                return number, delimiter, header, columns
    raise ConfigError(
        f"{path} has no header with the columns time, x, y and yaw. Name them in its first line, "
        "separated by commas, semicolons or tabs."
    )


def _columns(path: Path, header: Sequence[str], task: NavigationRules) -> dict[str, Column]:
    found: dict[str, Column] = {}
    scalars = {name for name, quantity in task.quantities().items() if not quantity.shape}
    for index, text in enumerate(header):
        plain, unit = _plain(text)
        name = next((name for name, known in NAMES.items() if re.fullmatch(known, plain)), "")
        name = name or plain * bool(plain in scalars or re.fullmatch(r"lidar_\d+", plain))
        if name and unit and unit not in UNITS:
            raise ConfigError(
                f"{path}: '{text}' has a unit that is none of {', '.join(UNITS)}. Convert it."
            )
        is_better_time = name == "time" and plain.endswith("header_stamp")
        if name in found and name != "time":
            raise ConfigError(
                f"{path}: both '{found[name].header}' and '{text}' could be {name}. Rename one."
            )
        if name and (name not in found or is_better_time):
            found[name] = Column(index, text.strip(), UNITS.get(unit))
    return found


def _plain(header: str) -> tuple[str, str]:
    """Its name in lower case with underscores, and its unit, as in `x (cm)` or `yaw_deg`."""
    text = header.strip().lower()
    if united := re.fullmatch(
        r"(.+?)\s*[(\[](\D+)[)\]]|(.+)[_ ](s|ms|us|ns|m|cm|mm|rad|deg)", text
    ):
        text = united[1] or united[3]
    return re.sub(r"[\W_]+", "_", text).strip("_"), (
        united[2] or united[4]
    ).strip() if united else ""


def _log_of(
    path: Path,
    rows: Sequence[tuple[int, list[str]]],
    columns: Mapping[str, Column],
    task: NavigationRules,
) -> Log:
    if "time" not in columns or not ("yaw" in columns or {"qz", "qw"} <= columns.keys()):
        lacking = "yaw, the robot's heading" if "time" in columns else "time"
        raise ConfigError(f"{path} has no column for {lacking}. Add one by that name.")
    values = {name: np.array(list(_numbers(path, rows, own))) for name, own in columns.items()}
    times = _seconds(path, values.pop("time"), columns["time"], [line for line, _ in rows])
    for name in ("yaw", "goal_yaw", "cmd_steering"):
        if name in values and columns[name].scale is None:
            _refuse_degrees(path, values[name], columns[name].header)
    if "yaw" not in values:
        x, y, z, w = (values.get(f"q{part}", 0 * times) for part in "xyzw")
        values["yaw"] = np.arctan2(2 * (w * z + x * y), w**2 + x**2 - y**2 - z**2)

    def series(*names: str, optional: Sequence[str] = (), default: float = 0) -> Series | None:
        """Of the rows that have all of these."""
        if not values.keys() >= set(names) - set(optional):
            return None
        table = np.column_stack([values.get(name, 0 * times + default) for name in names])
        has = np.isfinite([times, *(values[name] for name in names if name in values)]).all(axis=0)
        return Series(times[has], table[has]) if has.any() else None

    if not (poses := series("x", "y", "yaw")) or len(poses.times) < 2:
        raise ConfigError(f"{path} has under two rows with a time, x, y and yaw. Check the file.")
    poses.values[:, 2] = np.unwrap(poses.values[:, 2])
    if (is_steered := "cmd_steering" in values) and task.robot.drive != "ackermann":
        raise ConfigError(
            f"{path} has '{columns['cmd_steering'].header}', and the robot's drive is "
            f"{task.robot.drive}. Choose a steered robot, such as robot=coco_steered."
        )
    unneeded = ["lateral_speed", "cmd_lateral_speed"] * (task.robot.drive != "holonomic")
    unneeded += ["cmd_turn_rate"] * is_steered
    goals = series("goal_x", "goal_y", "goal_yaw", optional=["goal_yaw"], default=np.nan)
    moved = np.hypot(*np.diff(goals.values[:, :2], axis=0, prepend=np.inf).T) > 0.5 if goals else []
    return Log(
        poses=poses,
        twists=series("forward_speed", "lateral_speed", "turn_rate", optional=unneeded),
        commands=series("cmd_speed", "cmd_lateral_speed", "cmd_turn_rate", optional=unneeded),
        steering=series("cmd_steering"),
        scans=_scans(path, times, values, task),
        goals=goals,
        starts=goals.times[moved].tolist() if goals else (),
        given={
            name: own for name in task.quantities().keys() & values.keys() if (own := series(name))
        },
    )


def _refuse_degrees(path: Path, angles: Array, header: str) -> None:
    if np.nanmax(abs(angles), initial=0) > math.tau + 0.01:
        raise ConfigError(
            f"{path}: '{header}' goes beyond 2π, so it may be in degrees. Call it "
            f"'{header} (deg)' or '{header} (rad)'."
        )


def _numbers(path: Path, rows: Sequence[tuple[int, list[str]]], column: Column) -> Iterator[float]:
    """In SI units, and NaN for a blank. No one groups a log's digits, so a comma is a point."""
    for line, row in rows:
        cell = row[column.index].strip().lstrip("'").lower()
        try:
            number = math.nan if cell in BLANKS else float(FLAGS.get(cell, cell).replace(",", "."))
            yield number * (column.scale or 1)
        except ValueError:
            with suppress(ValueError):
                moment = datetime.fromisoformat(cell.upper())
                yield moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
                continue
            raise ConfigError(
                f"{path}, line {line}: '{row[column.index]}' under '{column.header}' "
                "is not a number. Fix it, or delete that line."
            ) from None


def _seconds(path: Path, times: Array, column: Column, lines: Sequence[int]) -> Array:
    times = np.where(np.isfinite(times), times, np.nan)
    if column.scale is None and (size := np.nanmax(abs(times), initial=0)) > 1e11:
        times = times / 1000 ** round(math.log(size / 1e9, 1000))  # a date, in ms, µs or ns
    known = np.flatnonzero(np.isfinite(times))
    steps = np.diff(times[known])
    if (steps < 0).any():
        raise ConfigError(
            f"{path}, line {lines[known[(steps < 0).argmax() + 1]]}: time goes backwards. Sort the "
            "rows, or number separate drives in a column called episode."
        )
    if column.scale is None and steps.any() and (usual := np.median(steps[steps > 0])) > 2:
        raise ConfigError(
            f"{path}: its rows are {usual:g} apart in '{column.header}', so that may not be in "
            f"seconds. Call it '{column.header} (ms)' or '{column.header} (s)'."
        )
    return times


def _scans(
    path: Path, times: Array, values: Mapping[str, Array], task: NavigationRules
) -> Series | None:
    """A table has no angles, so its rays must be those of the config's lidar."""
    lidar, count = task.robot.lidar, sum(name.startswith("lidar_") for name in values)
    if not count:
        return None
    if count != lidar.rays or not all(f"lidar_{k}" in values for k in range(count)):
        raise ConfigError(
            f"{path} has {count} lidar columns, and robot.lidar needs lidar_0 to "
            f"lidar_{lidar.rays - 1}. Set robot.lidar.rays, or rename them."
        )
    ranges = np.column_stack([values[f"lidar_{k}"] for k in range(count)])
    has, increment = (
        ~np.isnan(ranges).all(axis=1) & np.isfinite(times),
        np.ptp(lidar.angles) / max(count - 1, 1),
    )
    scans = [LaserScan(row, lidar.angles[0], increment or 1, 0, lidar.range) for row in ranges[has]]
    return Series(times[has], scans) if scans else None
