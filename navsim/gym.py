"""Importing this module gives every registered task a Gymnasium id, such as navsim/Kart-v0.

gymnasium.make("navsim.gym:navsim/Navigation-v0", overrides=["rewards=safety"])
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import gymnasium

from navsim.env.task import TASKS
from navsim.interop.api import make_env, make_vec_env

__all__: list[str] = []


def _make(task: str, overrides: Iterable[str] = (), **options: Any) -> Any:
    make = make_vec_env if "num_envs" in options else make_env
    return make([f"task={task}", *overrides], **options)


for _task in TASKS:
    _id = f"navsim/{_task.title().replace('_', '')}-v0"
    gymnasium.register(_id, partial(_make, _task), vector_entry_point=partial(_make, _task))
