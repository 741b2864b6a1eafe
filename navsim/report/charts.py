"""Curves and replays, cut down to what a page needs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from navsim.env.task import Array
from navsim.records.folder import Row
from navsim.records.replays import Replay
from navsim.report.intervals import half_width
from navsim.reward.returns import return_to_go

POINTS = 100  # on a curve
FRAMES = 300  # in a replay
SECTIONS = {
    "outcome/": "Outcomes in training (share of episodes, with exploration noise)",
    "reward/": "Weighted terms (sum over an episode)",
    "reward_raw/": "Raw terms (before weighting, so a zeroed term still shows)",
    "weight/": "Scheduled weights",
    "episode/": "Episodes (each return is under its own reward)",
}

Band = dict[str, Array]  # env_steps, mean, low and high


def bands(runs: Sequence[Sequence[Row]]) -> dict[str, Band]:
    """Each logged key's mean over runs, with its 95% interval, where all of the runs have data."""
    result = {}
    for key in dict.fromkeys(key for rows in runs for row in rows for key in row if "/" in key):
        curves = [np.array([(r["env_steps"], r[key]) for r in rows if key in r]).T for rows in runs]
        curves = [curve for curve in curves if curve.size]
        first, last = max(c[0, 0] for c in curves), min(c[0, -1] for c in curves)
        steps = curves[0][0][(first <= curves[0][0]) & (curves[0][0] <= last)]
        if len(steps) == 0:
            continue
        steps = steps[_spread(len(steps), POINTS)]
        values = np.array([np.interp(steps, *curve) for curve in curves])
        mean, half = values.mean(axis=0), half_width(values) if len(values) > 1 else 0.0
        limits = (0, 1) if key.startswith("outcome/") else (-np.inf, np.inf)
        low, high = np.clip([mean - half, mean + half], *limits)
        result[key] = {"env_steps": steps, "mean": mean, "low": low, "high": high}
    return result


def curve_sections(variants: Mapping[str, Mapping[str, Band]]) -> list[dict[str, Any]]:
    sections = []
    for prefix, title in SECTIONS.items():
        charts = []
        for key in dict.fromkeys(
            k for own in variants.values() for k in own if k.startswith(prefix)
        ):
            lines = {name: own[key] for name, own in variants.items() if key in own}
            if prefix != "weight/" or any(np.ptp(band["mean"]) for band in lines.values()):
                series = [
                    {"name": name, **{part: _short(values) for part, values in band.items()}}
                    for name, band in lines.items()
                ]
                charts.append({"title": key, "series": series})
        if charts:
            sections.append({"title": title, "charts": charts})
    return sections


def replay_data(label: str, replay: Replay, gamma: float) -> dict[str, Any]:
    steps = len(replay.actions)
    shown = _spread(steps + 1, FRAMES + 1)
    # A step's action and pay are drawn at the moment that it ends.
    ended = np.maximum(shown - 1, 0)
    to_go = np.append(return_to_go(replay.weighted.sum(axis=1), gamma), 0)
    pays = dict(zip(replay.terms, replay.weighted.T, strict=True))
    # A bonus that comes once would flatten the steady terms, so it has a panel of its own.
    steady = {t: pay[ended] * (shown > 0) for t, pay in pays.items() if np.count_nonzero(pay) > 1}
    once = {
        t: np.diff(np.append(0, pay.cumsum())[shown], prepend=0)
        for t, pay in pays.items()
        if np.count_nonzero(pay) == 1
    }
    panels = [
        *(
            (f"{name} ({unit})" if unit else name, {name: replay.states[name][shown]})
            for name, unit in zip(replay.traces, replay.trace_units, strict=True)
        ),
        ("action", dict(zip(replay.action_names, replay.actions[ended].T, strict=True))),
        ("pay a step", steady),
        ("paid once", once),
        (f"return to go (γ = {gamma:g}, to the episode's end)", {"return to go": to_go[shown]}),
    ]
    drawing = replay.drawing
    return {
        "label": f"{label}: {replay.outcome} after {steps} steps",
        "terms": list(replay.terms),
        "steps": shown.tolist(),
        "seconds": _short(shown * replay.dt),
        "panels": [
            {"title": title, "lines": {name: _short(line) for name, line in lines.items()}}
            for title, lines in panels
            if lines
        ],
        "drawing": drawing
        and {
            "bounds": drawing.bounds.tolist(),
            "backdrop": drawing.backdrop.round(3).tolist(),
            "actors": drawing.actors[0].round(3).tolist(),
            "poses": drawing.actors[shown][..., [0, 1, 4]].round(3).tolist(),
        },
    }


def _spread(count: int, most: int) -> Array:
    """Up to `most` indices, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _short(values: Array) -> list[float]:
    return [float(f"{value:.5g}") for value in values.tolist()]
