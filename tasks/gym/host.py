"""What runs in a process that holds environments. It imports no torch.

A reading is a row: the flat observation, the reward, terminated, truncated, then keys of `info`.
A key that a step lacks is NaN.
"""

import importlib
import io
import math
import sys
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import psutil
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec, load_env_creator
from PIL import Image

from navsim import Array, ConfigError, Film, SimulationError, warn
from navsim.hosting import ActionRange, fingerprint, member_of, narrowed, on_leaving, user_modules

from ..silence import silenced
from .info import numbers_in
from .profile import Env, Profile, Shape

GIVEN_NAN = float(np.finfo(np.float32).min)  # in a row, since NaN there is for a missing key
MIN_FRAMES = 3
MAX_FRAMES = 40
FILM_SECONDS = 1.5  # spent on rendering, so a slow renderer gets fewer frames
FILM_WIDTH = 360  # pixels


Row = list[float]


@dataclass(frozen=True)
class EnvFactory:
    """How to make the environment."""

    id: str
    kwargs: Mapping[str, Any]
    max_steps: int | None
    folder: Path  # where a module of the user's own is looked for
    action_range: ActionRange | None = None
    spec: EnvSpec | None = None  # if the caller's own process registered it

    def make(self, for_pictures: bool) -> Env:
        """Make an instance. With `for_pictures`, it renders to arrays if it can."""
        spec = self.spec or self._find()
        options = {"max_episode_steps": self.max_steps, **self.kwargs}
        make = partial(gymnasium.make, spec, disable_env_checker=True, **options)
        if not for_pictures or "render_mode" in self.kwargs:
            return make()
        creator: Any = spec.entry_point
        if isinstance(creator, str):
            creator = load_env_creator(creator)
        metadata = getattr(creator, "metadata", None)
        if isinstance(metadata, dict):
            return make(render_mode="rgb_array") if _can_render(metadata) else make()
        env = make()
        # Of a function or a wrapper, only an instance tells.
        if _can_render(env.metadata) and env.render_mode != "rgb_array":
            env.close()
            try:
                return make(render_mode="rgb_array")
            except TypeError:  # it does not take that argument
                return make()
        return env

    def definition(self) -> tuple[str, set[str]]:
        """Return a fingerprint of how the caller registered it, and the modules that it names."""
        spec = self.spec
        if not spec:
            return "", set()
        wrappers = [(wrapper.entry_point, wrapper.kwargs) for wrapper in spec.additional_wrappers]
        return fingerprint([spec.entry_point, spec.kwargs, wrappers], "__main__")

    def _find(self) -> EnvSpec:
        """Import the module that the id names, if it names one, and look the environment up."""
        module, _, name = self.id.rpartition(":")
        if module.endswith(".py") or "/" in module:
            raise ConfigError(
                f"task.id names a module, not a file. Write {Path(module).stem}:{name}, "
                "and start from the folder that holds it."
            )
        try:
            if module:
                importlib.import_module(module)
            return gymnasium.spec(name)
        except ModuleNotFoundError as error:
            raise ConfigError(
                f"{error}. Install it, or start from the folder that holds it."
            ) from None
        except gymnasium.error.Error as error:
            versions = [
                env_id for env_id in gymnasium.registry if env_id.rpartition("-v")[0] == name
            ]
            if versions:
                latest = max(versions, key=lambda env_id: gymnasium.spec(env_id).version or 0)
                full = self.id + latest.removeprefix(name)
                raise ConfigError(f"It needs a version. Write task.id={full}.") from None
            fix = "" if module else " If a package registers it, write task.id=PACKAGE:NAME."
            raise ConfigError(f"{error}{fix}") from None


@dataclass
class _Instance:
    env: Env
    build_seconds: float
    memory_before: int  # the process's
    seed: int = 0
    steps: int = 0
    last: Row = field(default_factory=list)  # the row that ended its episode

    def __post_init__(self) -> None:
        # Each wrapper would pass these lookups on.
        self.observation_space = self.env.observation_space
        self.action_space = self.env.action_space


_instances: list[_Instance] = []
_earlier_modules: set[str] = set()  # those loaded before the environment, such as plugins
_columns: dict[str, tuple[slice, Shape]] = {}  # of each key of `info`


def add(factory: EnvFactory, for_pictures: bool) -> None:
    """Build one more instance in this process."""
    if not _instances:
        sys.path.append(str(factory.folder))
        sys.dont_write_bytecode = True  # it can outlive an edit made in the same second
        on_leaving.append(close)
        _earlier_modules.update(sys.modules)
    try:
        with silenced():
            began = time.perf_counter()
            memory = _memory()
            env = factory.make(for_pictures)
            _instances.append(_Instance(env, time.perf_counter() - began, memory))
    except ConfigError:
        raise
    except Exception as error:
        raise ConfigError(f"It cannot be made: {_describe_error(error)}") from None


def profile(factory: EnvFactory) -> Profile:
    """Play the first instance at random, and return what it offers and what it costs."""
    first = _instances[0]
    env = first.env
    with _error_context("under random actions"):
        played = Profile.of(env, narrowed(env.action_space, factory.action_range))
    imported = sys.modules.keys() - _earlier_modules
    _, registered = factory.definition()
    build_bytes = _memory() - first.memory_before
    return replace(
        played,
        modules=user_modules([*imported, *registered]),
        build_seconds=first.build_seconds,
        build_bytes=build_bytes,
    )


