"""rsl_rl's PPO and Stable-Baselines3's, training on navsim's fast environment."""

import contextlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from rsl_rl.runners import OnPolicyRunner
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize
from tensordict import TensorDict

from navsim import Array
from navsim.agents.features import Features
from navsim.agents.policy import Policy
from navsim.agents.sb3.vec_env import EncodedEnv, Scales
from navsim.rsl_rl import RslRlEnv
from navsim.runs.build import training_env

from .learning import Predicting, Training
from .stepping import Work, config_for

HIDDEN = [64, 64]
FORWARD = torch.tensor([0.5, 0.0])  # the mean action at the start, as navsim has it


@dataclass(frozen=True)
class Settings:
    """The settings that both libraries have."""

    num_envs: int = 1024
    rollout: int = 32
    epochs: int = 1
    minibatch: int = 512
    learning_rate: float = 3e-3
    clip: float = 0.2
    entropy: float = 0.01
    initial_std: float = 0.6
    normalises_inputs: bool = True
    is_adaptive: bool = False  # rsl_rl's own schedule of the learning rate, and not a linear fall


# The best for their time, of a dozen tries and of five, on a seed that the races do not use.
RSL_RL = Settings(learning_rate=1.5e-3, entropy=0.003)
SB3 = Settings(learning_rate=6e-3, entropy=0.003, clip=0.4)


def rsl_rl_runner(settings: Settings, seed: int) -> OnPolicyRunner:
    torch.manual_seed(seed)
    network: dict[str, Any] = {
        "class_name": "MLPModel",
        "hidden_dims": HIDDEN,
        "activation": "relu",
        "obs_normalization": settings.normalises_inputs,
    }
    noise = {"class_name": "GaussianDistribution", "init_std": settings.initial_std}
    config = {
        "num_steps_per_env": settings.rollout,
        "save_interval": 10**9,
        "check_for_nan": False,
        "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
        "actor": {**network, "distribution_cfg": noise},
        "critic": network,
        "algorithm": {
            "class_name": "PPO",
            "num_learning_epochs": settings.epochs,
            "num_mini_batches": settings.num_envs * settings.rollout // settings.minibatch,
            "learning_rate": settings.learning_rate,
            "schedule": "adaptive" if settings.is_adaptive else "fixed",
            "clip_param": settings.clip,
            "entropy_coef": settings.entropy,
        },
    }
    env = RslRlEnv(["sim=fast", f"seed={seed}"], settings.num_envs, reward_scale=0.002)
    with contextlib.redirect_stdout(io.StringIO()):
        return OnPolicyRunner(env, config)


def rsl_rl(seed: int, budget: int, settings: Settings = RSL_RL) -> Training:
    """Train with rsl_rl, and yield after each update."""
    runner = rsl_rl_runner(settings, seed)
    actor = runner.get_inference_policy()
    *_, last_layer = (part for part in actor.modules() if isinstance(part, torch.nn.Linear))
    last_layer.bias.data[:] = FORWARD

    def predict(encoded: Array) -> Array:
        inputs = TensorDict({"policy": torch.from_numpy(encoded)}, batch_size=[len(encoded)])
        action: Array = runner.get_inference_policy()(inputs).numpy()
        return action

    batch = settings.num_envs * settings.rollout
    for steps in range(0, budget, batch):
        if not settings.is_adaptive:
            for group in runner.alg.optimizer.param_groups:
                group["lr"] = settings.learning_rate * (1 - steps / budget)
        runner.learn(1)
        yield steps + batch, lambda: _on_encoded(predict)


def sb3(seed: int, budget: int, settings: Settings = SB3) -> Training:
    """Train with Stable-Baselines3, and yield after each update."""
    cfg = config_for("sim=fast", f"seed={seed}", f"num_envs={settings.num_envs}")
    with training_env(cfg, curves=False) as env:
        encoded = EncodedEnv(env, Scales(env))
        normalised = VecNormalize(encoded, norm_obs=settings.normalises_inputs, clip_reward=100)
        model = PPO(
            "MlpPolicy",
            normalised,
            learning_rate=lambda _: settings.learning_rate * max(1 - env.env_steps / budget, 0),
            n_steps=settings.rollout,
            batch_size=settings.minibatch,
            n_epochs=settings.epochs,
            clip_range=settings.clip,
            ent_coef=settings.entropy,
            policy_kwargs={
                "net_arch": HIDDEN,
                "activation_fn": torch.nn.ReLU,
                "log_std_init": torch.tensor(settings.initial_std).log().item(),
            },
            seed=seed,
            device="cpu",
        )
        model.policy.action_net.get_parameter("bias").data[:] = FORWARD

        def predict(seen: Array) -> Array:
            return model.predict(normalised.normalize_obs(seen), deterministic=True)[0]

        while env.env_steps < budget:
            model.learn(1, reset_num_timesteps=False)
            encoded.take_seen()  # or they would pile up
            yield env.env_steps, lambda: _on_encoded(predict)


def rsl_rl_updates(count: int) -> Work:
    """Return updates with the same environment, networks, rollout and minibatches as ours."""
    cfg: Any = config_for("sim=fast")
    ppo = cfg.learner
    settings = Settings(cfg.settings.num_envs, ppo.rollout, ppo.epochs, ppo.minibatch)
    runner = rsl_rl_runner(settings, seed=0)

    def work() -> int:
        runner.learn(count)
        return count * settings.num_envs * settings.rollout

    return work


def _on_encoded(predict: Callable[[Array], Array]) -> Policy:
    """Return the policy that gives `predict` the observations as navsim encodes them."""
    task = config_for().task
    features = Features({name: task.quantities()[name] for name in task.observations})
    return Predicting(lambda seen: predict(features.encode(seen)))
