"""The quantities of a batch at one moment."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import torch
from torch import Tensor

from navsim.env.types import Array, State


class BatchState(Mapping[str, Tensor]):
    """A float32 copy of a state. Terms use few quantities, so tensors are made on demand."""

    def __init__(self, state: State) -> None:
        self.arrays: dict[str, Array] = {
            name: np.array(values, np.float32) for name, values in state.items()
        }

    def __getitem__(self, name: str) -> Tensor:
        return torch.from_numpy(self.arrays[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.arrays)

    def __len__(self) -> int:
        return len(self.arrays)


def side_by_side(state: State, names: Iterable[str]) -> Tensor:
    """Return the named quantities as one row for each environment."""
    parts = [state[name].reshape(len(state[name]), -1) for name in names]
    return torch.from_numpy(np.concatenate(parts, axis=1))
