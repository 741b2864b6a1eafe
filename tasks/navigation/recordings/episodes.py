"""Turns a log into the task's quantities, at the task's own control rate."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from navsim import Array, ConfigError, Episode, Recording, ScoreSettings, State, muted, warn

from ..deploy.controller import odometry_inputs
from ..drawing import draw_recording
from ..geometry.planning import length_of
from ..goals.waypoints import Waypoints
from ..metrics import jerks
from ..rules import NavigationRules
from .goals import goal_quantities, stacked
from .log import LONGEST_GAP, Log, Series, is_flag
from .scans import scan_quantities

MAX_STEPS = 100_000
SMOOTHING = 0.1  # seconds each way, over which poses are compared with the logged velocities
ALONG_THE_ROUTE = ("waypoint_distance", "route_distance")


def episodes_of(task: NavigationRules, log: Log, settings: ScoreSettings) -> Iterator[Recording]:
    """Yield an episode for each goal that was given. Each lasts until the next goal comes."""
    _check_poses(log.poses, task.dt)
    first, last = log.poses.times[[0, -1]]
    log = replace(log, twists=_usable_twists(log))
    if settings.goal:
        log = replace(log, goals=Series(np.array([first]), [settings.goal]), starts=())
    elif log.goals is None:
        warn("The recording has no goal. To score the terms that need one, add 'score.goal=[x,y]'.")

    # A goal that was replaced within half a step never had one of its own.
    starts = [max(start, first) for start in log.starts if start < last]
    starts = [start for start, end in pairwise([*starts, last]) if end - start > task.dt / 2]
    if log.starts and not starts:
        raise ConfigError("The recording ends as its goal is given. Add 'score.goal=[x,y]'.")
    starts = starts or [first]
    for begin, end in pairwise([*starts, last]):
        # The last step is stretched or shortened, so that it ends on the episode's last row.
        times = begin + task.dt * np.arange(max(round((end - begin) / task.dt), 1) + 1)
        times[-1] = end
        episode = _episode(task, log, settings, times)
        if begin == starts[0]:
            _warn_of_lead_in(task, log, settings, begin)
            episode = replace(episode, seconds_skipped=float(begin - first))
        yield episode


def _check_poses(poses: Series, dt: float) -> None:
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
        with muted():
            seen, _ = scan_quantities(
                task, log, times, _centre(task, log, settings), settings.contact
            )
        has_contact = np.any(seen.get("contact", False))
    if first_goal - first >= task.dt:
        contact = " They hold a contact." if has_contact else ""
        warn(f"The first {first_goal - first:.1f} s have no goal, and are not scored.{contact}")
    elif has_contact:
        warn("The recording begins with a contact, which comes before its first step.")


def _centre(task: NavigationRules, log: Log, settings: ScoreSettings) -> complex:
    """Return where the footprint's centre lies from the point that the odometry tracks."""
    usual = task.robot.model.centre if log.is_of_base else (0, 0)
    return complex(*(settings.centre or usual))


def _episode(task: NavigationRules, log: Log, settings: ScoreSettings, times: Array) -> Recording:
    centre = _centre(task, log, settings)
    # One step more at the front: a robot that is given its next goal is already under way.
    extended = np.append(times[0] - task.dt, times)
    is_first = extended[0] < log.poses.times[0] - task.dt / 2
    moments = np.append(times[0], times) if is_first else extended
    motion = zip(log.poses.at(moments), _twists(log, moments, task.dt), strict=True)
    earlier, *odometry = (odometry_inputs(pose, twist, centre) for pose, twist in motion)
    states = stacked(odometry)
    for name, speed in (("acceleration", "velocity"), ("turn_acceleration", "turn_rate")):
        change = np.diff(states[speed], axis=0, prepend=[earlier[speed]])
        states[name] = (change.T / np.diff(extended)).T

    seen, points = scan_quantities(task, log, times, centre, settings.contact)
    states |= seen
    resumed: dict[str, Array] = {}
    if log.goals:
        ending, resumed = goal_quantities(task, log.goals, log.paths, times, odometry, points)
        states |= ending
    commands = _commands(task, log, (extended[:-1] + extended[1:]) / 2)
    if commands is not None:
        states["command"] = commands

    measured = states.keys() - seen.keys() - set(ALONG_THE_ROUTE)  # and so better than a column
    given = _given_quantities(log, extended, ignored=measured)
    if "contact" in seen and "contact" not in given:
        warn(
            f"Contacts are estimated from the scan: any point within {settings.contact:g} m of the "
            "robot's outline. A touch between two beams, or below them, is missed."
        )
    states = {name: (states | given)[name] for name in task.quantities() if name in states | given}
    actions = None if commands is None else _actions(task, commands)
    outcomes, events = _outcomes(task, states)
    return Recording(
        states=states,
        resumed={name: values for name, values in resumed.items() if name in states.keys() - given},
        actions=None if actions is None else actions[1:],
        previous_action=None if actions is None else actions[0],
        outcomes=outcomes,
        events=events,
        metrics=partial(_metrics, task),
        draw=partial(draw_recording, task, points),
    )


