"""The built-in reward terms. Importing this package registers them."""

from . import effort, events, kart, navigation, shaping, tracking

__all__ = ["effort", "events", "kart", "navigation", "shaping", "tracking"]
