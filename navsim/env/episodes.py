"""Plays whole episodes from given seeds, and records them step by step."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from navsim.env.task import Array, Setup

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
    env: Environment, act: Callable[[Environment], Tensor], seeds: Sequence[int]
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
    states.write(slots, length, env.state)
    while (playing >= 0).any():
        step = env.step(act(env), reset=False)
        t, reward, live = step.transition, step.reward, np.flatnonzero(playing >= 0)
        paid = {"action": t.action, "raw": reward.raw_table.T, "pay": reward.weighted_table.T}
        steps.write(live, length, paid)
        length += 1
        states.write(live, length, t.after)
        for slot in step.done[playing[step.done] >= 0]:
            outcome = next(name for name, flag in t.outcome.items() if flag[slot])
            actions, raw, pay = steps.read(slot, length[slot]).values()
            visited = states.read(slot, length[slot] + 1)
            seed = int(env.seeds[slot])
            yield int(playing[slot]), Episode(
                env.setup, seed, outcome, visited, actions, reward.names, raw, pay
            )
            playing[slot] = next(waiting, -1)
        if len(step.done):
            # An environment with nothing left to play repeats the last seed, unrecorded.
            env.reset(step.done, all_seeds[playing[step.done]])
            length[step.done] = 0
            states.write(step.done, length, env.state)


class _Tape:
    """The current episode of each environment."""

    def __init__(self, env: Environment) -> None:
        self._shape = (env.num_envs, env.task.max_steps + 1)
        self._tracks: dict[str, Array] = {}

    def write(self, slots: Array, times: Array, values: Mapping[str, Tensor]) -> None:
        for name, value in values.items():
            if name not in self._tracks:
                self._tracks[name] = np.zeros((*self._shape, *value.shape[1:]), np.float32)
            self._tracks[name][slots, times[slots]] = value.numpy()[slots]

    def read(self, slot: int, length: int) -> dict[str, Array]:
        return {name: track[slot, :length].astype(float) for name, track in self._tracks.items()}
