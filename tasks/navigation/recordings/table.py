"""Reads a CSV file with a row for each moment."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from navsim import Array, ConfigError, status, warn

from ..rules import NavigationRules
from .cells import Sheet, read_sheet
from .columns import Column, columns_in, names_a_position
from .log import LONGEST_STEP_BACK, LaserScan, Log, Series, is_flag
from .numbers import Numbers

CLOCKS = ("time", "stamp")
POSE = ["x", "y", "yaw"]
NUMBER = r"[-+.,']*\d"  # how one begins
SPREADSHEET_ERROR = rf"#(?!{NUMBER})\S*"
LEAST_BLINK = 0.5  # seconds
NEW_HEADING = 0.1  # radians by which a goal must turn to be a new one


def read_table(path: Path, task: NavigationRules, least_move: float) -> list[Log]:
    """Return a log for each label in the column `episode`, or one for the whole file.

    A goal that moves by over `least_move` metres from one row to the next is a new goal.
    """
    sheet = read_sheet(path, names_a_position)
    if sheet is None:
        raise ConfigError(
            f"{path} has no header with the columns time, x, y and yaw. Name them in its first "
            "line, separated by commas, semicolons or tabs."
        )
    scalars = [name for name, quantity in task.quantities().items() if not quantity.shape]
    columns = columns_in(path, sheet.header, scalars)
    _check_columns(path, columns, task)
    needed_cells = 1 + max(column.index for column in columns.values())
    sheet = _without_comments(sheet, columns, needed_cells)
    sheet.check_counts(least=needed_cells)
    used = [column.header for name, column in columns.items() if not name.startswith("lidar_")]
    status.info(f"Read {', '.join(used)} from {path.name}.")

    labels = columns.pop("episode", None)
    table = _numbers(sheet, columns)
    for name in filter(is_flag, table.columns):
        has_only_events = table[name].any() and table[name].dropna().all()
        if has_only_events:
            table[name] = table[name].fillna(0)
    drives = [("", table)] if labels is None else _split_by_label(sheet, table, labels)
    return [
        replace(_log_of(sheet, rows, columns, task, least_move), label=label)
        for label, rows in drives
    ]


def _check_columns(path: Path, columns: Mapping[str, Column], task: NavigationRules) -> None:
    """Refuse a header that lacks a needed column, or that does not fit the robot."""
    if not any(clock in columns for clock in CLOCKS):
        raise ConfigError(f"{path} has no column for time. Add one by that name.")
    if not ("yaw" in columns or {"qz", "qw"} <= columns.keys()):
        raise ConfigError(
            f"{path} has no column for yaw, the robot's heading. Add one by that name."
        )
    if ("goal_x" in columns) != ("goal_y" in columns):
        raise ConfigError(f"{path} has only one of goal_x and goal_y. Add the other.")
    if "cmd_steering" in columns and not task.robot.drivetrain.is_steered:
        raise ConfigError(
            f"{path} has '{columns['cmd_steering'].header}', and the robot's drive is "
            f"{task.robot.drive}. Choose a steered robot, such as robot=coco_steered."
        )
    rays = {name for name in columns if name.startswith("lidar_")}
    if rays and rays != {f"lidar_{k}" for k in range(task.robot.lidar.rays)}:
        raise ConfigError(
            f"{path} has {len(rays)} lidar columns, and robot.lidar needs lidar_0 to "
            f"lidar_{task.robot.lidar.rays - 1}. Set robot.lidar.rays, or rename them."
        )


def _without_comments(sheet: Sheet, columns: Mapping[str, Column], needed_cells: int) -> Sheet:
    """Leave out the lines that begin with #, unless that is how a row's first value begins.

    A label such as #2 does, and so does a spreadsheet's error such as #DIV/0!.
    """
    first_cells = sheet.cells[0]
    later_coordinate = max(columns["x"].index, columns["y"].index)
    is_row = sheet.cells[later_coordinate].str.match(NUMBER) & (sheet.counts >= needed_cells)
    if any(column.index == 0 for name, column in columns.items() if name != "episode"):
        is_row &= first_cells.str.fullmatch(SPREADSHEET_ERROR)
    is_comment = first_cells.str.startswith("#") & ~is_row
    if is_comment.any():
        first = sheet.cells.index[is_comment][0]
        status.info(f"Left out {is_comment.sum()} comment lines, from line {first} on.")
    return sheet.only(~is_comment)


def _numbers(sheet: Sheet, columns: Mapping[str, Column]) -> pd.DataFrame:
    """Return the columns in SI units, by navsim's names. Each row is indexed by its line."""
    numbers = Numbers(sheet, [column.index for column in columns.values()])
    values = {}
    for name, column in columns.items():
        if name in CLOCKS and numbers.has_dates(column.index):
            values[name] = numbers.parse_dates(column.index)
        else:
            values[name] = numbers.parse(column.index) * (column.scale or 1)
        if not name.startswith("lidar_"):  # for a ray, infinity means open space
            values[name] = np.where(np.isfinite(values[name]), values[name], np.nan)
        if name in ("yaw", "goal_yaw", "cmd_steering") and column.scale is None:
            _refuse_degrees(sheet.path, values[name], column.header)
    if "yaw" not in values:
        values["yaw"] = _yaw_from_quaternion(values)
    return pd.DataFrame(values, sheet.cells.index).dropna(how="all")


