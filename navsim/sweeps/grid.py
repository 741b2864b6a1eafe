"""Overrides with several values, and the grid that they span."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, Self

from hydra.core.override_parser.types import Override

from navsim.common.errors import ConfigError
from navsim.common.tree import flatten, nest
from navsim.config.app import hydra_app
from navsim.config.composer import Composer
from navsim.config.overrides import Overrides, as_texts, literal, parse_override
from navsim.config.schema import MAX_JOBS

WHOLE_SWEEP = ("out", "seeds", "baseline", "workers")


@dataclass(frozen=True)
class Grid:
    """A sweep's overrides: those that all of its jobs share, and those with several values."""

    common: list[str]
    swept: list[str]
    axes: list[list[str]]  # an override for each value; none for a swept interval

    @classmethod
    def of(cls, composer: Composer, texts: Sequence[str]) -> Self:
        """Sort the overrides into common and swept ones, and list each swept one's values."""
        overrides = [parse_override(text, sweeping=True) for text in texts]
        swept = [override for override in overrides if override.is_sweep_override()]
        with hydra_app(composer.config_dirs) as app:
            for override in swept:
                override.config_loader = app.config_loader()  # for glob(*)
            axes = [_axis(override) for override in swept if not override.is_interval_sweep()]
        _check_apart(axes)
        common = [
            str(override.input_line) for override in overrides if not override.is_sweep_override()
        ]
        return cls(common, [str(override.input_line) for override in swept], axes)

    @property
    def first(self) -> list[str]:
        """All the overrides of the grid's first point."""
        return [*self.common, *(axis[0] for axis in self.axes)]

    def points(self) -> list[list[str]]:
        """Return the swept overrides of each point, in Hydra's order."""
        if len(self.axes) < len(self.swept):
            raise ConfigError("An interval needs an optimising hydra/sweeper. Use range or a list.")
        check_job_count(math.prod(map(len, self.axes)))
        return [list(point) for point in product(*self.axes)]


def sweep_texts(composer: Composer, overrides: Overrides) -> list[str]:
    """Return the overrides as text.

    In a dict, a list holds the values to sweep, unless its key takes a list.
    """
    if not isinstance(overrides, Mapping):
        return as_texts(overrides)
    values = flatten(overrides)
    lists = {
        key: list(value)
        for key, value in values.items()
        if _is_list(value) and not key.startswith("~")
    }
    single = {key: value for key, value in values.items() if key not in lists}
    if "plugins" in lists:  # they may bring the task
        single["plugins"] = next(filter(_is_list, lists["plugins"]), lists["plugins"])
    first = Grid.of(composer, as_texts(single)).first

    def is_valid(key: str, value: Any) -> bool:
        with suppress(ConfigError):
            return bool(composer.compose([*first, f"{key}={literal(value)}"]))
        return False

    def takes_list(key: str, items: list[Any]) -> bool:
        if key == "compare":  # it takes a single metric too, but is never swept
            return True
        current = flatten(composer.draft(first).resolved).get(key.lstrip("+"))
        if current is None:
            return not is_valid(key, items[0]) and is_valid(key, items)
        return isinstance(current, list)

    for key, items in lists.items():
        if items and (_is_list(items[0]) or not takes_list(key, items)):
            values[key] = f"choice({','.join(map(literal, items))})"
    return as_texts(values)


def check_job_count(count: int) -> None:
    if count > MAX_JOBS:
        raise ConfigError(f"A sweep has at most {MAX_JOBS:,} jobs. Split this one.")


def _axis(override: Override) -> list[str]:
    """Return an override for each distinct value of a swept one."""
    if override.key_or_group == "compare":
        raise ConfigError("compare holds for the whole sweep. Give a list, as in compare=[a,b].")
    if override.key_or_group in WHOLE_SWEEP or override.is_hydra_override():
        raise ConfigError(f"{override.key_or_group} holds for the whole sweep. Give one value.")
    values = dict.fromkeys(islice(override.sweep_string_iterator(), MAX_JOBS + 1))
    if not values:
        raise ConfigError(f"'{override.input_line}' has no values, so no job would run.")
    return [f"{override.get_key_element()}={value}" for value in values]


def _check_apart(axes: Sequence[Sequence[str]]) -> None:
    """Refuse two axes that share a key, since the later would undo the earlier."""
    taken: set[str] = set()
    for axis in axes:
        # Only where the values are dicts may they set different keys.
        texts = axis if "{" in "".join(axis) else axis[:1]
        keys: set[str] = set()
        for override in map(parse_override, texts):
            keys.update(flatten(nest(override.key_or_group, override.value())))
        twice = sorted(keys & taken)
        if twice:
            raise ConfigError(f"{twice[0]} is swept twice. Give all of its values at once.")
        taken |= keys


def _is_list(value: Any) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0
    )
