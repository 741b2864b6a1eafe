"""Gymnasium's spaces and its report of success, in navsim's terms."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from keyword import iskeyword
from typing import Any

import numpy as np
from gymnasium import spaces

from navsim.common.errors import ConfigError
from navsim.env.types import Actions, Array

SUCCESS_KEYS = ("is_success", "success")  # of `info`
MAX_READINGS = 10_000
MAX_CHOICES = 1000
HUGE = 1e10  # a bound this large stands for none
LARGEST_HALF = 65504  # so does a type's largest number, from float16's upward
IMAGE = 1024  # values, from which a grid of them is taken for an image

Space = spaces.Space[Any]
ActionRange = tuple[float | tuple[float, ...], float | tuple[float, ...]]  # low and high


def reported_success(info: Mapping[str, Any]) -> bool | None:
    """Return whether `info` reports success, or None if it does not say."""
    for key in SUCCESS_KEYS:
        if key in info:
            return bool(info[key])
    return None


def is_bounded(space: spaces.Box) -> bool:
    """Return whether all of a Box's bounds are real ones.

    Authors who may not write infinity write the largest number of the type, or a huge one.
    """
    type_info: Any = np.finfo if np.issubdtype(space.dtype, np.floating) else np.iinfo
    largest = np.clip(float(type_info(space.dtype).max), LARGEST_HALF, HUGE)
    bounds = np.array([space.low, space.high], float)
    return bool((np.abs(bounds) < largest).all())


def narrowed(space: Space, action_range: ActionRange | None) -> Space:
    """Return the part of an action space that a policy may use."""
    if action_range is None:
        if isinstance(space, spaces.Box) and not is_bounded(space):
            raise ConfigError(
                "Its actions are unbounded, and a policy needs a range. Give one in the "
                "environment's units, as in 'task.action_range=[-10,10]'."
            )
        return space
    if not isinstance(space, spaces.Box):
        raise ConfigError("Its actions are discrete. Leave task.action_range out.")
    size = math.prod(space.shape)
    if any(np.size(end) not in (1, size) for end in action_range):
        raise ConfigError(f"Give task.action_range one low and one high, or lists of {size} each.")
    low, high = (np.resize(end, space.shape) for end in action_range)
    low, high = np.maximum(low, space.low), np.minimum(high, space.high)
    if (low > high).any() or (low == high).all():
        raise ConfigError(f"task.action_range leaves nothing of {space}. Give [low, high] in it.")
    return spaces.Box(low.astype(space.dtype), high.astype(space.dtype), dtype=space.dtype.type)


def actions_of(space: Space) -> Actions:
    """Describe an action space. Each part's range is spread over [-1, 1]."""
    counts: tuple[int, ...] = ()
    if isinstance(space, spaces.Box):
        low, high = np.ravel(space.low).astype(float), np.ravel(space.high).astype(float)
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        counts = tuple(np.ravel(_choice_counts(space)).tolist())
        low = np.zeros(len(counts)) + np.ravel(getattr(space, "start", 0))
        high = low + counts - 1
        if max(counts) > MAX_CHOICES:
            raise ConfigError(f"Its action has over {MAX_CHOICES:,} choices, which is the limit.")
    else:
        raise ConfigError(
            f"Its actions are {type(space).__name__}, and navsim takes Box, Discrete, "
            "MultiDiscrete and MultiBinary. Give it an ActionWrapper to one of those."
        )
    choices: tuple[tuple[float, ...], ...] = ()
    if isinstance(space, spaces.Discrete):
        choices = tuple((action,) for action in np.linspace(-1, 1, counts[0]).tolist())
    return Actions(
        names=("action",) if len(low) == 1 else tuple(f"action_{k}" for k in range(len(low))),
        units=("",) * len(low),
        limits=tuple(high.tolist()),
        choices=choices,
        lows=tuple(low.tolist()),
        centres=tuple(((low + high) / 2).tolist()),
        levels=counts,
        shape=space.shape,
    )


def member_of(space: Space, command: Array) -> Any:
    """Return a row of `Actions.commands`, as the environment takes it."""
    if isinstance(space, spaces.Discrete):
        return round(command.item())
    if np.issubdtype(space.dtype, np.integer):
        command = np.rint(command)
    value = command.astype(space.dtype).reshape(space.shape or ())
    if isinstance(space, spaces.Box):  # rounding may have taken it just outside
        return np.asarray(np.minimum(np.maximum(value, space.low), space.high))
    return value


def observed_parts(space: Space) -> dict[str, tuple[int, ...]]:
    """Return the shape of each key of a Dict space, in the order in which it is flattened."""
    _check_observation_space(space)
    if not isinstance(space, spaces.Dict):
        return {}
    return {
        key: part.shape if isinstance(part, spaces.Box) else (spaces.flatdim(part),)
        for key, part in space.spaces.items()
    }


def _check_observation_space(space: Space) -> None:
    """Refuse observations that are images, vary in length, or are too large."""
    for place, part in _leaves(space, "Its observation"):
        shape = part.shape or ()
        is_bytes = part.dtype == np.uint8 and len(shape) == 3
        if is_bytes or (len(shape) > 1 and math.prod(shape) >= IMAGE):
            raise ConfigError(
                f"{place} is an image, of shape {shape}, and navsim's policy has no convolutions. "
                "Choose a variant that observes the state, perhaps by task.kwargs."
            )
        if not part.is_np_flattenable:
            raise ConfigError(
                f"{place} is a {type(part).__name__}, whose length varies, and a policy needs a "
                "fixed one. Register a variant with a wrapper that pads it."
            )
    size = spaces.flatdim(space)
    if size > MAX_READINGS:
        raise ConfigError(f"Its observation has {size:,} values. The limit is {MAX_READINGS:,}.")


def quantity_name(key: object, prefix: str, taken: Collection[str]) -> str:
    """Return a name for a key, which an expression can spell and which is not taken."""
    name = re.sub(r"\W", "_", str(key), flags=re.ASCII)
    while name in taken or not name.isidentifier() or iskeyword(name):
        name = f"{prefix}_{name}"
    return name


def _leaves(space: Space, place: str) -> Iterator[tuple[str, Space]]:
    """Yield each space inside nested Dicts and Tuples, after the words that locate it in errors."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, part in parts:
            yield from _leaves(part, f"{place}[{key!r}]")
    else:
        yield place, space


def _choice_counts(space: Space) -> Any:
    """Return the number of choices in each part of a discrete space."""
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec
    if isinstance(space, spaces.Discrete):
        return space.n
    return np.full(space.shape or (), 2)
