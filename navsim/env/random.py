"""Random numbers that an episode's seed alone decides, whatever batch it is played in."""

import math
import zlib
from functools import cache

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from navsim.env.types import Array

TABLE = 2**20  # normal numbers


class EpisodeRandom:
    """Each draw has a row for each environment, and differs by episode, step, name and turn."""

    def __init__(self, name: str) -> None:
        self._name = zlib.crc32(name.encode())
        self.has_drawn = False
        self.seek(np.zeros(0), 0)

    def seek(self, seeds: Array, steps: Array | int) -> None:
        """Move to these steps of these episodes. navsim calls this before anyone draws."""
        self._moments = _mixed(seeds.astype(np.uint64) << 24 | np.asarray(steps).astype(np.uint64))
        self._draws = 0

    def normal(self, *shape: int) -> Tensor:
        """Draw from a normal distribution with mean 0 and standard deviation 1."""
        self._draws += 1
        self.has_drawn = True
        # A stretch of one fixed table is ten times cheaper than hashing every number.
        starts = _mixed(self._moments ^ np.uint64(self._name << 20 | self._draws)) % TABLE
        rows = _stretches(math.prod(shape))[starts]
        return torch.from_numpy(rows.reshape(len(starts), *shape))

    def uniform(self, *shape: int) -> Tensor:
        """Draw uniformly between 0 and 1."""
        fractions: Tensor = torch.special.ndtr(self.normal(*shape))
        return fractions


@cache
def _stretches(length: int) -> Array:
    """Return every run of `length` consecutive numbers in the fixed table, as rows."""
    # RandomState, whose stream NumPy keeps the same in every version.
    table = np.random.RandomState(0).standard_normal(TABLE + length).astype(np.float32)
    return sliding_window_view(table, length)


def _mixed(keys: Array) -> Array:
    """Return the SplitMix64 hash."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ keys >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> 27) * np.uint64(0x94D049BB133111EB)
    mixed: Array = keys ^ keys >> 31
    return mixed
