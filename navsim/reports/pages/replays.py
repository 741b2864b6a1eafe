"""Replays, packed for a page. Each keeps every step, so those that do not fit are left out."""

import json
import zlib
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from navsim.env.drawing import Drawing
from navsim.reports.formatting import rounded
from navsim.storage.replays import Replay

BUDGET = 8_000_000  # bytes of replays in a page
TICK = 0.002  # of a position or a heading, which is sent as whole ticks since the step before

Shape = tuple[float, ...]


@dataclass(frozen=True)
class Shown:
    """A replay, with what the page calls it."""

    replay: Replay
    gamma: float
    episode: str  # its name, which it shares with other policies' replays of the same episode
    policy: str = ""


def packed_replays(groups: Iterable[Iterable[Shown]]) -> dict[str, Any]:
    """Return whole groups of replays for a page, until the budget is spent."""
    shapes: dict[Shape, int] = {}  # the place of each. Episodes on one map share most of theirs
    entries = []
    spent = 0
    for group in groups:
        if spent > BUDGET:
            break
        for shown in group:
            known = len(shapes)
            entries.append(_entry(shown, shapes))
            spent += len(entries[-1]["packed"]) + len(packed(list(shapes)[known:]))
    return {"entries": entries, "shapes": packed(list(shapes)), "tick": TICK}


def packed(data: Any) -> str:
    """Return data as compressed JSON, in base 64."""
    text = json.dumps(data, separators=(",", ":"))
    return b64encode(zlib.compress(text.encode(), level=3)).decode()


def _entry(shown: Shown, shapes: dict[Shape, int]) -> dict[str, Any]:
    """Return one replay for the page. Its new backdrop shapes are added to `shapes`."""
    replay = shown.replay
    units = zip(replay.traces, replay.trace_units, strict=True)
    steps: dict[str, Any] = {
        "dt": replay.dt,
        "gamma": shown.gamma,
        "traces": [[name, unit, rounded(replay.states[name])] for name, unit in units],
        "actions": list(zip(replay.action_names, rounded(replay.actions.T), strict=True)),
        "terms": list(zip(replay.terms, rounded(replay.weighted.T), strict=True)),
    }
    if replay.film:
        frames = [b64encode(jpeg).decode() for jpeg in replay.film.frames]
        steps["film"] = {"steps": replay.film.steps, "frames": frames}
    if replay.drawing:
        steps["drawing"] = _drawing_data(replay.drawing, shapes)
    return {
        "policy": shown.policy,
        "episode": shown.episode,
        "outcome": replay.outcome,
        "length": len(replay.actions),
        "packed": packed(steps),
    }


def _drawing_data(drawing: Drawing, shapes: dict[Shape, int]) -> dict[str, Any]:
    """Return the scene, and how each actor's x, y and yaw change on each step."""
    rows = drawing.backdrop.round(3).tolist()
    backdrop = [shapes.setdefault(tuple(row), len(shapes)) for row in rows]
    ticks = np.round(drawing.actors[..., [0, 1, 4]] / TICK).astype(int)
    return {
        "bounds": drawing.bounds.tolist(),
        "unit": drawing.unit,
        "legend": list(drawing.legend.items()),
        "trails": drawing.trails,
        "marks": drawing.marks,
        "backdrop": backdrop,
        "actors": drawing.actors[0].round(3).tolist(),
        "moves": np.diff(ticks, axis=0, prepend=0).transpose(1, 2, 0).tolist(),
    }


def episode_name(seed: int) -> str:
    return f"episode {seed}"
