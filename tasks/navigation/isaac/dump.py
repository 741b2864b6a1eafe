"""Reads the values of an env.yaml. A faulty one is refused by its key."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from navsim import ConfigError

Table = Mapping[str, Any]


def entries(environment: Table, manager: str) -> Iterator[tuple[str, Table]]:
    """Yield a manager's terms, without those that are switched off, under names navsim takes."""
    taken: set[str] = set()
    terms = environment.get(manager) or {}
    for key, term in terms.items():
        if not isinstance(term, dict):
            continue
        name = re.sub(r"\W|^(?=\d)", "_", str(key), flags=re.ASCII)[:44]
        if name in taken:
            name += f"_{len(taken)}"
        taken.add(name)
        yield name, term


def number(value: Any, key: str) -> float:
    """Return the value under `key`, which must be a finite number."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise ConfigError(f"{key} is {value!r}. Make it a finite number, with no quotes.")
    return float(value)


def positive(value: Any, key: str) -> float:
    """Return the value under `key`, which must be a number greater than 0."""
    if number(value, key) <= 0:
        raise ConfigError(f"{key} is {value!r}. Make it greater than 0.")
    return float(value)


def numbers(values: Any, key: str, least: int = 2) -> list[float]:
    """Return the list under `key`, which must hold at least so many finite numbers."""
    if not isinstance(values, list | tuple) or len(values) < least:
        raise ConfigError(f"{key} is {values!r}. Make it a list of {least} numbers.")
    return [number(value, key) for value in values]


def span(ends: Any, key: str) -> list[float]:
    """Return the range under `key`, with its lower end first."""
    return sorted(numbers(ends, key)[:2])


def asset_named_by(params: Table, key: str) -> str | None:
    """Return the part of the scene that a term's parameter, such as `asset_cfg`, names."""
    part = params.get(key)
    name = part.get("name") if isinstance(part, dict) else part
    return one_line(name) if name else None


def scene_parts(environment: Table) -> dict[str, Table]:
    """Return the scene's terrain, assets and sensors by name. mjlab keeps them in groups."""
    scene = dict(environment.get("scene") or {})
    entities = scene.pop("entities", None) or {}
    sensors = {sensor.get("name"): sensor for sensor in scene.pop("sensors", None) or ()}
    parts: dict[str, Table] = {}
    for name, part in (scene | entities | sensors).items():
        if not isinstance(part, dict):
            continue
        if part.get("rigid_objects"):  # a collection of assets
            parts |= part["rigid_objects"]
        else:
            parts[name] = part
    return {one_line(name): part for name, part in parts.items()}


def one_line(text: object) -> str:
    """Return text that can stand in a YAML comment."""
    return " ".join(str(text).split())
