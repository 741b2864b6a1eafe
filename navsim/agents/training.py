"""The training loop, for any learner."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from navsim.agents.ppo.learner import LearnerSettings, PPOSettings
from navsim.agents.ppo.networks import CHOOSES
from navsim.agents.ppo.trainer import PPO
from navsim.agents.q_learning import QLearning
from navsim.env.environment import Rollout

Learner = PPO | QLearning


def make_learner(
    rollout: Rollout,
    settings: LearnerSettings,
    steps: int | None,
    seed: int,
    device: str,
    earlier: Mapping[str, torch.Tensor] | None = None,
) -> Learner:
    """`earlier` is the state of a policy that it will go on from, and so be of a kind with."""
    if isinstance(settings, PPOSettings):
        assert steps is not None
        chooses = CHOOSES in earlier if earlier else bool(rollout.env.actions.tables)
        return PPO(rollout, settings, steps, seed, device, chooses)
    return QLearning(rollout, settings, seed)


def training_rows(rollout: Rollout, learner: Learner) -> Iterator[dict[str, float]]:
    """Train to the end of the budget, yielding the logged keys after each update."""
    while learner.progress < 1:
        losses = learner.iterate()
        yield {
            "env_steps": rollout.env_steps,
            **rollout.curves(),
            **{f"weight/{name}": weight for name, weight in rollout.manager.weights.items()},
            **{f"learner/{name}": value for name, value in losses.items()},
        }


@contextmanager
def one_thread() -> Iterator[None]:
    """Small networks gain nothing from threads, and sums would depend on their number."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"):  # NumPy's
            yield
    finally:
        torch.set_num_threads(threads)
