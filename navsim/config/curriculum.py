"""Checks a recipe's curricula, and works out the value of each stage."""

from dataclasses import fields
from typing import Any

import numpy as np

from navsim.common.errors import ConfigError
from navsim.common.settings import field_values
from navsim.common.tree import flatten
from navsim.config.run_config import Recipe
from navsim.env.curriculum import Ramp


def ramps_of(recipe: Recipe) -> dict[str, Ramp]:
    ramps: dict[str, Ramp] = {}
    for name, settings in recipe.config.curriculum.items():
        movable, where = _movable(recipe), f"curriculum.{name}"
        key = _in_full(recipe, settings.key, movable)
        if key not in movable:
            raise ConfigError(
                f"{where}.key: a curriculum cannot move '{settings.key}'. "
                f"Choose from: {', '.join(movable)}, and task.noise.NAME once that is set."
            )
        if key in (ramp.key for ramp in ramps.values()):
            raise ConfigError(f"{where}: another curriculum moves {key} too. Keep one.")
        if settings.advance is None and recipe.config.steps is None:
            raise ConfigError(f"{where}: Q-learning has no budget of steps. Set {where}.advance.")
        end, is_whole = movable[key]
        try:
            values = np.linspace(settings.start, end, settings.stages)
        except ValueError:
            raise ConfigError(f"{where}.start should be a number, or shaped like {end}.") from None
        stages = (values.round().astype(int) if is_whole else values).tolist()
        ramps[name] = Ramp(key, stages, settings.advance)
    return ramps


def _in_full(recipe: Recipe, key: str, movable: dict[str, Any]) -> str:
    if long := recipe.origin.aliases.get(key.removeprefix("rewards.")):
        key = f"rewards.terms.{long}"
    spellings = {known.replace(".params.", "."): known for known in movable}
    return spellings.get(key.replace(".params.", "."), key)


def _movable(recipe: Recipe) -> dict[str, tuple[Any, bool]]:
    """Each key's configured value, and whether it takes only whole numbers."""
    parts = {
        "task": recipe.task,
        **{f.name: getattr(recipe.task, f.name) for f in fields(recipe.task)},
    }
    of_task = flatten({name: field_values(part) for name, part in parts.items()})
    values = {key: of_task[key] for key in recipe.task.curriculum_keys if key in of_task}
    values |= {
        k: v
        for k, v in flatten(field_values(recipe.disturbances), "task.").items()
        if k not in of_task
    }
    for name, term in recipe.reward.terms.items():
        own = {"weight": recipe.reward.entries[name].weight, **field_values(term)}
        values |= flatten(own, f"rewards.terms.{name}.")
    items = {key: value if isinstance(value, list) else [value] for key, value in values.items()}
    kinds = {key: set(map(type, own)) for key, own in items.items()}
    return {
        key: (value, kinds[key] == {int} and not key.startswith("task.noise."))
        for key, value in values.items()
        if kinds[key] and kinds[key] <= {int, float}
    }
