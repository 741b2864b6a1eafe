"""A run's saved episodes, step by step, with all that is needed to show them."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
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

EXAMPLES = "trajectories.npz"  # the first episodes of each outcome, in full
FAILURES = "failures.npz"  # the other episodes, with only what is plotted
SUCCESSES = "successes.npz"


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

    def starts_like(self, other: Self) -> bool:
        """Return whether both are the same episode of the same scene."""
        if self.seed != other.seed or list(self.traces) != list(other.traces):
            return False
        if self.drawing and other.drawing:
            return self.drawing.starts_like(other.drawing)
        return all(np.allclose(self.states[name][0], other.states[name][0]) for name in self.traces)


_PLAIN = [field.name for field in fields(Replay) if field.name not in ("states", "drawing", "film")]


def save_replays(path: Path, replays: Sequence[Replay]) -> None:
    arrays: dict[str, Any] = {"format": FORMAT, "episodes": len(replays)}
    for episode, replay in enumerate(replays):
        for name in _PLAIN:
            arrays[f"{episode}/{name}"] = getattr(replay, name)
        for name, values in replay.states.items():
            arrays[f"{episode}/state/{name}"] = values.astype(np.float32)
        if replay.drawing:
            for name, value in _drawing_arrays(replay.drawing).items():
                arrays[f"{episode}/drawing/{name}"] = value
        if replay.film:
            arrays[f"{episode}/film/steps"] = replay.film.steps
            for frame, jpeg in enumerate(replay.film.frames):
                arrays[f"{episode}/film/{frame}"] = np.frombuffer(jpeg, np.uint8)
    with replacing(path) as file:
        np.savez_compressed(file, **arrays)


def _drawing_arrays(drawing: Drawing) -> dict[str, Any]:
    key = {"legend": drawing.legend, "trails": drawing.trails, "marks": drawing.marks}
    return {
        "bounds": drawing.bounds,
        "backdrop": drawing.backdrop.astype(np.float32),
        "actors": drawing.actors.astype(np.float32),
        "unit": drawing.unit,
        "key": json.dumps(key),
    }


class ReplayFile:
    """A file of replays. Each is read only when it is asked for, since there may be hundreds."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._reading():
            self._archive = np.load(io.BytesIO(path.read_bytes()))
            check_format({"format": int(self._archive["format"])}, path)
            count = self._archive["episodes"]
            self.seeds = [int(self._archive[f"{index}/seed"]) for index in range(count)]
        self._keys: dict[str, list[str]] = {}  # by the index of their replay
        for key in self._archive.files:
            self._keys.setdefault(key.partition("/")[0], []).append(key)

    def read(self, index: int) -> Replay:
        with self._reading():
            arrays = {key.partition("/")[2]: self._archive[key] for key in self._keys[str(index)]}
            plain = {name: arrays[name] for name in _PLAIN}
            return Replay(
                **{name: a if a.ndim == 2 else a.tolist() for name, a in plain.items()},
                states=_under("state/", arrays),
                drawing=_read_drawing(_under("drawing/", arrays)),
                film=_read_film(_under("film/", arrays)),
            )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, KeyError, BadZipFile):
            raise ConfigError(
                f"{self._path} is missing or damaged. Restore it, or train again."
            ) from None


class SavedReplays(Mapping[int, Replay]):
    """All the replays in a run's folder, by their episode's seed."""

    def __init__(self, folder: Path) -> None:
        self._places: dict[int, tuple[ReplayFile, int]] = {}
        for name in (EXAMPLES, FAILURES, SUCCESSES):
            if (folder / name).is_file():
                file = ReplayFile(folder / name)
                self._places |= {seed: (file, index) for index, seed in enumerate(file.seeds)}

    def __getitem__(self, seed: int) -> Replay:
        file, index = self._places[seed]
        return file.read(index)

    def __contains__(self, seed: object) -> bool:
        return seed in self._places

    def __iter__(self) -> Iterator[int]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def load_replays(path: Path) -> list[Replay]:
    file = ReplayFile(path)
    return [file.read(index) for index in range(len(file.seeds))]


def _under(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Return the arrays whose names have this prefix, without it."""
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}


def _read_drawing(arrays: Mapping[str, Array]) -> Drawing | None:
    if not arrays:
        return None
    key = json.loads(arrays["key"].item()) if "key" in arrays else {}  # older runs have none
    return Drawing(
        bounds=arrays["bounds"],
        backdrop=arrays["backdrop"].astype(float),
        actors=arrays["actors"].astype(float),
        unit=arrays["unit"].item() if "unit" in arrays else "",
        **key,
    )


def _read_film(arrays: Mapping[str, Array]) -> Film | None:
    steps = arrays.get("steps", np.zeros(0)).tolist()
    if not steps:
        return None
    frames = tuple(arrays[str(frame)].tobytes() for frame in range(len(steps)))
    return Film(tuple(steps), frames)
