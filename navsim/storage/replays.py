"""trajectories.npz: some episodes, step by step, with all that is needed to show them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np

from navsim.common.errors import ConfigError
from navsim.common.files import FORMAT, check_format, replacing
from navsim.env.drawing import Drawing
from navsim.env.task import Task
from navsim.env.types import Array, Episode, Film


@dataclass(frozen=True)
class Replay:
    outcome: str
    seed: int
    dt: float
    action_names: Sequence[str]
    actions: Array
    terms: Sequence[str]
    raw: Array
    weighted: Array
    traces: Sequence[str]  # the quantities worth plotting
    trace_units: Sequence[str]
    states: dict[str, Array]
    drawing: Drawing | None
    film: Film | None = None

    @classmethod
    def of(cls, task: Task, episode: Episode, in_full: bool = True) -> Self:
        """Return an episode's replay.

        Unless `in_full`, it has only the quantities that are plotted, and no film.
        """
        quantities = task.quantities()
        scalars = [name for name, quantity in quantities.items() if not quantity.shape]
        traces = task.traces or scalars[:3]
        return cls(
            outcome=episode.outcome,
            seed=episode.seed,
            dt=task.dt,
            action_names=task.actions().names,
            actions=episode.actions,
            terms=episode.terms,
            raw=episode.raw,
            weighted=episode.weighted,
            traces=traces,
            trace_units=[quantities[name].unit for name in traces],
            states=episode.states if in_full else {name: episode.states[name] for name in traces},
            drawing=task.draw(episode.setup, episode.seed, episode.states),
            film=task.film_episode(episode) if in_full else None,
        )


_PLAIN = [field.name for field in fields(Replay) if field.name not in ("states", "drawing", "film")]


def save_replays(path: Path, replays: Sequence[Replay]) -> None:
    arrays: dict[str, Any] = {"format": FORMAT, "episodes": len(replays)}
    for episode, replay in enumerate(replays):
        for name in _PLAIN:
            arrays[f"{episode}/{name}"] = getattr(replay, name)
        for name, values in replay.states.items():
            arrays[f"{episode}/state/{name}"] = values.astype(np.float32)
        if replay.drawing:
            for name, value in vars(replay.drawing).items():
                arrays[f"{episode}/drawing/{name}"] = value
        if replay.film:
            arrays[f"{episode}/film/steps"] = replay.film.steps
            for frame, jpeg in enumerate(replay.film.frames):
                arrays[f"{episode}/film/{frame}"] = np.frombuffer(jpeg, np.uint8)
    with replacing(path) as file:
        np.savez_compressed(file, **arrays)


def load_replays(path: Path) -> list[Replay]:
    try:
        with np.load(path) as archive:
            arrays = dict(archive)
        check_format({"format": int(arrays["format"])}, path)
    except (OSError, EOFError, KeyError, BadZipFile):
        raise ConfigError(f"{path} is missing or damaged. Restore it, or train again.") from None

    groups: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in arrays.items():
        grouped = re.fullmatch(r"(\d+/(?:state|drawing)/)(.*)", key)
        if grouped:
            groups[grouped[1]][grouped[2]] = value

    replays = []
    for episode in range(arrays["episodes"]):
        plain = {}
        for name in _PLAIN:
            array = arrays[f"{episode}/{name}"]
            plain[name] = array if array.ndim == 2 else array.tolist()
        states = groups[f"{episode}/state/"]
        drawing = _read_drawing(groups[f"{episode}/drawing/"])
        film = _read_film(arrays, episode)
        replays.append(Replay(**plain, states=states, drawing=drawing, film=film))
    return replays


def _read_drawing(arrays: dict[str, Any]) -> Drawing | None:
    if not arrays:
        return None
    parts = {name: array if array.ndim else array.item() for name, array in arrays.items()}
    return Drawing(**parts)


def _read_film(arrays: dict[str, Any], episode: int) -> Film | None:
    steps = arrays.get(f"{episode}/film/steps", np.zeros(0)).tolist()
    if not steps:
        return None
    frames = tuple(arrays[f"{episode}/film/{frame}"].tobytes() for frame in range(len(steps)))
    return Film(tuple(steps), frames)
