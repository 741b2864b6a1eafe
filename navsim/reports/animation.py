"""Replays, cut down to what a page needs."""

import json
import math
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from navsim.env.drawing import Drawing
from navsim.env.types import Array
from navsim.reports.formatting import rounded, spread
from navsim.reward.returns import return_to_go
from navsim.runs.reward_map import HEADINGS, RewardMap
from navsim.storage.folder import RunFolder
from navsim.storage.replays import Replay, load_replays

FRAMES = 300  # in a replay, at most
FEWEST_FRAMES = 12
BUDGET = 4_400_000  # bytes of replays and of the map, in a page

ShapeIndices = dict[tuple[float, ...], int]  # each distinct shape's place in the page's list


def commonest_first(run: RunFolder) -> list[Replay]:
    """Return the run's saved replays, with those of the commonest outcome first."""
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


def replays_data(shown: Sequence[Shown], reward_map: RewardMap | None = None) -> dict[str, Any]:
    """Return the replays for a page, with as many frames as fit.

    If even the fewest do not, the last replays are left out.
    """
    data: dict[str, Any] = {"map": _map_data(reward_map) if reward_map else None}
    budget = max(BUDGET - _size(data), BUDGET / 2)
    frames = _estimate_frames(budget, shown)
    fitted = _within(budget, shown, frames)
    while len(fitted["replays"]) < len(shown) and frames > FEWEST_FRAMES:
        frames = max(frames // 2, FEWEST_FRAMES)
        fitted = _within(budget, shown, frames)
    return data | fitted


def _estimate_frames(budget: float, shown: Sequence[Shown]) -> int:
    """Estimate how many frames each replay can have, from the full size of a few."""
    sample = shown[:: len(shown) // 4 + 1]
    sizes = [_size(_replay_data(episode, FRAMES, {})) for episode in sample]
    mean_size = np.mean(sizes) if sizes else 0
    frames = 0.7 * FRAMES * budget / (len(shown) * mean_size + 1)
    return int(np.clip(frames, FEWEST_FRAMES, FRAMES))


def _within(budget: float, shown: Sequence[Shown], frames: int) -> dict[str, Any]:
    """Return replays until the budget is spent. The first two keep all of their frames."""
    shapes: ShapeIndices = {}  # episodes on one map share most of theirs
    kept = []
    spent = 0
    for place, episode in enumerate(shown):
        known = len(shapes)
        kept.append(_replay_data(episode, FRAMES if place < 2 else frames, shapes))
        spent = spent + _size(kept[-1]) + _size(list(shapes)[known:])
        if spent > budget:
            break
    return {"replays": kept, "shapes": list(shapes)}


def _replay_data(episode: Shown, frames: int, shapes: ShapeIndices) -> dict[str, Any]:
    """Return one replay for the page. Its new backdrop shapes are added to `shapes`."""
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
    if replay.drawing:
        data["drawing"] = _drawing_data(replay.drawing, shown, shapes)
    return data


def _drawing_data(drawing: Drawing, steps: Array, shapes: ShapeIndices) -> dict[str, Any]:
    """Return the scene, and each actor's x, y and yaw at these steps."""
    backdrop = []
    for row in drawing.backdrop.round(3).tolist():
        shape = tuple(int(value) if value.is_integer() else value for value in row)  # shorter JSON
        backdrop.append(shapes.setdefault(shape, len(shapes)))
    poses = drawing.actors[steps][..., [0, 1, 4]].round(2).transpose(1, 2, 0)
    return {
        "bounds": drawing.bounds.tolist(),
        "scale": drawing.scale_bar,
        "backdrop": backdrop,
        "actors": drawing.actors[0].round(3).tolist(),
        "poses": [[_shortened(series) for series in actor] for actor in poses],
    }


def _shortened(series: Array) -> Any:
    """Return the series as a list, with a single value if it never changes."""
    return series.tolist() if np.ptp(series) else series[:1].tolist()


def _map_data(reward_map: RewardMap) -> dict[str, Any]:
    """Return the reward map for the page.

    Most terms are the same at any heading and speed, so each distinct layer is sent once.
    """
    layers: dict[bytes, int] = {}

    def indices(values: Array) -> Any:
        if values.ndim > 2:
            return list(map(indices, values))
        return layers.setdefault(values.tobytes(), len(layers))

    return {
        "seed": reward_map.seed,
        "speeds": reward_map.speeds,
        "terms": reward_map.terms,
        "outcomes": reward_map.outcomes,
        "bounds": reward_map.bounds.tolist(),
        "cells": reward_map.values.shape[-1],
        "headings": [
            None if heading is None else round(math.degrees(heading)) for heading in HEADINGS
        ],
        "values": indices(reward_map.values.astype("<f4") + 0),
        "endings": indices(reward_map.endings),
        "layers": [b64encode(layer).decode() for layer in layers],
    }


def _size(data: Any) -> int:
    return len(json.dumps(data, separators=(",", ":")))
