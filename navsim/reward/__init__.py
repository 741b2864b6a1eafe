"""Transitions, terms and the manager that sums them. No simulator, Hydra or W&B."""
