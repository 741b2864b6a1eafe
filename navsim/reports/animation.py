"""Replays, cut down to what a page needs."""

import json
import math
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from navsim.env.types import Array
from navsim.reports.formatting import rounded, spread
from navsim.reward.returns import return_to_go
from navsim.runs.reward_map import HEADINGS, RewardMap
from navsim.storage.folder import RunFolder
from navsim.storage.replays import Replay, load_replays

FRAMES, FEWEST_FRAMES = 300, 12  # in a replay
BUDGET = 4_400_000  # bytes of replays and of the map, in a page


def commonest_first(run: RunFolder) -> list[Replay]:
    rates = run.result().eval.outcomes
    file = run.path / "trajectories.npz"
    replays = load_replays(file) if file.is_file() else []
    return sorted(replays, key=lambda replay: -rates[replay.outcome])


@dataclass(frozen=True)
class Shown:
    """A replay with its label. `more` is what else the page should know of it."""

    label: str
    replay: Replay
    gamma: float
    more: Mapping[str, Any] = field(default_factory=dict)


def replays_data(shown: Sequence[Shown], picture: RewardMap | None = None) -> dict[str, Any]:
    """Return the replays for a page, with as many frames as fit.

    If even the fewest do not, the last replays are left out.
    """
    data: dict[str, Any] = {"map": _map_data(picture) if picture else None}
    budget = max(BUDGET - _size(data), BUDGET / 2)
    sample = [_size(_replay_data(episode, FRAMES, {})) for episode in shown[:: len(shown) // 4 + 1]]
    fitting = 0.7 * FRAMES * budget / (len(shown) * np.mean(sample or [0]) + 1)
    frames = int(np.clip(fitting, FEWEST_FRAMES, FRAMES))
    while len((found := _within(budget, shown, frames))["replays"]) < len(shown):
        if frames <= FEWEST_FRAMES:
            break
        frames = max(frames // 2, FEWEST_FRAMES)
    return data | found


def _within(budget: float, shown: Sequence[Shown], frames: int) -> dict[str, Any]:
    shapes: dict[tuple[float, ...], int] = {}  # episodes on one map share most of theirs
    kept = []
    spent = 0
    for place, episode in enumerate(shown):
        known = len(shapes)
        kept.append(_replay_data(episode, FRAMES if place < 2 else frames, shapes))
        spent = spent + _size(kept[-1]) + _size(list(shapes)[known:])
        if spent > budget:
            break
    return {"replays": kept, "shapes": list(shapes)}


def _replay_data(
    episode: Shown, frames: int, shapes: dict[tuple[float, ...], int]
) -> dict[str, Any]:
    replay = episode.replay
    steps = len(episode.replay.actions)
    shown = spread(steps + 1, frames + 1)
    # A step's action and rewards are drawn at the moment that it ends.
    ended = np.maximum(shown - 1, 0)
    to_go = np.append(return_to_go(replay.weighted.sum(axis=1), episode.gamma), 0)
    units = zip(replay.traces, replay.trace_units, strict=True)
    sums = np.vstack([0 * replay.weighted[:1], replay.weighted.cumsum(axis=0)])
    data = {
        **episode.more,
        "label": f"{episode.label}: {replay.outcome} after {steps} steps",
        "outcome": replay.outcome,
        "seed": replay.seed,
        "dt": replay.dt,
        "gamma": episode.gamma,
        "steps": shown.tolist(),
        "terms": list(replay.terms),
        "rewards": rounded(replay.weighted[ended].T * (shown > 0)),
        "sums": rounded(sums[shown].T),
        "counts": np.count_nonzero(replay.weighted, axis=0).tolist(),
        "toGo": rounded(to_go[shown]),
        "traces": [[name, unit, rounded(replay.states[name][shown])] for name, unit in units],
        "actions": dict(zip(replay.action_names, rounded(replay.actions[ended].T), strict=True)),
    }
    film = replay.film
    if film:
        data["film"] = {"steps": film.steps, "frames": [b64encode(f).decode() for f in film.frames]}
    drawing = replay.drawing
    if drawing:
        rows = drawing.backdrop.round(3).tolist()
        still = (tuple(int(v) if v.is_integer() else v for v in row) for row in rows)  # shorter
        poses = drawing.actors[shown][..., [0, 1, 4]].round(2).transpose(1, 2, 0)
        data["drawing"] = {
            "bounds": drawing.bounds.tolist(),
            "scale": drawing.scale_bar,
            "backdrop": [shapes.setdefault(shape, len(shapes)) for shape in still],
            "actors": drawing.actors[0].round(3).tolist(),
            # Each actor's x, y and yaw in time. One that never changes has a single value.
            "poses": [[(v if np.ptp(v) else v[:1]).tolist() for v in actor] for actor in poses],
        }
    return data


def _map_data(picture: RewardMap) -> dict[str, Any]:
    """Most terms are the same at any heading and speed, so each layer is sent once."""
    layers: dict[bytes, int] = {}

    def indices(values: Array) -> Any:
        if values.ndim > 2:
            return list(map(indices, values))
        return layers.setdefault(values.tobytes(), len(layers))

    return {
        **{name: getattr(picture, name) for name in ("seed", "speeds", "terms", "outcomes")},
        "bounds": picture.bounds.tolist(),
        "cells": picture.values.shape[-1],
        "headings": [
            None if heading is None else round(math.degrees(heading)) for heading in HEADINGS
        ],
        "values": indices(picture.values.astype("<f4") + 0),
        "endings": indices(picture.endings),
        "layers": [b64encode(layer).decode() for layer in layers],
    }


def _size(data: Any) -> int:
    return len(json.dumps(data, separators=(",", ":")))
