"""A wheeled robot drives to a goal."""

from .shorthand import EnvCfg, RewardCfg
from .task import Navigation as Navigation  # which registers it

__all__ = ["EnvCfg", "RewardCfg"]
