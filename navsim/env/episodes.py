"""Plays whole episodes from given seeds, and records them step by step."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from navsim.env.task import Array, Setup, State

if TYPE_CHECKING:
    from torch import Tensor

    from navsim.env.environment import Environment


@dataclass(frozen=True)
class Episode:
    """One episode of T steps. The first axis of each array is time."""

    setup: Setup
    seed: int
    outcome: str
    states: dict[str, Array]  # T + 1 of each quantity: the start, then after each step
    actions: Array  # (T, actions)
    terms: tuple[str, ...]
    raw: Array  # (T, terms)
    weighted: Array  # (T, terms)

    @property
    def success(self) -> bool:
        return self.outcome == "success"

    @property
    def steps(self) -> int:
        return len(self.actions)

    @property
    def rewards(self) -> Array:
        total: Array = self.weighted.sum(axis=1)
        return total


def play(
    env: Environment, act: Callable[[Environment], Tensor | Array], seeds: Sequence[int]
) -> Iterator[tuple[int, Episode]]:
    """Yield each seed's index and episode as it ends. Every seed is played exactly once.

    The first seeds go to the environments in order, and the rest to whichever is free.
    """
    all_seeds = np.array(seeds)
    slots = np.arange(env.num_envs)
    playing = np.where(slots < len(seeds), slots, -1)
    env.reset(slots, all_seeds[playing])
    waiting = iter(range(env.num_envs, len(seeds)))
    states, steps = _Tape(env), _Tape(env)
    length = np.zeros(env.num_envs, dtype=int)
    states.write(slots, length, env.state.arrays)
    while (playing >= 0).any():
        step = env.step(act(env), reset=False)
        t, reward, live = step.transition, step.reward, np.flatnonzero(playing >= 0)
        raw, pay = reward.raw_table.numpy().T, reward.weighted_table.numpy().T
        steps.write(live, length, {"action": t.action.numpy(), "raw": raw, "pay": pay})
        length += 1
        states.write(live, length, step.final.arrays)
        for slot in step.done[playing[step.done] >= 0]:
            outcome = next(name for name, flag in t.outcome.items() if flag[slot])
            actions, raw, pay = steps.read(slot, length[slot]).values()
            visited = states.read(slot, length[slot] + 1)
            seed = int(env.seeds[slot])
            yield (
                int(playing[slot]),
                Episode(env.setup, seed, outcome, visited, actions, reward.names, raw, pay),
            )
            playing[slot] = next(waiting, -1)
        if len(step.done):
            # An environment with nothing left to play repeats the last seed, unrecorded.
            env.reset(step.done, all_seeds[playing[step.done]])
            length[step.done] = 0
            states.write(step.done, length, env.state.arrays)


class _Tape:
    """The current episode of each environment, with all of a step's values in one row."""

    def __init__(self, env: Environment) -> None:
        self._shape = (env.num_envs, env.task.max_steps + 1)
        self._tracks: dict[str, tuple[int, ...]] = {}

    def write(self, slots: Array, times: Array, values: State) -> None:
        rows = np.concatenate([value.reshape(len(times), -1) for value in values.values()], axis=1)
        if not self._tracks:
            self._tracks = {name: value.shape[1:] for name, value in values.items()}
            self._rows = np.zeros((*self._shape, rows.shape[1]), np.float32)
        self._rows[slots, times[slots]] = rows[slots]

    def read(self, slot: int, length: int) -> dict[str, Array]:
        rows, tracks, column = self._rows[slot, :length].astype(float), {}, 0
        for name, shape in self._tracks.items():
            tracks[name] = rows[:, column : column + math.prod(shape)].reshape(length, *shape)
            column += math.prod(shape)
        return tracks
