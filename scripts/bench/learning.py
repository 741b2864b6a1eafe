"""Training speed, and CPU time until a policy succeeds in 95% of episodes in PyBullet."""

import contextlib
import io
from collections.abc import Callable, Generator
from time import process_time
from typing import Any

import torch
from rsl_rl.runners import OnPolicyRunner
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from navsim.agents.evaluation import acting
from navsim.agents.ppo.networks import Features, Policy
from navsim.agents.training import training_rows
from navsim.env.play import play
from navsim.env.types import SEEDS
from navsim.rsl_rl import RslRlEnv
from navsim.runs.build import evaluation_setup, fixed_rollout, learner_for, training_rollout

from .plain import PlainEnv
from .stepping import Work, recipe_for

TARGET, EPISODES = 0.95, 200
GROWTH = 1.15  # a policy is judged each time its training has grown by this factor

Training = Generator[tuple[int, Policy], None, None]  # the steps and the policy, after each update


def ours(seed: int, *overrides: str) -> Training:
    recipe = recipe_for(f"seed={seed}", *overrides)
    with training_rollout(recipe) as rollout:
        learner = learner_for(recipe, rollout)
        for _ in training_rows(rollout, learner):
            yield rollout.env_steps, learner.policy


def usual(seed: int, budget: int) -> Training:
    """Stable-Baselines3's PPO with its defaults, and with rewards normalised."""
    task = recipe_for().task
    env = VecNormalize(DummyVecEnv([lambda: PlainEnv(task)]), norm_obs=False)
    model = PPO("MlpPolicy", env, seed=seed, device="cpu")
    features = Features({name: task.quantities()[name] for name in task.observations})

    def policy(observation: torch.Tensor) -> torch.Tensor:
        inputs = features.encode(observation).numpy()
        return torch.from_numpy(model.predict(inputs, deterministic=True)[0])

    with contextlib.closing(env):
        while model.num_timesteps < budget:
            model.learn(model.n_steps, reset_num_timesteps=False)
            yield model.num_timesteps, policy


def judge() -> Callable[[Policy], bool]:
    """Whether a policy reaches the target on the validation episodes, in PyBullet."""
    recipe = recipe_for()
    rollout = fixed_rollout(recipe, evaluation_setup(recipe, "pybullet", "validation"), 0)

    def passes(policy: Policy) -> bool:
        failures = 0
        for _, episode in play(rollout, acting(policy), SEEDS["validation"][:EPISODES]):
            failures += not episode.success
            if failures > round((1 - TARGET) * EPISODES):
                return False
        return True

    return passes


def time_to_target(
    training: Training,
    passes: Callable[[Policy], bool],
    clock: Callable[[], float] = process_time,
    first: int = 20_000,
) -> dict[str, Any]:
    """The clock stops while a policy is judged."""
    seconds, judged_at, began = 0.0, 0, clock()
    steps, policy, reached = 0, None, False
    for steps, policy in training:
        seconds += clock() - began
        if steps >= max(GROWTH * judged_at, first):
            judged_at, reached = steps, passes(policy)
            if reached:
                break
        began = clock()
    if policy and judged_at < steps:
        reached = passes(policy)
    return {"reached": reached, "cpu_seconds": seconds, "steps": steps}


def our_updates(count: int, *overrides: str) -> Work:
    training = ours(0, "sim=fast", "steps=1e9", *overrides)
    config: Any = recipe_for("sim=fast").config

    def work() -> int:
        for _ in range(count):
            next(training)
        return int(count * config.num_envs * config.learner.rollout)

    return work


def rsl_rl_updates(count: int) -> Work:
    """The same environment, nets, rollout, epochs and minibatches as ours."""
    config: Any = recipe_for("sim=fast").config
    ppo, batch = config.learner, config.num_envs * config.learner.rollout
    net: dict[str, Any] = {
        "class_name": "MLPModel",
        "hidden_dims": list(ppo.hidden),
        "activation": "relu",
    }
    net["obs_normalization"] = True
    noise = {"class_name": "GaussianDistribution", "init_std": ppo.initial_std}
    settings = {
        "num_steps_per_env": ppo.rollout,
        "save_interval": 10**9,
        "check_for_nan": False,
        "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
        "actor": {**net, "distribution_cfg": noise},
        "critic": net,
        "algorithm": {
            "class_name": "PPO",
            "num_learning_epochs": ppo.epochs,
            "num_mini_batches": batch // ppo.minibatch,
        },
    }
    with contextlib.redirect_stdout(io.StringIO()):
        runner = OnPolicyRunner(RslRlEnv(["sim=fast"], reward_scale=0.01), settings)

    def work() -> int:
        runner.learn(count)
        return int(count * batch)

    return work
