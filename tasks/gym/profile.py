"""What an environment offers, learnt from one instance by playing it at random."""

import inspect
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium import spaces

from navsim import Actions, Array
from navsim.hosting import Space, actions_of, observed_parts

from .info import keys_in_source, numbers_in

STEPS = 200  # of random play
MOST_STEPS = 2000  # it goes on for up to so many, until an episode has ended
REPEATED = 10  # steps that are played twice from one seed

Env = gymnasium.Env[Any, Any]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Profile:
    actions: Actions
    size: int  # of the flat observation
    parts: dict[str, Shape]  # of a Dict observation
    seen: dict[str, Shape]  # the numeric keys of `info`
    unseen: list[str]  # further keys that its source sets
    step_limit: int | None
    ends: bool  # an episode ended
    dt: float
    follows_seed: bool
    step_seconds: float
    packages: dict[str, str]  # the version of each that provides it
    source: Path | None  # its file, if no package provides it
    modules: dict[str, Path] = field(default_factory=dict)  # all of the user's own behind it
    build_seconds: float = 0  # of the first instance, with its imports
    build_bytes: float = 0

    @classmethod
    def of(cls, env: Env, usable: Space) -> Self:
        """Profile an environment by playing random actions from `usable`, as a policy may."""
        actions = actions_of(usable)
        parts = observed_parts(env.observation_space)
        began = time.process_time()
        infos, ends = _play(env, usable)
        seconds = (time.process_time() - began) / len(infos)
        seen = {key: value.shape for info in infos for key, value in numbers_in(info).items()}
        mentioned = {key for info in infos for key in info}
        follows_seed = _follows_seed(env, usable)
        packages, source = _origin(type(env.unwrapped))
        return cls(
            actions=actions,
            size=spaces.flatdim(env.observation_space),
            parts=parts,
            seen=seen,
            unseen=[key for key in keys_in_source(env) if key not in mentioned],
            step_limit=env.spec.max_episode_steps if env.spec else None,
            ends=ends,
            dt=_step_length(env),
            follows_seed=follows_seed,
            step_seconds=seconds,
            packages=packages,
            source=source,
        )


def _play(env: Env, actions: Space) -> tuple[list[dict[str, Any]], bool]:
    """Play at random. Return each step's `info`, and whether any episode ended."""
    actions.seed(0)
    infos = [dict(env.reset(seed=0)[1])]
    episodes = 0
    while len(infos) < (STEPS if episodes else MOST_STEPS):
        *_, terminated, truncated, info = env.step(actions.sample())
        infos.append(dict(info))
        if terminated or truncated:
            episodes += 1
            infos.append(dict(env.reset(seed=episodes)[1]))
    return infos, episodes > 0


def _follows_seed(env: Env, actions: Space) -> bool:
    """Return whether one seed twice gives the same start to an episode."""
    first = _opening(env, actions)
    second = _opening(env, actions)
    if first.shape != second.shape:
        return False
    return np.allclose(first, second, rtol=1e-3, atol=1e-3, equal_nan=True)


def _opening(env: Env, actions: Space) -> Array:
    """Return the flat observations of the first few random steps from seed 0."""
    actions.seed(0)
    flat = [np.array(spaces.flatten(env.observation_space, env.reset(seed=0)[0]))]
    for _ in range(REPEATED):
        observation, _, terminated, truncated, _ = env.step(actions.sample())
        flat.append(np.array(spaces.flatten(env.observation_space, observation)))
        if terminated or truncated:
            break
    return np.array(flat, float)


def _step_length(env: Env) -> float:
    """Return the seconds of a step: the environment's `dt`, or else one frame, or else 1."""
    declared_dt = getattr(env.unwrapped, "dt", None)
    if isinstance(declared_dt, float) and 0 < declared_dt < math.inf:
        return float(declared_dt)
    frame_rate: float = env.metadata.get("render_fps") or 1
    return 1 / frame_rate


def _origin(cls: type) -> tuple[dict[str, str], Path | None]:
    """Return the versions of the packages behind a class, and its file if it is the user's."""
    names = metadata.packages_distributions().get(cls.__module__.partition(".")[0], [])
    packages = {name: metadata.version(name) for name in dict.fromkeys([*names, "gymnasium"])}
    with suppress(TypeError, OSError):  # a notebook's class has no file
        path = Path(inspect.getfile(cls))
        if path.is_file() and "site-packages" not in path.parts:
            return packages, path.resolve()
    return packages, None