def _yaw_from_quaternion(values: Mapping[str, Array]) -> Array:
    """Return the yaw from the columns qx, qy, qz and qw, with NaN where all of them are 0."""
    x, y, z, w = (values.get(f"q{part}", 0.0) for part in "xyzw")
    yaw = np.arctan2(2 * (w * z + x * y), w**2 + x**2 - y**2 - z**2)
    return np.where(x**2 + y**2 + z**2 + w**2 > 0, yaw, np.nan)


def _refuse_degrees(path: Path, angles: Array, header: str) -> None:
    if np.nanmax(abs(angles), initial=0) > math.tau + 0.01:
        raise ConfigError(
            f"{path}: '{header}' goes beyond 2π, so it may be in degrees. Call it "
            f"'{header} (deg)' or '{header} (rad)'."
        )


def _split_by_label(
    sheet: Sheet, table: pd.DataFrame, column: Column
) -> list[tuple[str, pd.DataFrame]]:
    """Split the rows into drives, wherever the label changes. Return each with its label."""
    labels = sheet.cells[column.index][table.index]
    is_blank = labels == ""
    if is_blank.all():
        return [("", table)]
    if is_blank.any():
        raise sheet.error(
            labels.index[is_blank][0],
            f"it has no label under '{column.header}'. Give every row the label of its drive.",
        )
    drive_numbers = (labels != labels.shift()).cumsum()
    return [(labels[rows.index].iloc[0], rows) for _, rows in table.groupby(drive_numbers)]


def _log_of(
    sheet: Sheet,
    rows: pd.DataFrame,
    columns: Mapping[str, Column],
    task: NavigationRules,
    least_move: float,
) -> Log:
    """Return the log of one drive's rows."""
    if rows[POSE].notna().all(axis=1).sum() < 2:
        place = f"{sheet.path}, from line {rows.index[0]}," if len(rows) else sheet.path
        raise ConfigError(
            f"{place} has a drive of under two rows with a time, x, y and yaw. Check those rows."
        )
    rows = _in_order_of_time(sheet, rows, columns)
    poses = _poses(sheet, rows)
    goals, starts = _goals(sheet, rows, task, least_move)
    quantities = task.quantities().keys() & set(rows.columns)
    return Log(
        poses=poses,
        twists=_twists(rows, task),
        commands=_commands(rows, task),
        steering=_series(rows, ["cmd_steering"]),
        scans=_scans(rows, task),
        goals=goals,
        starts=starts,
        people=_people(sheet, rows),
        given={name: _quantity(rows, name) for name in sorted(quantities)},
    )


