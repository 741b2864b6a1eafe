"""Weights & Biases. It shows what the run folder holds, and its troubles never stop a run."""
