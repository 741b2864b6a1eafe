"""The built-in tasks. Importing this package registers them."""

from . import gym, kart, navigation, pendulum

__all__ = ["gym", "kart", "navigation", "pendulum"]
