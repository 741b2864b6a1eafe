"""Any Gymnasium environment, as a task."""

from .task import Gym as Gym  # which registers it
