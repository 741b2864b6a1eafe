"""Weights & Biases. It shows what the run folder holds, and its errors never stop a run."""
