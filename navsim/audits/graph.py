"""The states of a finite task, and what each choice of action leads to and pays."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from navsim.env.readings import side_by_side
from navsim.env.types import Array
from navsim.errors import ConfigError
from navsim.rollout.rollout import Rollout

MAX_STATES = 2000
TERMINAL = -1  # in place of a next state. Tables of values keep a spare last entry for it


@dataclass(frozen=True)
class Graph:
    """By state and choice of action. State 0 is the start."""

    next_states: Array
    succeeds: Array
    raw: Array  # (states, choices, terms)
    choices: Array


def explore(make_rollout: Callable[[int], Rollout], choices: Array) -> Graph:
    """Try every choice in every state, breadth first, reaching each by replaying its path."""
    next_states: list[int] = []
    succeeds, raw = [], []
    known: dict[bytes, int] = {}
    frontier: dict[int, tuple[int, ...]] = {0: ()}  # new states, and the choices that lead there
    while frontier:
        attempts = [
            (state, (*path, k)) for state, path in frontier.items() for k in range(len(choices))
        ]
        with make_rollout(len(attempts)) as rollout:
            *_, last = (
                rollout.step(choices[list(column)], reset=False)
                for column in zip(*(path for _, path in attempts), strict=True)
            )
        t, frontier = last.transition, {}
        succeeds.append(t.success.numpy())
        raw.append(last.reward.raw_table.numpy().T)
        # A state is all that a term can read, but for the clock.
        readings = side_by_side(last.final.arrays, sorted(last.final.keys() - {"step"}))
        keys = np.hstack([readings.numpy(), t.action.numpy()])
        for row, (state, path) in enumerate(attempts):
            key = keys[row].tobytes()
            if not (key in known or t.terminated[row] or t.truncated[row]):
                known[key] = len(known) + 1
                frontier[known[key]] = path
            # A state that lies past the time limit is taken to be like the one before it.
            next_states.append(TERMINAL if t.terminated[row] else known.get(key, state))
        if len(known) > MAX_STATES:
            raise ConfigError(f"The task is marked finite, yet has over {MAX_STATES:,} states.")
    shape = (-1, len(choices))
    table = np.vstack(raw).astype(float)
    return Graph(
        np.reshape(next_states, shape),
        np.concatenate(succeeds).reshape(shape),
        table.reshape(*shape, table.shape[1]),
        choices,
    )
