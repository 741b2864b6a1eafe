"""A wheeled robot drives to a goal."""

from .shorthand import EnvCfg, RewardCfg
from .task import Navigation

__all__ = ["EnvCfg", "Navigation", "RewardCfg"]
