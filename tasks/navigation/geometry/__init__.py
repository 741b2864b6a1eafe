"""Planar shapes and paths among them, compiled with Numba."""
