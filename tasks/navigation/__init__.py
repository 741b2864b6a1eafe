"""A wheeled robot drives to a goal."""

from . import task as task  # which registers it
from .shorthand import EnvCfg, RewardCfg

__all__ = ["EnvCfg", "RewardCfg"]
