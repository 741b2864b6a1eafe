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
    ramps: dict[str, Curriculum] = {}
    for name, settings in cfg.settings.curriculum.items():
        movable = _movable(cfg)
        where = f"curriculum.{name}"
        key = _in_full(cfg, settings.key, movable)
        if key not in movable:
            raise ConfigError(
                f"{where}.key: a curriculum cannot move '{settings.key}'. "
                f"Choose from: {', '.join(movable)}, and task.noise.NAME once that is set."
            )
        if key in (ramp.key for ramp in ramps.values()):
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
        stages = (values.round().astype(int) if is_whole else values).tolist()
        ramps[name] = Curriculum(key, stages, settings.advance)
    return ramps


def _in_full(cfg: RunConfig, key: str, movable: dict[str, Any]) -> str:
    long = cfg.origin.aliases.get(key.removeprefix("rewards."))
    if long:
        key = f"rewards.terms.{long}"
    spellings = {known.replace(".params.", "."): known for known in movable}
    return spellings.get(key.replace(".params.", "."), key)


def _movable(cfg: RunConfig) -> dict[str, tuple[Any, bool]]:
    """Return each key's configured value, and whether it takes only whole numbers."""
    parts = {
        "task": cfg.task,
        **{f.name: getattr(cfg.task, f.name) for f in fields(cfg.task)},
    }
    of_task = flatten({name: field_values(part) for name, part in parts.items()})
    values = {key: of_task[key] for key in cfg.task.curriculum_keys if key in of_task}
    values |= {
        k: v for k, v in flatten(field_values(cfg.noise), "task.").items() if k not in of_task
    }
    for name, term in cfg.reward.terms.items():
        term_values = {"weight": cfg.reward.entries[name].weight, **field_values(term)}
        values |= flatten(term_values, f"rewards.terms.{name}.")
    items = {key: value if isinstance(value, list) else [value] for key, value in values.items()}
    kinds = {key: set(map(type, listed)) for key, listed in items.items()}
    return {
        key: (value, kinds[key] == {int} and not key.startswith("task.noise."))
        for key, value in values.items()
        if kinds[key] and kinds[key] <= {int, float}
    }
