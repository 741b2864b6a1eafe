"""Turns a log into the task's quantities, at the task's own control rate.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from navsim import Array, ConfigError, Episode, Recording, ScoreSettings, State, muted, warn

from ..deploy.controller import odometry_inputs
from ..drawing import draw_recording
from ..geometry.planning import length_of
from ..goals.waypoints import Waypoints
from ..metrics import comfort, jerks
from ..rules import NavigationRules
from .goals import goal_quantities, stacked
from .log import LONGEST_GAP, Log, Series, is_flag
from .motion import commands_at, twists_at, usable_twists
from .people import people_quantities
from .scans import scan_quantities

MAX_STEPS = 100_000
ALONG_THE_ROUTE = ("waypoint_distance", "route_distance")


def checked(log: Log, dt: float) -> Log:
    """Refuse a log whose poses are unusable. Return it without any velocities that are."""
    _check_poses(log.poses, dt)
    return replace(log, twists=usable_twists(log))


def episodes_of(task: NavigationRules, log: Log, settings: ScoreSettings) -> Iterator[Recording]:
    """Yield an episode for each goal that was given. Each lasts until the next goal comes."""
    first, last = log.poses.times[[0, -1]]
    if settings.goal:
        log = replace(log, goals=Series(np.array([first]), [settings.goal]), starts=())
    elif log.goals is None:
        warn("The recording has no goal. To score the terms that need one, add 'score.goal=[x,y]'.")

    starts = _episode_starts(log, task.dt)
    for begin, end in pairwise([*starts, last]):
        # The last step is stretched or shortened, so that it ends on the episode's last row.
        steps = max(round((end - begin) / task.dt), 1)
        times = begin + task.dt * np.arange(steps + 1)
        times[-1] = end
        episode = _episode(task, log, settings, times)
        if begin == starts[0]:
            _warn_of_lead_in(task, log, settings, begin)
            episode = replace(episode, seconds_skipped=float(begin - first))
        yield episode


def _episode_starts(log: Log, dt: float) -> list[float]:
    """Return the time at which each episode begins. A log with no new goals is one episode."""
    first, last = log.poses.times[[0, -1]]
    if not log.starts:
        return [first]
    starts = [max(start, first) for start in log.starts if start < last]
    # A goal that was replaced within half a step never had one of its own.
    starts = [start for start, end in pairwise([*starts, last]) if end - start > dt / 2]
    if not starts:
        raise ConfigError("The recording ends as its goal is given. Add 'score.goal=[x,y]'.")
    return starts


def _check_poses(poses: Series, dt: float) -> None:
    """Refuse poses that are not finite, or that span too few or too many steps. Warn of a gap."""
    if not np.isfinite(poses.values).all():
        raise ConfigError("The odometry has poses that are not finite. Choose another score.odom.")
    duration = poses.times[-1] - poses.times[0]
    steps = int(duration / dt + 1e-3)
    if not 1 <= steps <= MAX_STEPS:
        raise ConfigError(
            f"The recording lasts {duration:g} s, which is {steps:,} steps of task.dt. "
            f"It needs 1 to {MAX_STEPS:,}. Check its unit of time, or split it."
        )
    gap = np.diff(poses.times).max()
    if gap > LONGEST_GAP:
        warn(f"The odometry has a gap of {gap:.1f} s, which is bridged by a straight line.")


def _warn_of_lead_in(
    task: NavigationRules, log: Log, settings: ScoreSettings, first_goal: float
) -> None:
    """Say how much of the log comes before its first goal, and whether that holds a contact."""
    first = log.poses.times[0]
    if "contact" in log.given:
        contacts = log.given["contact"]
        has_contact = contacts.values[contacts.times <= first_goal + 1e-6].any()
    else:
        times = np.append(np.arange(first, first_goal, task.dt), first_goal)
        centre = _centre(task, log, settings)
        with muted():
            from_scans, _ = scan_quantities(task, log, times, centre, settings)
        has_contact = np.any(from_scans.get("contact", False))
    if first_goal - first >= task.dt:
        contact = " They hold a contact." if has_contact else ""
        warn(f"The first {first_goal - first:.1f} s have no goal, and are not scored.{contact}")
    elif has_contact:
        warn("The recording begins with a contact, which comes before its first step.")


def _centre(task: NavigationRules, log: Log, settings: ScoreSettings) -> complex:
    """Return where the footprint's centre lies from the point that the odometry tracks."""
    usual = task.robot.model.centre if log.tracks_urdf_root else (0, 0)
    return complex(*(settings.centre or usual))