def _given_quantities(log: Log, times: Array, ignored: set[str]) -> dict[str, Array]:
    """Return the log's own columns at all but the first of these times, if they last that long."""
    longest = max(LONGEST_GAP, np.diff(log.poses.times).max())
    found = {}
    for name, series in log.given.items():
        if name in ignored:
            continue
        if len(series.times) == 0:
            warn(f"The column {name} is left out, since it is blank.")
            continue
        gap = series.first_gap(times[1:], longest)
        if gap is not None:
            blank = f"blank after {gap - log.poses.times[0]:.1f} s"
            if not (is_flag(name) and _flags_by_step(series, times).any()):
                warn(f"The column {name} is left out, since it is {blank}.")
                continue
            warn(f"The column {name} is {blank}, so it may not show every contact.")
        if is_flag(name):
            found[name] = _flags_by_step(series, times)
        elif name in ALONG_THE_ROUTE and np.isclose(log.starts, times[-1], rtol=0).any():
            # The last row is already about the next goal.
            found[name] = series.at(times[1:].clip(max=times[-2]))[:, 0]
        else:
            found[name] = series.at(times[1:])[:, 0]
    return found


def _flags_by_step(series: Series, times: Array) -> Array:
    """Return whether the flag was set at any moment of each step, or in the rows around it."""
    is_set = series.values > 0
    counts = np.append(0, np.cumsum(is_set))[series.in_force(times) + 1]
    is_held = np.interp(times[1:], series.times, is_set) > 1 - 1e-9
    flags: Array = (np.diff(counts) > 0) | is_held
    return flags


def _twists(log: Log, times: Array, dt: float) -> Array:
    """Return the robot's own velocities: as they were logged, or else from its poses."""
    return log.twists.at(times) if log.twists else _derived_twists(log.poses, times, dt)


def _derived_twists(poses: Series, times: Array, span: float) -> Array:
    """Return the mean velocities from `span` seconds before each time to as long after it."""
    before, after = ((times + shift).clip(*poses.times[[0, -1]]) for shift in (-span, span))
    x, y, turn = (poses.at(after) - poses.at(before)).T / (after - before)
    velocity = (x + 1j * y) * np.exp(-1j * poses.at(times)[:, 2])
    return np.column_stack([velocity.real, velocity.imag, turn])


def _usable_twists(log: Log) -> Series | None:
    """Return the logged velocities, unless they stop, or a driver never filled them in."""
    fallback = "so they are worked out from its poses."
    if log.twists is None or not np.any(log.twists.values):
        warn(f"The recording has no velocities, {fallback}")
        return None
    times = log.poses.times
    gap = log.twists.first_gap(times, max(LONGEST_GAP, np.diff(times).max()))
    if gap is not None:
        warn(f"The recording's velocities stop after {gap - times[0]:.1f} s, {fallback}")
        return None
    logged = log.twists.at(times)
    derived = _derived_twists(log.poses, times, SMOOTHING)
    disagrees = abs(logged - derived).mean(axis=0) > 0.05 + 0.5 * abs(derived).mean(axis=0)
    if (disagrees & ~logged.any(axis=0)).any():
        warn(f"One of the recording's velocities is always 0 though the robot moves, {fallback}")
        return None
    if disagrees.any():
        warn(
            "The recording's velocities do not agree with its poses. Check their units and frames."
        )
    return log.twists


def _commands(task: NavigationRules, log: Log, times: Array) -> Array | None:
    """Return the drive's commands that were in force at those times.

    Before the first, the robot is told to rest.
    """
    if log.commands is None:
        return None

    def held(series: Series) -> Array:
        values = np.array([np.zeros_like(series.values[0]), *series.values])
        return np.take(values, series.in_force(times) + 1, axis=0)

    drive = task.robot.drivetrain
    twists = held(log.commands)
    if drive.is_steered and log.steering:
        return np.column_stack([twists[:, 0], held(log.steering)])
    return drive.commands_for(twists)


def _actions(task: NavigationRules, commands: Array) -> Array:
    actions = task.actions().action_for(commands)
    if abs(actions).max() > 1.01:
        warn("Some commands lie beyond robot.limits, and count as those limits. Check the robot.")
    return actions


def _outcomes(
    task: NavigationRules, states: State
) -> tuple[dict[str, Array | None], dict[str, Array]]:
    needed = {"goal_distance"}
    if task.goal_heading:
        needed.add("goal_heading_error")
    success = Waypoints.reached(task, states) if needed <= states.keys() else None
    contact = states["contact"] > 0 if "contact" in states else None
    if contact is None or task.on_collision == "end":
        return {"success": success, "collision": contact}, {}
    begins = contact & ~np.append(False, contact[:-1])
    return {"success": success, "collision": contact & False}, {"collision": begins}


def _metrics(task: NavigationRules, episode: Episode) -> Mapping[str, float]:
    """Return the metrics of a simulated episode that need no map."""
    states = episode.states
    metrics = {}
    if episode.success:
        metrics["time_to_goal"] = episode.steps_to_success * task.dt
    if "clearance" in states:
        metrics["min_clearance"] = states["clearance"].min()
    return metrics | jerks(episode, task.dt) | {"metres_driven": length_of(states["position"])}
