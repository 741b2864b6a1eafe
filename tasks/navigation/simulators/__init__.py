"""Simulators: they move the robots, and find what those hit."""
