"""Saved work: the run folder and its files, whose it is, and configs that start from it."""
