"""Keeps a page small: fewer points, and fewer digits."""

import numpy as np

from navsim.env.types import Array


def spread(count: int, most: int) -> Array:
    """Up to `most` indices, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def rounded(values: Array) -> list[float]:
    return [float(f"{value:.5g}") for value in values.tolist()]
