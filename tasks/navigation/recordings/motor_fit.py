"""The motors of a recorded robot, and the overrides that train for them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from navsim import Array, Fit

from ..rules import LONGEST_DELAY, NavigationRules
from .log import Log, Series
from .motion import commands_at, twists_at
from .response import DEAD_BANDS, DELAYS, LAGS, TICK, Interval, Response, Trace, fit_response

LONGEST = 180.0  # seconds of driving that are fitted
LEAST_EXPLAINED = 0.8  # of a motion, below which a fit says nothing
ROLLING = 0.1  # of the top speed, below which a car's turning does not show its steering
LEAST_TIME_OUT = 0.25  # seconds after which a base may drop its last command
RATE_LIMITS = {
    "speed": "acceleration",
    "lateral_speed": "acceleration",
    "turn_rate": "turn_acceleration",
    "steering": "steering_rate",
}


class Setting(NamedTuple):
    """How one setting is reported.

    Attributes:
        words: Its name in a sentence.
        form: The format of its value.
        slack: By how much its plausible values may exceed training's range, if a drive shows it.
        beyond: The value from which it may lie outside the search.
        margin: The fraction by which training varies it either way.
        needs: What a drive needs in order to show it.
    """

    words: str
    form: str
    slack: float
    beyond: float
    margin: float
    needs: str

    def is_identified(self, plausible: Interval) -> bool:
        low, high = plausible
        is_narrow = high <= low * (1 + 2 * self.margin) + self.slack + 1e-9
        return is_narrow and high < self.beyond


SETTINGS = {
    "action_delay": Setting(
        "delay", "{:.2f} s", slack=0.2, beyond=DELAYS[-1], margin=0, needs="sudden changes"
    ),
    "motor_lag": Setting(
        "lag", "{:.2f} s", slack=0.1, beyond=LAGS[-1], margin=0.2, needs="sudden changes"
    ),
    "dead_band": Setting(
        "dead band", "{:.0%}", slack=0.06, beyond=DEAD_BANDS[-1], margin=0.2, needs="slow creeping"
    ),
    "motor_gain": Setting(
        "gain", "{:.2f}", slack=0.05, beyond=math.inf, margin=0.05, needs="steady stretches"
    ),
}


def fit_motors(task: NavigationRules, logs: Sequence[Log]) -> Fit | None:
    """Fit each part of the command by itself. Return None if no log has commands."""
    commanded = [log for log in logs if log.commands]
    if not commanded:
        return None
    with threadpool_limits(1):  # on a busy machine, threads make its many small products crawl
        responses = _responses(task, commanded)
    identified = {part: _identified(response) for part, response in responses.items()}
    by_setting = {
        name: [values[name] for values in identified.values() if name in values]
        for name in SETTINGS
    }
    values = {name: round(fmean(found), 3) if found else None for name, found in by_setting.items()}
    if not any(by_setting.values()):
        note = "The motors are not fitted, since the robot's motion does not show how they respond."
        return Fit(values, overrides=[], notes=[note])
    overrides = [_override(task, name, found) for name, found in by_setting.items() if found]
    overrides += _lower_rate_limits(task, responses)
    notes = [_described(task, part, responses[part], identified[part]) for part in responses]
    notes += [
        f"The drive does not show the {setting.words}. Record one with {setting.needs}."
        for name, setting in SETTINGS.items()
        if not by_setting[name]
    ]
    return Fit(values, overrides, notes)


def _responses(task: NavigationRules, logs: Sequence[Log]) -> dict[str, Response]:
    """Return the response of each part of the command that was ever used."""
    drivetrain = task.robot.drivetrain
    drives = list(_drives(task, logs))
    responses = {}
    for part, name in enumerate(drivetrain.actions.names):
        traces = [Trace(commands[:, part], motion[:, part]) for commands, motion in drives]
        if any(trace.commands.any() for trace in traces):
            rate_limit = drivetrain.rate_limits[part] / drivetrain.actions.limits[part]
            responses[name] = fit_response(traces, rate_limit)
    return responses


def _drives(task: NavigationRules, logs: Sequence[Log]) -> Iterator[tuple[Array, Array]]:
    """Yield each log's commands and motion by tick, as fractions of their limits, up to LONGEST."""
    limits = task.actions().limits
    seconds_left = LONGEST
    for log in logs:
        assert log.commands
        is_move = np.any(log.commands.values, axis=1)
        first_move = log.commands.times[is_move.argmax()]
        start = max(log.poses.times[0], first_move - 2 * DELAYS[-1])
        seconds = min(log.poses.times[-1] - start, seconds_left)
        if is_move.any() and seconds > 2 * DELAYS[-1]:
            seconds_left -= seconds
            ticks = np.arange(start, start + seconds, TICK)
            commands, motion = _by_tick(task, log, ticks)
            yield commands / limits, motion / limits


