"""Plays whole episodes from given seeds, and records them step by step."""

import math
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import torch

from navsim.agents.policy import Policy
from navsim.env.environment import Environment
from navsim.env.scoring import Step
from navsim.env.state import BatchState
from navsim.env.task_env import TaskEnv
from navsim.env.types import Array, Episode, State


def run_episodes(
    env: Environment, policy: Policy, seeds: Sequence[int]
) -> Iterator[tuple[Step, Array]]:
    """Play every seed once. Yield each step, with the index of the seed in each environment.

    The first seeds go to the environments in order, and the rest to whichever is free. One with
    nothing left to play has the index -1.
    """
    all_seeds = np.array(seeds)
    envs = np.arange(env.num_envs)
    playing = np.full(env.num_envs, -1)
    waiting = iter(range(len(seeds)))
    free = envs
    while True:
        if len(free):
            playing[free] = [next(waiting, -1) for _ in free]
            if playing.max() < 0:
                break
            # An idle one gets the last seed, in case its simulator steps it anyway.
            env.reset(free, all_seeds[playing[free]])
            policy.reset(free, all_seeds[playing[free]])
            idle = free[playing[free] < 0]
            env.simulation.skip_until_reset(idle)
            policy.skip_until_reset(idle)
        with torch.no_grad():
            action = policy.act(env.state.arrays if policy.privileged else env.observe().numpy())
        step = env.step(action, reset=False)
        yield step, playing
        free = step.done
    env.reset(envs, all_seeds[playing])  # or they would stay skipped


def play(env: Environment, policy: Policy, seeds: Sequence[int]) -> Iterator[tuple[int, Episode]]:
    """Yield each seed's index and its recorded episode, as that ends."""
    recorder = Recorder(env)
    for step, playing in run_episodes(env, policy, seeds):
        for slot, episode in recorder.add(step, np.flatnonzero(playing >= 0)):
            yield int(playing[slot]), episode


class Recorder:
    """Keeps the running episode of each environment."""

    def __init__(self, env: Environment) -> None:
        self._env = env
        self._states = _Buffer(env)
        self._steps = _Buffer(env)
        self._length = np.zeros(env.num_envs, dtype=int)

    def add(self, step: Step, live: Array) -> Iterator[tuple[int, Episode]]:
        """Record these environments, and yield each whose episode has ended, before its reset."""
        t = step.transition
        reward = step.reward
        length = self._length
        fresh = live[length[live] == 0]
        if len(fresh):
            self._states.write(fresh, length, cast(BatchState, t.before).arrays)
        raw = reward.raw_table.numpy().T
        weighted = reward.weighted_table.numpy().T
        step_values = {"action": t.action.numpy(), "raw": raw, "weighted": weighted}
        self._steps.write(live, length, step_values)
        length[live] += 1
        self._states.write(live, length, step.final.arrays)
        for index, slot in enumerate(step.done.tolist()):
            if slot in live:
                measures = {name: float(values[index]) for name, values in step.metrics.items()}
                yield slot, self._episode_in(slot, step, measures)
        length[step.done] = 0

    def _episode_in(self, slot: int, step: Step, measures: dict[str, float]) -> Episode:
        """Return the episode that this step ended in one environment."""
        env = self._env
        t = step.transition
        length = self._length[slot]
        actions, raw, weighted = self._steps.read(slot, length).values()
        return Episode(
            setup=env.setup,
            seed=int(env.seeds[slot]),
            outcome=next(name for name, flag in t.outcome.items() if flag[slot]),
            states=self._states.read(slot, length + 1),
            actions=actions,
            terms=env.manager.names,
            raw=raw,
            weighted=weighted,
            measures=measures,
            truncated=bool(t.truncated[slot]),
        )


class _Buffer:
    """The current episode of each environment, with all of a step's values in one row."""

    def __init__(self, env: TaskEnv) -> None:
        self._shape = (env.num_envs, env.task.max_steps + 1)
        self._shapes: dict[str, tuple[int, ...]] = {}

    def write(self, slots: Array, times: Array, values: State) -> None:
        """Store the values of the environments in `slots`, each at its own place in `times`."""
        rows = np.concatenate([value.reshape(len(times), -1) for value in values.values()], axis=1)
        if not self._shapes:
            self._shapes = {name: value.shape[1:] for name, value in values.items()}
            self._rows = np.zeros((*self._shape, rows.shape[1]), np.float32)
        self._rows[slots, times[slots]] = rows[slots]

    def read(self, slot: int, length: int) -> dict[str, Array]:
        """Return an environment's first `length` rows, split into the named values again."""
        rows = self._rows[slot, :length].astype(float)
        values = {}
        column = 0
        for name, shape in self._shapes.items():
            values[name] = rows[:, column : column + math.prod(shape)].reshape(length, *shape)
            column += math.prod(shape)
        return values
