"""Turns a log into the task's quantities, at the task's own control rate."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from navsim import Array, ConfigError, Episode, Setup, State
from navsim.common.log import warn
from navsim.env.recording import Recording, ScoreSettings

from ..deploy import describe
from ..deploy.controller import Route, odometry_inputs
from ..drawing import draw_recording
from ..drives import Ackermann
from ..geometry.planning import length_of
from ..goals.waypoints import Waypoints
from ..metrics import jerks
from ..rules import NavigationRules
from .log import Log, Series
from .scans import scan_quantities

MAX_STEPS = 100_000
LONGEST_GAP = 1.0  # seconds between two poses, beyond which the way between them is a guess


def episodes_of(task: NavigationRules, log: Log, settings: ScoreSettings) -> Iterator[Recording]:
    """One for each goal that was given."""
    first, last = log.poses.times[[0, -1]]
    if not np.isfinite(log.poses.values).all():
        raise ConfigError("The odometry has poses that are not finite. Choose another score.odom.")
    if not 1 <= (steps := int((last - first) / task.dt + 1e-3)) <= MAX_STEPS:
        raise ConfigError(
            f"The recording lasts {last - first:g} s, which is {steps:,} steps of task.dt. "
            f"It needs 1 to {MAX_STEPS:,}. Check its unit of time, or split it."
        )
    if (gap := np.diff(log.poses.times).max()) > LONGEST_GAP:
        warn(f"The odometry has a gap of {gap:.1f} s, which is bridged by a straight line.")
    starts = [] if settings.goal else [at for at in log.starts if last - at >= task.dt]
    for begin, end in pairwise([*(starts or [first]), last + 2e-3 * task.dt]):
        if (count := int((end - begin) / task.dt - 1e-3)) > 0:
            yield _episode(task, log, settings, begin + task.dt * np.arange(count + 1))


def _episode(task: NavigationRules, log: Log, settings: ScoreSettings, times: Array) -> Recording:
    usual = task.robot.model.centre if log.is_of_base else (0, 0)
    centre = complex(*(settings.centre or usual))
    odometry = [
        odometry_inputs(*own, centre)
        for own in zip(log.poses.at(times), _twists(log, times), strict=True)
    ]
    states = _stacked(odometry)
    for name, speed in (("acceleration", "velocity"), ("turn_acceleration", "turn_rate")):
        states[name] = np.diff(states[speed], axis=0, prepend=states[speed][:1]) / task.dt
    seen, points = scan_quantities(task, log, times, centre, settings.contact)
    states |= seen | _goal_quantities(task, log, settings, times, odometry, points)
    if (commands := _commands(task, log, times[:-1] + task.dt / 2)) is not None:
        states["command"] = np.vstack([0 * commands[:1], commands])
    for name, series in log.given.items():
        if name == "contact" or name.startswith("hit_"):  # at any moment of the step
            counts = np.append(0, np.cumsum(series.values > 0))[series.in_force(times) + 1]
            states[name] = np.diff(counts, prepend=counts[0]) > 0
        elif name not in odometry[0]:
            states[name] = series.at(times)[:, 0]
    states = {name: states[name] for name in task.quantities() if name in states}
    if "contact" in seen and "contact" not in log.given:
        warn(
            f"Contacts are estimated from the scan: any point within {settings.contact:g} m of the "
            "robot's outline. A touch between two beams, or below them, is missed."
        )
    return Recording(
        states,
        None if commands is None else _actions(task, commands),
        *_outcomes(task, states),
        partial(_metrics, task),
        partial(draw_recording, task, points),
    )


def _stacked(rows: list[dict[str, Any]]) -> dict[str, Array]:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _twists(log: Log, times: Array) -> Array:
    """As they were logged, or else from the poses."""
    poses, step = log.poses.at(times), times[1] - times[0]
    x, y, turn = np.gradient(poses, step, axis=0).T
    own = (x + 1j * y) * np.exp(-1j * poses[:, 2])
    derived = np.column_stack([own.real, own.imag, turn])
    if log.twists is None:
        warn("The recording has no velocities, so they are worked out from its poses.")
        return derived
    logged = log.twists.at(times)
    if (abs(logged - derived).mean(axis=0) > 0.05 + 0.5 * abs(derived).mean(axis=0)).any():
        warn(
            "The recording's velocities do not agree with its poses. Check their units and frames."
        )
    return logged


def _goal_quantities(
    task: NavigationRules,
    log: Log,
    settings: ScoreSettings,
    times: Array,
    odometry: list[dict[str, Any]],
    points: list[Array],
) -> dict[str, Array]:
    given = Series(times[:1], [settings.goal]) if settings.goal else log.goals
    if given is None:
        warn("The recording has no goal. To score the terms that need one, add 'score.goal=[x,y]'.")
        return {}
    route, rows, has_path = Route(describe(task)), [], False
    plans = log.paths.in_force(times) if log.paths else np.full(len(times), -1)
    for own, k, plan, obstacles in zip(
        odometry, given.in_force(times).clip(0), plans, points, strict=True
    ):
        goal = np.array(given.values[k])
        path = log.paths.values[plan] if log.paths and plan >= 0 else None
        leads_there = path is not None and np.hypot(*(path[-1] - goal[:2])) < 0.5
        rows.append(
            route.inputs(own, goal[np.isfinite(goal)], path if leads_there else None, obstacles)
        )
        has_path |= bool(leads_there)
    if not has_path and task.layout(Setup("fast", 1), 0).route is not None:
        warn("The scene has routes, but the recording has no plan. So its waypoint is the goal.")
    states = _stacked(rows)
    return states | {"start_distance": np.full(len(times), states["goal_distance"][0])}


def _commands(task: NavigationRules, log: Log, times: Array) -> Array | None:
    """The drive's own, in force at those times. Before the first, the robot is told to rest."""
    if log.commands is None:
        return None

    def held(series: Series) -> Array:
        values = np.array([np.zeros_like(series.values[0]), *series.values])
        return np.take(values, series.in_force(times) + 1, axis=0)

    drive, twists = task.robot.drivetrain, held(log.commands)
    if not isinstance(drive, Ackermann):
        return twists if task.robot.drive == "holonomic" else twists[:, ::2]
    if log.steering:
        return np.column_stack([twists[:, 0], held(log.steering)])
    speed = twists[:, 0]
    return drive.along(twists[:, 2] / np.where(speed == 0, np.inf, speed), speed)


def _actions(task: NavigationRules, commands: Array) -> Array:
    actions = task.actions().action_for(commands)
    if abs(actions).max() > 1.01:
        warn("Some commands lie beyond robot.limits, and count as those limits. Check the robot.")
    return actions


def _outcomes(
    task: NavigationRules, states: State
) -> tuple[dict[str, Array | None], dict[str, Array]]:
    needed = {"goal_distance", *["goal_heading_error"] * task.goal_heading}
    success = Waypoints.reached(task, states) if needed <= states.keys() else None
    contact = states["contact"] > 0 if "contact" in states else None
    if contact is None or task.on_collision == "end":
        return {"success": success, "collision": contact}, {}
    begins = contact & ~np.append(False, contact[:-1])
    return {"success": success, "collision": contact & False}, {"collision": begins}


def _metrics(task: NavigationRules, episode: Episode) -> Mapping[str, float]:
    """Those of a simulated episode that need no map."""
    states, metrics = episode.states, {}
    if episode.success:
        metrics["time_to_goal"] = episode.steps_to_success * task.dt
    if "clearance" in states:
        metrics["min_clearance"] = states["clearance"].min()
    return metrics | jerks(episode, task.dt) | {"metres_driven": length_of(states["position"])}