def _in_order_of_time(
    sheet: Sheet, rows: pd.DataFrame, columns: Mapping[str, Column]
) -> pd.DataFrame:
    """Return the rows with their `time` in seconds. A ROS header's stamp is the better clock."""
    is_stamped = "stamp" in rows and ("time" not in rows or rows["stamp"].any())
    clock = "stamp" if is_stamped else "time"
    column = columns[clock]
    times = rows[clock]
    if times.isna().any():
        raise sheet.error(
            times.index[times.isna()][0],
            f"it has no time under '{column.header}'. Fill that in, or delete the line.",
        )
    if is_stamped and "stamp_nanoseconds" in rows:
        times = times + rows["stamp_nanoseconds"].fillna(0) / 1e9
    largest = times.abs().max()
    if column.scale is None and largest > 1e11:  # a date, in ms, µs or ns
        ticks_per_second = 1000 ** round(math.log(largest / 1e9, 1000))
        times = times / ticks_per_second

    steps = times.diff()
    least_step = -LONGEST_STEP_BACK if is_stamped else 0
    backwards = steps.index[steps < least_step]
    if len(backwards):
        raise sheet.error(
            backwards[0],
            "time goes backwards. Sort the rows, or number separate drives in a column called "
            "episode.",
        )
    usual = steps[steps > 0].median()
    if column.scale is None and usual > 2:
        raise ConfigError(
            f"{sheet.path}: its rows are {usual:g} apart in '{column.header}', so that may not be "
            f"in seconds. Call it '{column.header} (ms)' or '{column.header} (s)'."
        )
    return rows.assign(time=times).sort_values("time", kind="stable")


def _poses(sheet: Sheet, rows: pd.DataFrame) -> Series:
    """Return the x, y and unwrapped yaw of the rows that have all three."""
    is_filled = rows[POSE].notna()
    has_pose = is_filled.all(axis=1)
    partial = rows.index[is_filled.any(axis=1) & ~has_pose]
    if len(partial):
        warn(
            f"{len(partial)} rows lack x, y or yaw, from line {partial[0]} on. Their poses are "
            "interpolated."
        )
    posed = rows[has_pose]
    changes = posed[["time", *POSE]].diff()
    jumps = posed.index[(changes["time"] == 0) & changes[POSE].any(axis=1)]
    if len(jumps) > len(posed) / 4:
        raise sheet.error(
            jumps[0],
            "it has the same time as the line before, and another pose, as do many others. A "
            "spreadsheet may have rounded the times: use the original file.",
        )
    first, last = posed["time"].iloc[[0, -1]]
    outside = rows.index[~rows["time"].between(first, last)]
    if len(outside):
        warn(
            f"{len(outside)} rows, from line {outside[0]} on, come before the first pose or after "
            "the last. They are not scored."
        )
    values = np.column_stack([posed["x"], posed["y"], np.unwrap(posed["yaw"])])
    return Series(posed["time"].to_numpy(), values)


def _series(rows: pd.DataFrame, names: Sequence[str]) -> Series | None:
    """Return the rows that have all of these columns, or None if there are none."""
    if not set(names) <= set(rows.columns):
        return None
    full = rows.dropna(subset=list(names))
    if full.empty:
        return None
    return Series(full["time"].to_numpy(), full[list(names)].to_numpy())


def _quantity(rows: pd.DataFrame, name: str) -> Series:
    """Return a column without its blanks. A flag that is logged only as it changes is held."""
    values = rows[name]
    filled = values.dropna()
    has_only_changes = not filled.empty and filled.diff().ne(0).all()
    if is_flag(name) and has_only_changes:
        values = values.ffill().fillna(0)
    is_filled = values.notna()
    return Series(rows["time"][is_filled].to_numpy(), values[is_filled].to_numpy())


def _twists(rows: pd.DataFrame, task: NavigationRules) -> Series | None:
    if "lateral_speed" not in rows and not task.robot.drivetrain.moves_sideways:
        rows = rows.assign(lateral_speed=0.0)
    return _series(rows, ["forward_speed", "lateral_speed", "turn_rate"])


def _commands(rows: pd.DataFrame, task: NavigationRules) -> Series | None:
    """Return the commanded twists. Each part holds until its column gives another value."""
    names = ["cmd_speed", "cmd_lateral_speed", "cmd_turn_rate"]
    present = [name for name in (*names, "cmd_steering") if name in rows]
    logged = [name for name in present if rows[name].notna().any()]
    if not logged:
        return None
    needed = ["cmd_speed", "cmd_steering" if "cmd_steering" in logged else "cmd_turn_rate"]
    if task.robot.drivetrain.moves_sideways:
        needed.append("cmd_lateral_speed")
    lacking = [name for name in needed if name not in logged]
    if lacking:
        warn(f"The commands are left out, since the recording has no {' or '.join(lacking)}.")
        return None
    held = rows.reindex(columns=["time", *names]).ffill().fillna(0)
    return _series(held, names)


