"""Training speed, and CPU time until a policy succeeds often enough."""

import contextlib
from collections.abc import Callable, Generator, Sequence
from time import process_time
from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from navsim import Array
from navsim.agents.episodes import play
from navsim.agents.features import Features
from navsim.agents.policy import Policy
from navsim.agents.training import train
from navsim.agents.validation import Validation
from navsim.env.types import SEEDS, Setup
from navsim.runs.build import evaluation_env, evaluation_setup, trainer_for, training_env

from .plain import PlainEnv
from .stepping import Work, config_for

TARGET = 0.95
EPISODES = 200
FAST_EPISODES = 1000
GROWTH = 1.15  # a policy is evaluated each time its training has grown by this factor

Training = Generator[tuple[int, Callable[[], Policy]], None, None]  # after each update


def ours(seed: int, *overrides: str) -> Training:
    cfg = config_for(f"seed={seed}", *overrides)
    with training_env(cfg) as env:
        trainer = trainer_for(cfg, env)

        def policy() -> Policy:
            return cfg.learner.load_policy(trainer.policy_state(), env.observed, env.actions)

        for _ in train(env, trainer, cfg.settings.steps):
            yield env.env_steps, policy


class Predicting(Policy):
    """A Stable-Baselines3 model, behind a function."""

    def __init__(self, predict: Callable[[Array], Array]) -> None:
        self._predict = predict

    def act(self, observation: Array) -> Array:
        return self._predict(observation)


def usual(seed: int, budget: int) -> Training:
    """Stable-Baselines3's PPO with its defaults, and with rewards normalised."""
    task = config_for().task
    env = VecNormalize(DummyVecEnv([lambda: PlainEnv(task)]), norm_obs=False)
    model = PPO("MlpPolicy", env, seed=seed, device="cpu")
    features = Features({name: task.quantities()[name] for name in task.observations})

    def policy() -> Policy:
        return Predicting(lambda seen: model.predict(features.encode(seen), deterministic=True)[0])

    with contextlib.closing(env):
        while model.num_timesteps < budget:
            model.learn(model.n_steps, reset_num_timesteps=False)
            yield model.num_timesteps, policy


def evaluator() -> Callable[[Policy], bool]:
    """Whether a policy reaches the target on the validation episodes, in PyBullet."""
    cfg = config_for()
    env = evaluation_env(cfg, evaluation_setup(cfg, "pybullet", "validation"), 0)

    def passes(policy: Policy) -> bool:
        failures = 0
        for _, episode in play(env, policy, SEEDS["validation"][:EPISODES]):
            failures += not episode.success
            if failures > round((1 - TARGET) * EPISODES):
                return False
        return True

    return passes


def fast_evaluator() -> Callable[[Policy], float]:
    """Return a function that gives a policy's success on validation episodes, in `fast`."""
    env = evaluation_env(config_for(), Setup("fast", FAST_EPISODES, "validation"), 0)
    return lambda policy: Validation.play(env, policy, FAST_EPISODES).rates["success"]


def times_to_targets(
    training: Training,
    score: Callable[[Policy], float],
    targets: Sequence[float],
    clock: Callable[[], float] = process_time,
    first: int = 20_000,
) -> list[dict[str, Any]]:
    """Return, for each target, when the score first reached it, or else when training ended.

    The clock stops while a policy is evaluated.
    """
    results: list[dict[str, Any]] = [{"reached": False} for _ in targets]

    def check(policy: Policy, steps: int, seconds: float) -> None:
        scored = score(policy)
        for target, result in zip(targets, results, strict=True):
            if not result["reached"]:
                result.update(reached=scored >= target, cpu_seconds=seconds, steps=steps)

    seconds = 0.0
    evaluated_at = 0
    began = clock()
    for steps, policy in training:
        seconds += clock() - began
        if steps >= max(GROWTH * evaluated_at, first):
            evaluated_at = steps
            check(policy(), steps, seconds)
            if all(result["reached"] for result in results):
                return results
        began = clock()
    if evaluated_at < steps:
        check(policy(), steps, seconds)
    return results


def time_to_target(
    training: Training,
    passes: Callable[[Policy], bool],
    clock: Callable[[], float] = process_time,
    first: int = 20_000,
) -> dict[str, Any]:
    """Return when a policy first passed, or else when training ended."""
    (result,) = times_to_targets(training, passes, [True], clock, first)
    return result


def our_updates(count: int, *overrides: str) -> Work:
    training = ours(0, "sim=fast", "steps=1e9", *overrides)
    cfg: Any = config_for("sim=fast")

    def work() -> int:
        for _ in range(count):
            next(training)
        return int(count * cfg.settings.num_envs * cfg.learner.rollout)

    return work