def _by_tick(task: NavigationRules, log: Log, ticks: Array) -> tuple[Array, Array]:
    """Return the commands, and the motion in their terms. That is NaN where it tells nothing."""
    assert log.commands
    drivetrain = task.robot.drivetrain
    commands = commands_at(task, log, ticks - TICK / 2)
    motion = drivetrain.commands_for(twists_at(log, ticks, span=2 * TICK))
    # Once commands pause, some bases stop and some drive on. Only the motion shows which.
    is_paused = _is_paused(log.commands, ticks) & commands.any(axis=1)
    commands[is_paused] = motion[is_paused]

    readings = log.twists or log.poses
    has_reading = abs(readings.times[readings.nearest(ticks)] - ticks) <= TICK / 2 + 1e-6
    is_informative = (has_reading & ~is_paused)[:, None] & np.isfinite(motion)
    if drivetrain.is_steered:
        is_informative[:, 1] &= abs(motion[:, 0]) >= ROLLING * drivetrain.limits.speed
    return np.nan_to_num(commands, posinf=0, neginf=0), np.where(is_informative, motion, np.nan)


def _is_paused(commands: Series, ticks: Array) -> Array:
    """Flag the ticks whose last command is much older than is usual in this log."""
    usual_gap = np.median(np.diff(commands.times)) if len(commands.times) > 1 else math.inf
    ages = ticks - commands.times[commands.in_force(ticks)]
    flags: Array = ages > max(LEAST_TIME_OUT, 3 * usual_gap)
    return flags


def _identified(response: Response) -> dict[str, float]:
    """Return the settings that a response pins down."""
    if response.explained < LEAST_EXPLAINED:
        return {}
    intervals = {
        "action_delay": response.delay,
        "motor_lag": response.lag,
        "dead_band": response.dead_band,
        "motor_gain": response.gain,
    }
    return {
        name: _value_in(interval)
        for name, interval in intervals.items()
        if SETTINGS[name].is_identified(interval)
    }


def _value_in(interval: Interval) -> float:
    """Return the middle of the plausible values, or 0 if nothing speaks against that."""
    low, high = interval
    return (low + high) / 2 if low else 0.0


def _described(
    task: NavigationRules, part: str, response: Response, identified: Mapping[str, float]
) -> str:
    """Say what was found for one part of the command, and how well that fits."""
    if response.explained < LEAST_EXPLAINED:
        return f"Its commands explain only {response.explained:.0%} of {part}, which is left out."
    actions = task.actions()
    index = actions.names.index(part)
    error = f"{response.error * actions.limits[index]:.2g} {actions.units[index]}"
    found = ", ".join(
        f"{SETTINGS[name].words} {SETTINGS[name].form.format(value)}"
        for name, value in identified.items()
    )
    explained = math.floor(100 * response.explained)
    return (
        f"The motors, in {part}: {found or 'nothing certain'}. "
        f"That explains {explained}% of the motion, with an RMS error of {error}."
    )


def _override(task: NavigationRules, name: str, found: Sequence[float]) -> str:
    """Return an override whose range holds what was found, with a margin."""
    if name == "action_delay":
        steps = [round(seconds / task.dt) for seconds in found]
        fewest = max(min(steps) - 1, 0)
        most = min(max(steps) + 1, LONGEST_DELAY)
        return f"task.{name}=[{fewest},{most}]"
    margin = SETTINGS[name].margin
    low = round(min(found) * (1 - margin), 2)
    high = round(max(found) * (1 + margin), 2)
    return f"task.{name}=[{low:g},{high:g}]" if high else f"task.{name}=0"


def _lower_rate_limits(task: NavigationRules, responses: Mapping[str, Response]) -> list[str]:
    """Return an override for each rate limit that the robot clearly falls short of."""
    limits = task.robot.drivetrain.limits
    fractions = {
        RATE_LIMITS[part]: fmean(response.ramp)
        for part, response in responses.items()
        if response.explained >= LEAST_EXPLAINED and response.ramp[1] < 1
    }
    return [
        f"robot.limits.{key}={fraction * getattr(limits, key):.2g}"
        for key, fraction in fractions.items()
    ]
