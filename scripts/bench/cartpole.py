"""Time until PPO balances Gymnasium's CartPole: ours, and Stable-Baselines3's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from navsim.agents.policy import Policy
from navsim.env.types import SEEDS
from navsim.workers.forking import stop_server
from navsim_tasks.gym.env_pool import stop_idle

from .learning import TARGET, Predicting, Training, ours, time_to_target

NAME = "CartPole-v1"
EPISODES = 40
BUDGET = 300_000
# Settings that suit CartPole, with a learning rate and a clip that fall over 100,000 steps.
TUNED: dict[str, Any] = {
    "n_steps": 32,
    "batch_size": 256,
    "gae_lambda": 0.8,
    "gamma": 0.98,
    "n_epochs": 20,
}


def race(seed: int) -> dict[str, dict[str, Any]]:
    """By the wall clock on one core, since our environments run in a process of their own."""
    trainings = {
        "ours": ours(
            seed, "task=gym", f"task.id={NAME}", "task.success=env_truncated", "workers=1"
        ),
        "defaults": _usual(seed, is_tuned=False),
        "tuned": _usual(seed, is_tuned=True),
    }
    results = {}
    with _one_core():
        for name, training in trainings.items():
            results[name] = time_to_target(training, _passes, perf_counter, first=2000)
            training.close()
            stop_idle()
            stop_server()  # so that each seed includes starting its environments
    return results


def _usual(seed: int, is_tuned: bool) -> Training:
    def falling(start: float) -> Any:
        return lambda _: start * max(1 - model.num_timesteps / 100_000, 0.01)

    env = make_vec_env(NAME, 8 if is_tuned else 1, seed=seed)
    model: Any = PPO("MlpPolicy", env, seed=seed, device="cpu", **(TUNED if is_tuned else {}))
    if is_tuned:
        model.lr_schedule = falling(1e-3)
        model.clip_range = falling(0.2)

    def policy() -> Policy:
        return Predicting(lambda seen: 2 * model.predict(seen, deterministic=True)[0] - 1)

    while model.num_timesteps < BUDGET:
        model.learn(model.n_steps * model.n_envs, reset_num_timesteps=False)
        yield model.num_timesteps, policy


def _passes(policy: Policy) -> bool:
    env = gymnasium.make(NAME)
    failures = 0
    for seed in SEEDS["validation"][:EPISODES]:
        (seen, _) = env.reset(seed=seed)
        fell = False
        late = False
        while not (fell or late):
            seen, _, fell, late, _ = env.step(int(policy.act(seen[None]).item() > 0))
        failures = failures + fell
        if failures > round((1 - TARGET) * EPISODES):
            return False
    return True


@contextmanager
def _one_core() -> Iterator[None]:
    """Where the system allows it. Child processes inherit it."""
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    if cores:
        os.sched_setaffinity(0, [min(cores)])
    try:
        yield
    finally:
        if cores:
            os.sched_setaffinity(0, cores)
