"""The smallest case of a reward being gamed."""

from .task import Kart

__all__ = ["Kart"]
