"""Sensors: quantities read from the world, alike in either simulator."""
