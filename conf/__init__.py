"""The Hydra config groups that ship with navsim."""
