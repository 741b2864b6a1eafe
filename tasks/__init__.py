"""The built-in tasks. Importing this package registers them."""

from . import kart, navigation, pendulum

__all__ = ["kart", "navigation", "pendulum"]