def lay_out(keys: Mapping[str, Shape]) -> None:
    """Give each of these keys of `info` its columns in the rows to come."""
    _columns.clear()
    first = 0
    for key, shape in keys.items():
        end = first + math.prod(shape)
        _columns[key] = (slice(first, end), shape)
        first = end


def reset(slots: list[int], seeds: Array) -> Array:
    """Reset these instances with these seeds, and return a row for each."""
    rows = []
    for slot, seed in zip(slots, seeds.tolist(), strict=True):
        instance = _instances[slot]
        instance.seed = seed
        instance.steps = 0
        instance.last = []
        with _error_context(f"in reset(seed={seed})"):
            observation, info = instance.env.reset(seed=seed)
            rows.append(
                _row(instance, observation, reward=0, terminated=False, truncated=False, info=info)
            )
    table = np.array(rows, float)
    table[np.isinf(table) | (table == GIVEN_NAN)] = np.nan  # as in "no distance yet"
    return table.astype(np.float32)


def step(slots: list[int], commands: Array) -> Array:
    """Step these instances. One whose episode has ended stays as it is, as Gymnasium asks."""
    rows = []
    for slot, command in zip(slots, commands, strict=True):
        instance = _instances[slot]
        row = instance.last
        if not len(row):
            instance.steps += 1
            try:
                result = instance.env.step(member_of(instance.action_space, command))
                row = _row(instance, *result)
            except Exception:  # not `with`, which would double the cost of a light environment
                with _error_context(
                    f"on step {instance.steps} of the episode with seed {instance.seed}"
                ):
                    raise
            _, _, terminated, truncated, _ = result
            if terminated or truncated:
                instance.last = row
        rows.append(row)
    return np.array(rows, np.float32)


def picture(slot: int) -> Array | None:
    """Return an instance's RGB frame, or None if it does not render to arrays."""
    env = _instances[slot].env
    if env.render_mode != "rgb_array":
        return None
    with _error_context("in render()"), silenced():
        frame: Any = env.render()
        return np.array(frame, np.uint8)[..., :3]


def film(slot: int, seed: int, commands: Array, seen: Array) -> Film | None:
    """Replay an episode and photograph it. Return None unless its observations are as `seen`."""
    if _instances[slot].env.render_mode != "rgb_array":
        return None
    rows = list(reset([slot], np.array([seed])))
    frames = [_jpeg(slot)]
    # The first frame may load a renderer, so a second one is timed.
    began = time.perf_counter()
    _jpeg(slot)
    count = int(np.clip(FILM_SECONDS / (time.perf_counter() - began), MIN_FRAMES, MAX_FRAMES))
    steps = np.unique(np.linspace(0, len(commands), count).round().astype(int))
    for steps_taken, command in enumerate(commands, 1):
        rows.extend(step([slot], command[None]))
        if steps_taken in steps:
            frames.append(_jpeg(slot))
    is_same = np.allclose(np.array(rows)[:, : seen.shape[1]], seen, rtol=1e-2, atol=1e-2)
    return Film(tuple(steps.tolist()), tuple(frames)) if is_same else None


def close() -> None:
    while _instances:
        _instances.pop().env.close()


def _row(
    instance: _Instance, observation: Any, reward: Any, terminated: Any, truncated: Any, info: Any
) -> Row:
    """Return a reading.

    It is built in plain Python, since for a light environment NumPy's calls cost more than its
    step.
    """
    row: Row = np.asarray(spaces.flatten(instance.observation_space, observation)).tolist()
    reward = float(reward if isinstance(reward, int | float) else np.asarray(reward).item())
    if not math.isfinite(sum(row) + reward):
        what = "observation" if math.isfinite(reward) else "reward"
        raise SimulationError(f"returned NaN or infinity in its {what}")
    row += (reward, bool(terminated), bool(truncated and not terminated))
    if not _columns:
        return row
    extras = [math.nan] * max(columns.stop for columns, _ in _columns.values())
    for key, value in numbers_in(info).items():
        if key not in _columns:
            continue
        columns, shape = _columns[key]
        if value.size == math.prod(shape):
            extras[columns] = [
                GIVEN_NAN if math.isnan(number) else number for number in value.ravel().tolist()
            ]
        else:
            warn(f"info[{key!r}] changes its size. Where it differs, it is absent.")
    return row + extras


def _memory() -> int:
    return int(psutil.Process().memory_info().rss)


def _can_render(metadata: Mapping[str, Any]) -> bool:
    return "rgb_array" in metadata.get("render_modes", ())


def _jpeg(slot: int) -> bytes:
    image = Image.fromarray(np.asarray(picture(slot)))
    buffer = io.BytesIO()
    image.thumbnail((FILM_WIDTH, FILM_WIDTH))
    image.save(buffer, "JPEG", quality=70)
    return buffer.getvalue()


@contextmanager
def _error_context(when: str) -> Iterator[None]:
    """Turn an error inside into a SimulationError that says `when` it happened."""
    try:
        yield
    except ConfigError:
        raise
    except SimulationError as error:
        raise SimulationError(f"{error}, {when}.") from None
    except Exception as error:
        raise SimulationError(f"raised an error {when}: {_describe_error(error)}") from None


def _describe_error(error: Exception) -> str:
    """Return an error in one line, with the file and the line that raised it."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = " ".join(str(error).split())
    return f"{type(error).__name__}: {message} ({Path(frame.filename).name}, line {frame.lineno})"
