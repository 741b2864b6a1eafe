"""Searches for the weights under which a robot meets its requirements."""
