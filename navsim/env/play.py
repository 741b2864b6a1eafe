"""Plays whole episodes from given seeds, and records them step by step."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from torch import Tensor

from navsim.env.environment import Rollout
from navsim.env.task_env import Environment
from navsim.env.types import Array, Episode, State


def play(
    rollout: Rollout, act: Callable[[Rollout], Tensor | Array], seeds: Sequence[int]
) -> Iterator[tuple[int, Episode]]:
    """Yield each seed's index and episode as it ends. Every seed is played exactly once.

    The first seeds go to the environments in order, and the rest to whichever is free.
    """
    env, all_seeds = rollout.env, np.array(seeds)
    slots = np.arange(env.num_envs)
    playing = np.where(slots < len(seeds), slots, -1)  # an index into the seeds, or -1 for none
    waiting = iter(range(env.num_envs, len(seeds)))
    states, steps, length = _Buffer(env), _Buffer(env), np.zeros(env.num_envs, dtype=int)

    def restart(envs: Array) -> None:
        # One with nothing left to play gets the last seed, in case its simulator steps it anyway.
        rollout.reset(envs, all_seeds[playing[envs]])
        env.simulation.skip_until_reset(envs[playing[envs] < 0])
        length[envs] = 0
        states.write(envs, length, env.state.arrays)

    def episode_in(slot: int, outcome: str, measures: dict[str, float], late: bool) -> Episode:
        actions, raw, weighted = steps.read(slot, length[slot]).values()
        visited, seed = states.read(slot, length[slot] + 1), int(env.seeds[slot])
        return Episode(
            env.setup,
            seed,
            outcome,
            visited,
            actions,
            rollout.manager.names,
            raw,
            weighted,
            measures,
            late,
        )

    restart(slots)
    while (playing >= 0).any():
        # Reading each reward at once would undo the scorer's batches.
        latest = [rollout.step(act(rollout), reset=False)]
        while not (len(latest[-1].done) or latest[-1].scored):
            latest.append(rollout.step(act(rollout), reset=False))
        live = np.flatnonzero(playing >= 0)
        for step in latest:
            t, reward = step.transition, step.reward
            raw, weighted = reward.raw_table.numpy().T, reward.weighted_table.numpy().T
            action = t.action.numpy()
            steps.write(live, length, {"action": action, "raw": raw, "weighted": weighted})
            length[:] += 1
            states.write(live, length, step.final.arrays)
        for k, slot in enumerate(step.done.tolist()):
            if playing[slot] < 0:
                continue
            measures = {name: float(values[k]) for name, values in step.metrics.items()}
            outcome = next(name for name, flag in t.outcome.items() if flag[slot])
            yield int(playing[slot]), episode_in(slot, outcome, measures, bool(t.truncated[slot]))
            playing[slot] = next(waiting, -1)
        if len(step.done):
            restart(step.done)
    rollout.reset(slots, all_seeds[playing])  # or they would stay skipped


class _Buffer:
    """The current episode of each environment, with all of a step's values in one row."""

    def __init__(self, env: Environment) -> None:
        self._shape = (env.num_envs, env.task.max_steps + 1)
        self._shapes: dict[str, tuple[int, ...]] = {}

    def write(self, slots: Array, times: Array, values: State) -> None:
        rows = np.concatenate([value.reshape(len(times), -1) for value in values.values()], axis=1)
        if not self._shapes:
            self._shapes = {name: value.shape[1:] for name, value in values.items()}
            self._rows = np.zeros((*self._shape, rows.shape[1]), np.float32)
        self._rows[slots, times[slots]] = rows[slots]

    def read(self, slot: int, length: int) -> dict[str, Array]:
        rows, values, column = self._rows[slot, :length].astype(float), {}, 0
        for name, shape in self._shapes.items():
            values[name] = rows[:, column : column + math.prod(shape)].reshape(length, *shape)
            column += math.prod(shape)
        return values
