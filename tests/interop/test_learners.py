import gymnasium
import numpy as np
import pytest
import torch
import wandb
from bench.plain import PlainEnv
from helpers import compose, env_of
from pytest import approx
from rsl_rl.runners import OnPolicyRunner
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from wandb_stand_in import offline_run

import navsim
from navsim.agents.features import Features
from navsim.rsl_rl import RslRlEnv
from navsim.sb3 import TermCurvesCallback


def sb3_curves(make, steps, folder):
    env = VecNormalize(make_vec_env(make, 4, seed=0))
    with wandb.init(
        mode="offline",
        dir=folder,
        settings=wandb.Settings(x_disable_stats=True, x_disable_machine_info=True),
    ):
        model = PPO(
            "MlpPolicy", env, n_steps=256, batch_size=256, learning_rate=2e-3, seed=0, device="cpu"
        )
        model.learn(steps, TermCurvesCallback())
    return offline_run(folder)["history"]


@pytest.mark.slow
def test_sb3_learns_cartpole_through_the_wrapper(tmp_path):
    terms = {"alive": {"type": "alive", "weight": 1}, "fall": {"type": "failure", "weight": -5}}

    def make():
        return navsim.RewardWrapper(
            gymnasium.make("CartPole-v1"), lambda seen, info: {}, {"terms": terms}
        )

    first, *_, last = sb3_curves(make, 12_000, tmp_path)
    assert last["reward/alive"] == last["episode/length"] > 3 * first["episode/length"]
    assert first["reward/fall"] == -5 * first["outcome/failure"] == -5


@pytest.mark.slow
def test_sb3_learns_to_navigate(tmp_path):
    near = ["sim=fast", "scene=open", "scene.goal_distance=[2,4]", "task.max_steps=60"]
    first, *_, last = sb3_curves(lambda: navsim.make_env(near), 14_000, tmp_path)
    assert last["outcome/success"] > first["outcome/success"] + 0.15
    assert last["reward/velocity"] > 50 > first["reward/velocity"]
    assert last["reward/arrival"] == approx(2000 * last["outcome/success"])


def test_rsl_rl_learns_and_logs_the_terms():
    net = {"class_name": "MLPModel", "hidden_dims": [64, 64], "obs_normalization": True}
    settings = {
        "num_steps_per_env": 32,
        "save_interval": 100,
        "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
        "actor": {**net, "distribution_cfg": {"class_name": "GaussianDistribution"}},
        "critic": net,
        "algorithm": {"class_name": "PPO"},
    }
    torch.manual_seed(0)
    env = RslRlEnv(["sim=fast", "task.max_steps=50"], 64, reward_scale=0.01)
    OnPolicyRunner(env, settings, log_dir="log").learn(15)
    velocity = EventAccumulator("log").Reload().Scalars("reward/velocity")
    assert velocity[-1].value > velocity[0].value + 100


def test_the_benchmarks_baseline_is_the_same_task():
    plain = PlainEnv(compose().task)
    with env_of() as ours:
        features = Features(ours.observed)
        ours.reset(seeds=np.array([3]))
        seen, _ = plain.reset(options={"episode": 3})
        assert seen == approx(features.encode(ours.observe())[0].numpy(), abs=0.01)
        for _ in range(10):
            info = plain.step(np.array([0.4, 0.0]))[4]
            paid = ours.step(np.array([[0.4, 0.0]])).reward.weighted
    assert info["reward_terms"] == approx({name: pay.item() for name, pay in paid.items()}, abs=0.1)
