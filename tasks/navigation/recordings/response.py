"""How one part of a robot's motion follows its command, by least squares over a grid.

The model is that of the simulators: a delay, a rate limit, a dead band, a gain and a first-order
lag. Searching a whole grid also shows which values a drive cannot tell apart.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from navsim import Array

TICK = 0.02  # seconds
DELAYS = TICK * np.arange(51)
LAGS = np.append(0, np.geomspace(0.02, 3, 44))
DEAD_BANDS = np.linspace(0, 0.5, 26)  # of the limit
RAMPS = np.array([np.inf, 1, 0.7, 0.5, 0.3])  # fractions of the rate limit; inf is none
LEAST_GAIN = 0.1
MOST_GAIN = 3.0
DEVIATIONS = 3  # a model is plausible if it lies within so many standard errors of the best
LEAST_NOISE = 0.003  # of the limit, so that a log with no noise does not seem to show everything
BLOCK = 50  # ticks, within which errors may be correlated

Interval = tuple[float, float]


class Trace(NamedTuple):
    """One part of the command and of the motion, on each tick, as a fraction of its limit."""

    commands: Array
    motion: Array  # NaN where it was not measured


class Response(NamedTuple):
    """The values that are plausible, and how well the best of them fit."""

    delay: Interval
    lag: Interval
    dead_band: Interval
    gain: Interval
    ramp: Interval
    explained: float  # the fraction of the squared motion
    error: float  # RMS, as a fraction of the limit


def fit_response(traces: Sequence[Trace], rate_limit: float) -> Response:
    """Fit the model to some drives. `rate_limit` is in limits a second."""
    inputs = [_motor_inputs(trace, rate_limit) for trace in traces]
    shape = (len(LAGS), len(RAMPS), len(DEAD_BANDS), len(DELAYS))
    products = np.zeros(shape)  # of each model's response with the motion
    powers = np.full(shape, 1e-12)  # of that response with itself
    for trace, motor_inputs in zip(traces, inputs, strict=True):
        motion = _for_each_delay(_scored(trace))
        is_measured = np.isfinite(motion).astype(float)
        motion = np.nan_to_num(motion)
        for index, lag in enumerate(LAGS):
            responses = _lagged(motor_inputs, lag, _start(trace))
            products[index] += responses @ motion
            powers[index] += responses**2 @ is_measured

    measured = np.concatenate([_scored(trace) for trace in traces])
    total = max(float(np.nansum(measured**2)), 1e-12)
    # For a response r and the motion y, the best gain g is sum(r y) / sum(r r), and the error is
    # sum((y - g r)^2).
    gains = np.clip(products / powers, LEAST_GAIN, MOST_GAIN)
    squared_errors = total - 2 * gains * products + gains**2 * powers
    best = np.unravel_index(squared_errors.argmin(), shape)
    lag_index, ramp_index, band_index, delay_ticks = best
    lag = LAGS[lag_index]
    predicted = [
        np.roll(_lagged(motor_inputs[ramp_index, band_index], lag, _start(trace)), delay_ticks)
        for trace, motor_inputs in zip(traces, inputs, strict=True)
    ]
    errors = measured - gains[best] * np.concatenate(predicted)

    slack = DEVIATIONS**2 * _long_run_variance(errors)
    is_plausible = squared_errors <= squared_errors[best] + slack
    lags, ramps, dead_bands, delays = is_plausible.nonzero()
    gain_margin = math.sqrt(slack / powers[best])
    least_gain, most_gain = _span(gains[is_plausible])
    return Response(
        delay=_span(DELAYS[delays]),
        lag=_span(LAGS[lags]),
        dead_band=_span(DEAD_BANDS[dead_bands]),
        gain=(least_gain - gain_margin, most_gain + gain_margin),
        ramp=_span(RAMPS[ramps]),
        explained=max(1 - float(squared_errors[best]) / total, 0),
        error=math.sqrt(np.nansum(errors**2) / max(np.isfinite(errors).sum(), 1)),
    )


def _start(trace: Trace) -> float:
    """Return the first motion that was measured. A log may begin while the robot moves."""
    measured = trace.motion[np.isfinite(trace.motion)]
    return float(measured[0]) if len(measured) else 0.0


def _scored(trace: Trace) -> Array:
    """Return the motion, without its beginning, which may answer commands from before the log."""
    is_early = np.arange(len(trace.motion)) < len(DELAYS)
    return np.where(is_early, np.nan, trace.motion)


def _for_each_delay(motion: Array) -> Array:
    """Return a column for each delay, with the motion moved earlier by that."""
    return np.column_stack([np.roll(motion, -ticks) for ticks in range(len(DELAYS))])


def _motor_inputs(trace: Trace, rate_limit: float) -> Array:
    """Return the commands after each ramp and each dead band, as (ramps, dead bands, ticks)."""
    top_changes = RAMPS * rate_limit * TICK
    set_points = np.empty((len(RAMPS), 1, len(trace.commands)))
    set_point = np.full(len(RAMPS), _start(trace))
    for tick, command in enumerate(trace.commands):
        set_point += np.minimum(np.maximum(command - set_point, -top_changes), top_changes)
        set_points[:, 0, tick] = set_point
    inputs: Array = set_points * (abs(set_points) >= DEAD_BANDS[:, None])
    return inputs


def _lagged(inputs: Array, lag: float, start: float) -> Array:
    """Return the first-order response to inputs whose last axis is time."""
    decay = math.exp(-TICK / lag) if lag else 0.0
    response: Array = start + lfilter([1 - decay], [1, -decay], inputs - start)
    return response


def _long_run_variance(errors: Array) -> float:
    """Return the errors' variance, raised by as much as their correlation in time calls for."""
    count = max(np.isfinite(errors).sum(), 1)
    errors = np.nan_to_num(errors)
    block_sums = np.add.reduceat(errors, np.arange(0, len(errors), BLOCK))
    return float(max(errors @ errors / count, block_sums @ block_sums / count, LEAST_NOISE**2))


def _span(values: Array) -> Interval:
    return float(values.min()), float(values.max())
