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
        traces = task.traces or [name for name, q in quantities.items() if not q.shape][:3]
        return cls(
            episode.outcome,
            episode.seed,
            task.dt,
            task.actions().names,
            episode.actions,
            episode.terms,
            episode.raw,
            episode.weighted,
            traces,
            [quantities[name].unit for name in traces],
            episode.states if in_full else {name: episode.states[name] for name in traces},
            task.draw(episode.setup, episode.seed, episode.states),
            task.film_episode(episode) if in_full else None,
        )


_PLAIN = [field.name for field in fields(Replay) if field.name not in ("states", "drawing", "film")]


def save_replays(path: Path, replays: Sequence[Replay]) -> None:
    arrays: dict[str, Any] = {"format": FORMAT, "episodes": len(replays)}
    for k, replay in enumerate(replays):
        arrays |= {f"{k}/{name}": getattr(replay, name) for name in _PLAIN}
        arrays |= {f"{k}/state/{n}": v.astype(np.float32) for n, v in replay.states.items()}
        if replay.drawing:
            arrays |= {f"{k}/drawing/{name}": v for name, v in vars(replay.drawing).items()}
        if replay.film:
            arrays[f"{k}/film/steps"] = replay.film.steps
            arrays |= {
                f"{k}/film/{n}": np.frombuffer(jpeg, np.uint8)
                for n, jpeg in enumerate(replay.film.frames)
            }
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
    for k in range(arrays["episodes"]):
        plain = {name: arrays[f"{k}/{name}"] for name in _PLAIN}
        plain = {name: v if v.ndim == 2 else v.tolist() for name, v in plain.items()}
        parts = {name: v if v.ndim else v.item() for name, v in groups[f"{k}/drawing/"].items()}
        drawing = Drawing(**parts) if parts else None
        steps = arrays.get(f"{k}/film/steps", np.zeros(0)).tolist()
        frames = tuple(arrays[f"{k}/film/{n}"].tobytes() for n in range(len(steps)))
        film = Film(tuple(steps), frames) if steps else None
        replays.append(Replay(**plain, states=groups[f"{k}/state/"], drawing=drawing, film=film))
    return replays