def _episode(task: NavigationRules, log: Log, settings: ScoreSettings, times: Array) -> Recording:
    """Return the episode whose states are the log's at these times."""
    centre = _centre(task, log, settings)
    # One step more at the front: a robot that is given its next goal is already under way.
    extended = np.append(times[0] - task.dt, times)
    earlier, *odometry = _odometry(log, extended, task.dt, centre)
    states = stacked(odometry)
    for name, speed in (("acceleration", "velocity"), ("turn_acceleration", "turn_rate")):
        change = np.diff(states[speed], axis=0, prepend=[earlier[speed]])
        states[name] = (change.T / np.diff(extended)).T

    from_scans, points = scan_quantities(task, log, times, centre, settings)
    states |= from_scans
    from_tracks = people_quantities(task, log.people, times, odometry) if log.people else {}
    states |= from_tracks
    resumed: dict[str, Array] = {}
    if log.goals:
        ending, resumed = goal_quantities(task, log.goals, log.paths, times, odometry, points)
        states |= ending
    mid_steps = (extended[:-1] + extended[1:]) / 2
    commands = commands_at(task, log, mid_steps) if log.commands else None
    if commands is not None:
        states["command"] = commands

    # What is measured from the poses is better than a column of the log.
    measured = states.keys() - from_scans.keys() - from_tracks.keys() - set(ALONG_THE_ROUTE)
    from_columns = _column_quantities(log, extended, ignored=measured)
    if "contact" in from_scans and "contact" not in from_columns:
        warn(
            f"Contacts are estimated from the scan: any point within {settings.contact:g} m of the "
            "robot's outline. A touch between two beams, or below them, is missed."
        )
    states |= from_columns
    states = {name: states[name] for name in task.quantities() if name in states}
    computed = states.keys() - from_columns.keys()
    actions = None if commands is None else _actions(task, commands)
    outcomes, events = _outcomes(task, states)
    return Recording(
        states=states,
        resumed={name: values for name, values in resumed.items() if name in computed},
        actions=None if actions is None else actions[1:],
        previous_action=None if actions is None else actions[0],
        outcomes=outcomes,
        events=events,
        metrics=partial(_metrics, task),
        draw=partial(draw_recording, task, points),
        label=log.label,
    )


def _odometry(log: Log, times: Array, dt: float, centre: complex) -> list[Mapping[str, Any]]:
    """Return the odometry's quantities at each time. One before the log repeats the next."""
    if times[0] < log.poses.times[0] - dt / 2:
        times = np.append(times[1], times[1:])
    poses = log.poses.at(times)
    twists = twists_at(log, times, dt)
    return [odometry_inputs(pose, twist, centre) for pose, twist in zip(poses, twists, strict=True)]


def _column_quantities(log: Log, times: Array, ignored: set[str]) -> dict[str, Array]:
    """Return the log's own columns at all but the first of these times, if they last that long."""
    quantities = {}
    for name, series in log.given.items():
        if name in ignored or not _check_column(log, name, times):
            continue
        if is_flag(name):
            quantities[name] = _flags_by_step(series, times)
        elif name in ALONG_THE_ROUTE and np.isclose(log.starts, times[-1], rtol=0).any():
            # The last row is already about the next goal.
            quantities[name] = series.at(times[1:].clip(max=times[-2]))[:, 0]
        else:
            quantities[name] = series.at(times[1:])[:, 0]
    return quantities


def _check_column(log: Log, name: str, times: Array) -> bool:
    """Warn if a column is blank at some of these times. Return whether it can be used."""
    series = log.given[name]
    if len(series.times) == 0:
        warn(f"The column {name} is left out, since it is blank.")
        return False
    longest = max(LONGEST_GAP, np.diff(log.poses.times).max())
    gap = series.first_gap(times[1:], longest)
    if gap is None:
        return True
    blank = f"blank after {gap - log.poses.times[0]:.1f} s"
    if is_flag(name) and _flags_by_step(series, times).any():
        warn(f"The column {name} is {blank}, so it may not show every contact.")
        return True
    warn(f"The column {name} is left out, since it is {blank}.")
    return False


def _flags_by_step(series: Series, times: Array) -> Array:
    """Return whether the flag was set at any moment of each step, or in the rows around it."""
    is_set = series.values > 0
    counts = np.append(0, np.cumsum(is_set))[series.in_force(times) + 1]
    is_held = np.interp(times[1:], series.times, is_set) > 1 - 1e-9
    flags: Array = (np.diff(counts) > 0) | is_held
    return flags


def _actions(task: NavigationRules, commands: Array) -> Array:
    """Return the actions that give these commands, with a warning if any exceeds the limits."""
    actions = task.actions().action_for(commands)
    if abs(actions).max() > 1.01:
        warn("Some commands lie beyond robot.limits, and count as those limits. Check the robot.")
    return actions


def _outcomes(
    task: NavigationRules, states: State
) -> tuple[dict[str, Array | None], dict[str, Array]]:
    """Return each step's outcomes and events. An outcome that the states cannot tell is None."""
    needed = {"goal_distance"}
    if task.goal_heading:
        needed.add("goal_heading_error")
    success = Waypoints.reached(task, states) if needed <= states.keys() else None
    contact = states["contact"] > 0 if "contact" in states else None
    if contact is None or task.on_collision == "end":
        return {"success": success, "collision": contact}, {}
    # A collision ends nothing here, so it is an event, on the step where the contact begins.
    was_in_contact = np.append(False, contact[:-1])
    outcomes = {"success": success, "collision": np.zeros_like(contact)}
    return outcomes, {"collision": contact & ~was_in_contact}


def _metrics(task: NavigationRules, episode: Episode) -> Mapping[str, float]:
    """Return the metrics of a simulated episode that need no map."""
    states = episode.states
    metrics = {}
    if episode.success:
        metrics["time_to_goal"] = episode.steps_to_success * task.dt
    if "clearance" in states:
        metrics["min_clearance"] = states["clearance"].min()
    if "pedestrian_clearance" in states:
        metrics |= comfort(task, states)
    if "time_to_collision" in states and episode.success:
        metrics["min_time_to_collision"] = states["time_to_collision"].min()
    return metrics | jerks(episode, task.dt) | {"metres_driven": length_of(states["position"])}
