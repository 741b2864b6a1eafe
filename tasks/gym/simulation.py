"""A batch of someone else's environments."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from navsim import Array, Setup, Simulation, State

from . import host
from .env_pool import EnvPool
from .profile import Shape


class Column(NamedTuple):
    """Where a quantity stands in a host's row."""

    first: int
    shape: Shape
    key: str | None = None  # of `info`
    default: float | None = None  # where that lacks it


class GymSimulation(Simulation):
    def __init__(self, pool: EnvPool, setup: Setup, columns: Mapping[str, Column]) -> None:
        self._pool = pool
        self._columns = columns
        count = setup.num_envs
        keys = {column.key: column.shape for column in columns.values() if column.key is not None}
        self._lent = pool.borrow(count, setup.workers, keys)
        self._places = np.array(self._lent)
        self._is_active = np.ones(count, bool)
        ends = {name: column.first + math.prod(column.shape) for name, column in columns.items()}
        self._rows = np.zeros((count, max(ends.values())), np.float32)
        self._given_as_nan: list[str] = []
        self._readings = {
            name: self._rows[:, column.first : ends[name]].reshape(count, *column.shape)
            for name, column in columns.items()
        }

    def reset(self, envs: Array, seeds: Array) -> None:
        self._rows[envs] = self._pool.map(host.reset, self._places[envs], seeds)
        self._is_active[envs] = True

    def skip_until_reset(self, envs: Array) -> None:
        self._is_active[envs] = False

    def step(self, action: Array) -> None:
        commands = self._pool.profile.actions.commands(action)
        envs = self._is_active
        self._rows[envs] = self._pool.map(host.step, self._places[envs], commands[envs])

    def read(self) -> State:
        state = dict(self._readings)
        self._given_as_nan = []
        for name, (_, _, key, default) in self._columns.items():
            if key is None:
                continue
            values = state[name]
            if key not in self._pool.reported_keys and not np.isnan(values).all():
                self._pool.reported_keys.add(key)
            is_nan = values == host.GIVEN_NAN
            if is_nan.any():
                state[name] = values = np.where(is_nan, np.nan, values)
                self._given_as_nan.append(name)
            if default is not None:
                state[name] = np.where(np.isnan(values), default, values)
        return state

    def given_as_nan(self) -> Collection[str]:
        return self._given_as_nan

    def photograph(self) -> Array | None:
        picture: Array | None = self._pool.call(self._lent[0], host.picture, self._lent[0].slot)
        return picture

    def close(self) -> None:
        self._pool.give_back(self._lent)
        self._lent = []
