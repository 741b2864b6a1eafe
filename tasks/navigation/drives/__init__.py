"""Drives: what a robot is commanded, and how its wheels turn that into motion."""
