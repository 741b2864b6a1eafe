"""Design, audit and ablate the rewards of navigating robots.

The names in `__all__` are the public interface. Each is imported on first use, so that the
command line answers without waiting for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from navsim.env.derived import DerivedQuantity, register_quantity
    from navsim.env.drawing import Drawing
    from navsim.env.episodes import Episode
    from navsim.env.task import (
        Actions,
        Array,
        Behaviour,
        Controller,
        Quantity,
        Setup,
        Simulation,
        State,
        Task,
        register_task,
    )
    from navsim.errors import ConfigError, RewardError
    from navsim.interop.api import make_env, make_vec_env, train
    from navsim.interop.wrapper import RewardWrapper
    from navsim.reward.manager import Reward, RewardManager
    from navsim.reward.returns import discounted_return, horizon, return_to_go
    from navsim.reward.term import RewardTerm, register_term
    from navsim.reward.transition import Transition
    from navsim.runs.export import load_policy
    from navsim.settings import NonNegative, Positive, Settings, Share, read_settings

_HOMES = {
    "env.derived": ["DerivedQuantity", "register_quantity"],
    "env.drawing": ["Drawing"],
    "env.episodes": ["Episode"],
    "env.task": [
        "Actions",
        "Array",
        "Behaviour",
        "Controller",
        "Quantity",
        "Setup",
        "Simulation",
        "State",
        "Task",
        "register_task",
    ],
    "errors": ["ConfigError", "RewardError"],
    "interop.api": ["make_env", "make_vec_env", "train"],
    "interop.wrapper": ["RewardWrapper"],
    "reward.manager": ["Reward", "RewardManager"],
    "reward.returns": ["discounted_return", "horizon", "return_to_go"],
    "reward.term": ["RewardTerm", "register_term"],
    "reward.transition": ["Transition"],
    "runs.export": ["load_policy"],
    "settings": ["NonNegative", "Positive", "Settings", "Share", "read_settings"],
}

__all__ = [
    "Actions",
    "Array",
    "Behaviour",
    "ConfigError",
    "Controller",
    "DerivedQuantity",
    "Drawing",
    "Episode",
    "NonNegative",
    "Positive",
    "Quantity",
    "Reward",
    "RewardError",
    "RewardManager",
    "RewardTerm",
    "RewardWrapper",
    "Settings",
    "Setup",
    "Share",
    "Simulation",
    "State",
    "Task",
    "Transition",
    "discounted_return",
    "horizon",
    "load_policy",
    "make_env",
    "make_vec_env",
    "read_settings",
    "register_quantity",
    "register_task",
    "register_term",
    "return_to_go",
    "train",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"navsim.{home}"), name)
    raise AttributeError(f"module 'navsim' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
