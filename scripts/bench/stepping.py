"""Steps a CPU-second, with resets, all terms scored and their curves kept."""

import tracemalloc
from collections.abc import Callable
from statistics import median
from time import process_time

import numpy as np

from navsim import Array
from navsim.config.composer import Composer
from navsim.config.run_config import RunConfig
from navsim.runs.build import training_env

from .plain import PlainEnv

Work = Callable[[], int]  # does a slice of work, and returns how many steps that was


def config_for(*overrides: str) -> RunConfig:
    return Composer().compose([*overrides, "workers=1"])


def wandering(count: int) -> Array:
    """Mostly forward, so that episodes end about as often as they do in training."""
    return np.random.default_rng(0).uniform((0, -1), (1, 1), (64, count, 2)).astype(np.float32)


def plain_steps(length: int) -> Work:
    env = PlainEnv(config_for().task)
    actions = wandering(1)
    env.reset(seed=0)

    def work() -> int:
        for step in range(length):
            if any(env.step(actions[step % len(actions), 0])[2:4]):
                env.reset()
        return length

    return work


def our_steps(length: int, *overrides: str) -> Work:
    env = training_env(config_for(*overrides))
    actions = wandering(env.num_envs)

    def work() -> int:
        for step in range(length):
            env.step(actions[step % len(actions)])
            if step % 32 == 31:
                env.curves()
        return length * env.num_envs

    return work


def rates(works: dict[str, Work], rounds: int) -> dict[str, float]:
    """Each one's median rate. They take turns, so that a busy spell slows them all alike."""
    measured: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(rounds + 1):
        for name, work in works.items():
            began = process_time()
            steps = work()
            measured[name].append(steps / (process_time() - began))
    return {name: median(values[1:]) for name, values in measured.items()}  # the first warms up


def peak_memory(prepare: Callable[[], Work]) -> int:
    """Bytes that Python and NumPy hold at most while the work is prepared and done."""
    tracemalloc.start()
    prepare()()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
