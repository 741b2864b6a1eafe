"""The training loop, for any learner."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from navsim.env.environment import Environment, Step
from navsim.learn.curves import Curves
from navsim.learn.ppo import PPO
from navsim.learn.q_learning import QLearning
from navsim.learn.settings import LearnerSettings, PPOSettings
from navsim.reward.manager import RewardManager

Learner = PPO | QLearning


def make_learner(
    env: Environment, settings: LearnerSettings, steps: int | None, seed: int, device: str
) -> Learner:
    if isinstance(settings, PPOSettings):
        assert steps is not None
        return PPO(env, settings, steps, seed, device)
    return QLearning(env, settings, seed)


def training_rows(
    env: Environment, manager: RewardManager, learner: Learner
) -> Iterator[dict[str, float]]:
    """Train to the end of the budget, yielding the logged keys after each update."""
    curves, steps = Curves(env.num_envs), learner.steps
    manager.set_step(steps)

    def take(action: Tensor) -> Step:
        nonlocal steps
        step = env.step(action)
        curves.record(step)
        steps += env.num_envs
        manager.set_step(steps)
        return step

    while learner.progress < 1:
        losses = learner.iterate(take)
        yield {
            "env_steps": steps,
            **curves.row(),
            **{f"weight/{name}": weight for name, weight in manager.weights.items()},
            **{f"learner/{name}": value for name, value in losses.items()},
        }


@contextmanager
def one_thread() -> Iterator[None]:
    """Small networks gain nothing from threads, and sums would depend on their number."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
