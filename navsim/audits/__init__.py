"""Looks for ways to game a reward, before any training on it."""
