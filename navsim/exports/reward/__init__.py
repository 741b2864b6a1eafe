"""Writes a reward as one Python file for torch, Isaac Lab or mjlab."""
