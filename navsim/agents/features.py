"""Turns observations in SI units into a network's inputs."""

import math
from collections.abc import Callable, Mapping
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from navsim.env.types import Array, Quantity

LARGEST = 8  # standardised input
Rows = TypeVar("Rows", Tensor, Array)


class RunningMoments(nn.Module):
    """The mean and the variance of everything seen so far."""

    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("variance", torch.zeros(shape))
        self.register_buffer("count", torch.zeros(()))

    def update(self, batch: Tensor) -> None:
        """Add a batch of samples, which lie along its first axis."""
        self.count += len(batch)
        fraction = len(batch) / self.count
        mean = batch.mean(0)
        variance = (batch - mean).square().mean(0)
        shift = mean - self.mean
        self.variance += fraction * (variance - self.variance + (1 - fraction) * shift.square())
        self.mean += fraction * shift


class Features(nn.Module):
    """Encodes each observed quantity as its description asks, and standardises the result."""

    floors: Tensor

    def __init__(self, observed: Mapping[str, Quantity]) -> None:
        super().__init__()
        sizes = [math.prod(quantity.shape) for quantity in observed.values()]
        encodings = [quantity.encoding for quantity in observed.values()]
        columns = (slice(*ends) for ends in pairwise(accumulate(sizes, initial=0)))
        self._encodings = list(zip(columns, encodings, strict=True))
        # Added to each variance. Inverse ranges are mostly small, and scaling them up to unit
        # variance would let their many columns drown the rest.
        floors: list[float] = []
        for size, encoding in zip(sizes, encodings, strict=True):
            floor = 1.0 if encoding == "inverse" else 1e-6
            width = size + 1 if encoding == "direction" else size  # a direction gains its length
            floors += [floor] * width
        self.size = len(floors)
        self.register_buffer("floors", torch.tensor(floors))
        self.moments = RunningMoments(self.size)

    def encode(self, observation: Rows) -> Rows:
        """Encode observations, in torch or in NumPy, without standardising them.

        Ranges become their inverses, and a vector becomes its direction and the log of its length.
        """
        xp: Any = torch if isinstance(observation, Tensor) else np
        parts = []
        for columns, encoding in self._encodings:
            part = observation[..., columns]
            if encoding == "inverse":
                parts.append(xp.reciprocal(part.clip(min=0.05)))
            elif encoding == "direction":
                # Column by column, since a sum along so short an axis is slow.
                length = xp.sqrt(sum(part[..., k : k + 1] ** 2 for k in range(part.shape[-1])))
                parts += [part / length.clip(min=1e-6), xp.log1p(length)]
            else:
                parts.append(part)
        encoded: Rows = xp.concatenate(parts, axis=-1)
        return encoded

    def standardiser(self) -> Callable[[Tensor], Tensor]:
        """Return a function that standardises encoded observations by the present moments."""
        mean = self.moments.mean
        scale = self.scale()
        return lambda encoded: (encoded - mean).mul_(scale).clamp_(-LARGEST, LARGEST)

    def scale(self) -> Tensor:
        """Return the factor that standardises each encoded input."""
        return (self.moments.variance + self.floors).rsqrt()

    def forward(self, observation: Tensor) -> Tensor:
        return self.standardiser()(self.encode(observation))
