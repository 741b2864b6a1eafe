"""Checks a config's curricula, and works out the value of each stage."""

from dataclasses import fields
from typing import Any

import numpy as np

from navsim.common.errors import ConfigError
from navsim.common.settings import field_values
from navsim.common.tree import flatten
from navsim.config.run_config import RunConfig
from navsim.env.curriculum import Curriculum


def curricula_of(cfg: RunConfig) -> dict[str, Curriculum]:
    """Return the config's curricula by name, each with the values of its stages."""
    curricula: dict[str, Curriculum] = {}
    for name, settings in cfg.settings.curriculum.items():
        movable = _movable(cfg)
        where = f"curriculum.{name}"
        key = _in_full(cfg, settings.key, movable)
        if key not in movable:
            raise ConfigError(
                f"{where}.key: a curriculum cannot move '{settings.key}'. "
                f"Choose from: {', '.join(movable)}, and task.noise.NAME once that is set."
            )
        if key in (other.key for other in curricula.values()):
            raise ConfigError(f"{where}: another curriculum moves {key} too. Keep one.")
        if settings.advance is None and cfg.settings.steps is None:
            raise ConfigError(
                f"{where}: learner={cfg.learner_name} has no budget of steps. Set {where}.advance."
            )
        end, is_whole = movable[key]
        try:
            values = np.linspace(settings.start, end, settings.stages)
        except ValueError:
            raise ConfigError(f"{where}.start should be a number, or shaped like {end}.") from None
        if is_whole:
            values = values.round().astype(int)
        curricula[name] = Curriculum(key, values.tolist(), settings.advance)
    return curricula


def _in_full(cfg: RunConfig, key: str, movable: dict[str, Any]) -> str:
    """Return a key as `movable` spells it, whether it was given as an alias or in full."""
    long_form = cfg.origin.aliases.get(key.removeprefix("rewards."))
    if long_form:
        key = f"rewards.terms.{long_form}"
    spellings = {known.replace(".params.", "."): known for known in movable}
    return spellings.get(key.replace(".params.", "."), key)


def _movable(cfg: RunConfig) -> dict[str, tuple[Any, bool]]:
    """Return the value of each key that a curriculum can move, and whether it is a whole number."""
    parts = {"task": cfg.task}
    for field in fields(cfg.task):
        parts[field.name] = getattr(cfg.task, field.name)
    task_values = flatten({name: field_values(part) for name, part in parts.items()})
    noise_values = flatten(field_values(cfg.noise), "task.")
    values = {key: task_values[key] for key in cfg.task.curriculum_keys if key in task_values}
    values |= {key: value for key, value in noise_values.items() if key not in task_values}
    for name, term in cfg.reward.terms.items():
        term_values = {"weight": cfg.reward.entries[name].weight, **field_values(term)}
        values |= flatten(term_values, f"rewards.terms.{name}.")

    movable = {}
    for key, value in values.items():
        items = value if isinstance(value, list) else [value]
        types = {type(item) for item in items}
        if types and types <= {int, float}:
            is_whole = types == {int}
            movable[key] = (value, is_whole)
    return movable
