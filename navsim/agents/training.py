"""The training loop, for any learner."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from navsim.agents.learner import Trainer
from navsim.common.errors import ConfigError
from navsim.env.environment import Environment

Row = dict[str, float]  # logged keys


def train(env: Environment, trainer: Trainer, budget: int | None) -> Iterator[tuple[Row, float]]:
    """After each update, yield the logged keys and the fraction of the budget that is spent."""
    progress = trainer.progress(env.env_steps, budget)
    while progress < 1:
        before = env.env_steps
        logged = trainer.update()
        if env.env_steps == before:
            raise ConfigError(f"{type(trainer).__name__}.update must call env.step at least once.")
        progress = min(trainer.progress(env.env_steps, budget), 1.0)
        row = {
            "env_steps": env.env_steps,
            **env.curves(),
            **{f"weight/{name}": weight for name, weight in env.manager.weights.items()},
            **_prefixed("influence", trainer.influence()),
            **_prefixed("learner", logged or {}),
        }
        yield row, progress


def _prefixed(prefix: str, values: Mapping[str, float]) -> Row:
    """Return the finite values, under their logged keys."""
    numbers = {name: _plain(value) for name, value in values.items()}
    return {f"{prefix}/{name}": value for name, value in numbers.items() if math.isfinite(value)}


def _plain(number: float) -> float:
    """Return a Python float. JSON takes neither torch's numbers nor NumPy's."""
    plain: float = number.item() if hasattr(number, "item") else number
    return plain


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep torch and NumPy to one thread.

    Small networks gain nothing from more, and sums would depend on their number.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"):  # NumPy's
            yield
    finally:
        torch.set_num_threads(threads)
