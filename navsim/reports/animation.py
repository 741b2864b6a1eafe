"""Replays, cut down to what a page needs."""

import json
from base64 import b64encode
from collections.abc import Iterable
from typing import Any

import numpy as np

from navsim.reports.formatting import rounded, spread
from navsim.reward.returns import return_to_go
from navsim.runs.folder import RunFolder
from navsim.runs.replays import Replay, load_replays

FRAMES = 300  # in a replay
BUDGET = 3_000_000  # bytes of replays in a page


def commonest_first(run: RunFolder) -> list[Replay]:
    rates, file = run.result().eval.outcomes, run.path / "trajectories.npz"
    replays = load_replays(file) if file.is_file() else []
    return sorted(replays, key=lambda replay: -rates[replay.outcome])


def replay_data(label: str, replay: Replay, gamma: float) -> dict[str, Any]:
    steps = len(replay.actions)
    shown = spread(steps + 1, FRAMES + 1)
    # A step's action and rewards are drawn at the moment that it ends.
    ended = np.maximum(shown - 1, 0)
    to_go = np.append(return_to_go(replay.weighted.sum(axis=1), gamma), 0)
    rewards = dict(zip(replay.terms, replay.weighted.T, strict=True))
    # A bonus that comes once would flatten the steady terms, so it has a panel of its own.
    steady = {
        t: reward[ended] * (shown > 0)
        for t, reward in rewards.items()
        if np.count_nonzero(reward) > 1
    }
    once = {
        t: np.diff(np.append(0, reward.cumsum())[shown], prepend=0)
        for t, reward in rewards.items()
        if np.count_nonzero(reward) == 1
    }
    panels = [
        *(
            (f"{name} ({unit})" if unit else name, {name: replay.states[name][shown]})
            for name, unit in zip(replay.traces, replay.trace_units, strict=True)
        ),
        ("action", dict(zip(replay.action_names, replay.actions[ended].T, strict=True))),
        ("reward per step", steady),
        ("one-off rewards", once),
        (f"return to go (γ = {gamma:g}, to the episode's end)", {"return to go": to_go[shown]}),
    ]
    drawing = replay.drawing
    return {
        "label": f"{label}: {replay.outcome} after {steps} steps",
        "terms": list(replay.terms),
        "dt": replay.dt,
        "rewards": [rounded(reward) for reward in rewards.values()],  # by term, for every step
        "steps": shown.tolist(),
        "seconds": rounded(shown * replay.dt),
        "panels": [
            {"title": title, "lines": {name: rounded(line) for name, line in lines.items()}}
            for title, lines in panels
            if lines
        ],
        "film": replay.film
        and {
            "steps": replay.film.steps,
            "frames": [b64encode(f).decode() for f in replay.film.frames],
        },
        "drawing": drawing
        and {
            "bounds": drawing.bounds.tolist(),
            "scale": drawing.scale_bar,
            "backdrop": drawing.backdrop.round(3).tolist(),
            "actors": drawing.actors[0].round(3).tolist(),
            "poses": drawing.actors[shown][..., [0, 1, 4]].round(3).tolist(),
        },
    }


def within_budget(replays: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    kept, size = [], 0
    for replay in replays:
        kept.append(replay)
        if (size := size + len(json.dumps(replay, separators=(",", ":")))) > BUDGET:
            break
    return kept