def _goals(
    sheet: Sheet, rows: pd.DataFrame, task: NavigationRules, least_move: float
) -> tuple[Series | None, list[float]]:
    """Return the goals, and when each new one was given. A goal need not have a heading."""
    if "goal_x" not in rows:
        return None, []
    halves = rows.index[rows["goal_x"].isna() != rows["goal_y"].isna()]
    if len(halves):
        raise sheet.error(halves[0], "it has only one of goal_x and goal_y. Give both, or neither.")
    goals = rows.reindex(columns=["time", "goal_x", "goal_y", "goal_yaw"]).dropna(subset="goal_x")
    if goals.empty:
        return None, []
    moves = np.hypot(goals["goal_x"].diff(), goals["goal_y"].diff())
    is_new = ~(moves <= least_move)  # so that the first goal, whose move is NaN, is new
    goals["goal_yaw"] = goals["goal_yaw"].groupby(is_new.cumsum()).ffill()
    if task.goal_heading:
        is_new |= np.cos(goals["goal_yaw"].diff()) < math.cos(NEW_HEADING)
    times = goals.pop("time")
    return Series(times.to_numpy(), goals.to_numpy()), times[is_new].tolist()


def _scans(rows: pd.DataFrame, task: NavigationRules) -> Series | None:
    """Return the scans. A table has no angles, so its rays are those of the config's lidar."""
    lidar = task.robot.lidar
    if "lidar_0" not in rows:
        return None
    ranges = rows[[f"lidar_{k}" for k in range(lidar.rays)]].dropna(how="all")
    if ranges.empty:
        return None
    increment = np.ptp(lidar.angles) / max(lidar.rays - 1, 1)
    if increment == 0:  # a single ray
        increment = 1
    scans = [
        LaserScan(row, lidar.angles[0], increment, range_min=0, range_max=lidar.range)
        for row in ranges.to_numpy()
    ]
    return Series(rows["time"][ranges.index].to_numpy(), scans)


def _people(sheet: Sheet, rows: pd.DataFrame) -> Series | None:
    """Return the tracks in the columns person_N_x and person_N_y. A blank is someone not seen."""
    names = sorted({name.rpartition("_")[0] for name in rows.columns if name.startswith("person_")})
    if not names:
        return None
    positions = [name for name in rows.columns if re.fullmatch(r"person_\d+_x", name)]
    reports = rows["time"].where(rows[positions].notna().any(axis=1))
    # Blank rows that last no longer than this only lie between two reports of the tracker.
    blink = np.fmax(LEAST_BLINK, 1.5 * reports.dropna().diff().median())
    tracks = np.stack([_track(sheet, rows, name, blink) for name in names], axis=1)
    is_seen = np.isfinite(tracks).all(axis=2)
    is_report = ~(reports.bfill() - reports.ffill()).between(0, blink, "right").to_numpy()
    people = [tracks[row][is_seen[row]] for row in np.flatnonzero(is_report)]
    return Series(rows["time"].to_numpy()[is_report], people)


def _track(sheet: Sheet, rows: pd.DataFrame, name: str, blink: float) -> Array:
    """Return one person's x, y, vx and vy on each row. Velocities that it lacks are derived."""
    for pair in ({"x", "y"}, {"vx", "vy"}):
        lacking = {f"{name}_{part}" for part in pair} - set(rows.columns)
        if len(lacking) == 1 or (lacking and "x" in pair):
            raise ConfigError(f"{sheet.path} has no column {min(lacking)}. Add it.")
    track = rows.reindex(columns=[f"{name}_{part}" for part in ("x", "y", "vx", "vy")])
    seen = track.iloc[:, :2].dropna()
    seconds = rows["time"][seen.index].diff()
    strides = seen.diff().div(seconds.where(seconds.between(0, blink, "right")), axis=0)
    derived = strides.bfill(limit=1).fillna(0).set_axis(track.columns[2:], axis=1)
    return track.fillna(derived).to_numpy()
