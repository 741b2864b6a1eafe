"""Policies away from training: a saved run's, and those that navsim did not train."""
