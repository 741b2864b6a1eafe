"""A pole on a cart."""

from .task import Pendulum

__all__ = ["Pendulum"]
