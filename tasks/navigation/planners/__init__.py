"""Classical local planners, as baselines for `navsim compare`."""

from . import dwa, mppi, orca, pure_pursuit

__all__ = ["dwa", "mppi", "orca", "pure_pursuit"]
