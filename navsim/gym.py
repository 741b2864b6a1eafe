"""Importing this module gives every registered task a Gymnasium id, such as navsim/Kart-v0.

gymnasium.make("navsim.gym:navsim/Navigation-v0", overrides=["rewards=safety"])
"""

from functools import partial
from typing import Any

import gymnasium

from navsim.config.overrides import Overrides, as_texts
from navsim.env.task import TASKS
from navsim.interop.make import make_env, make_vec_env

__all__: list[str] = []


def _make(task: str, overrides: Overrides = (), **options: Any) -> Any:
    make = make_vec_env if "num_envs" in options else make_env
    return make([f"task={task}", *as_texts(overrides)], **options)


for _task in TASKS:
    _id = f"navsim/{_task.title().replace('_', '')}-v0"
    gymnasium.register(_id, partial(_make, _task), vector_entry_point=partial(_make, _task))
