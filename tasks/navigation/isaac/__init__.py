"""From the env.yaml of an Isaac Lab or mjlab run to an experiment on the plane."""

from .experiment import experiment_like

__all__ = ["experiment_like"]
