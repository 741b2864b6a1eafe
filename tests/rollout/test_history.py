import numpy as np
import pytest
from helpers import TINY, env_of, trained
from pytest import approx

import navsim
from navsim import Setup
from navsim.agents.episodes import play
from navsim.runs.build import evaluation_env

NOISY = ["sim=fast", "task.noise.lidar=0.1", "task.observation_delay=1", "task.max_steps=5"]


def test_it_stacks_what_the_policy_saw_in_this_episode():
    with env_of(*NOISY, num_envs=2) as plain, env_of(*NOISY, "task.history=3", num_envs=2) as env:
        seen, action = [], np.full((2, 2), 0.7)
        for step in range(12):
            seen = [*(seen if step % 5 else [plain.observe()] * 2), plain.observe()]
            assert np.array_equal(env.observe(), np.hstack(seen[:-4:-1]))
            plain.step(action), env.step(action)
            final = np.hstack([plain.observe_final(), *seen[:-3:-1]])
            assert np.array_equal(env.observe_final(), final)


@pytest.mark.parametrize("memory", ["task.history=4", "learner=recurrent_ppo"])
@pytest.mark.parametrize("sim", ["fast", "pybullet"])
def test_an_episode_does_not_depend_on_the_one_before(memory, sim):
    cfg, _, _, policy = trained(*TINY, memory, "task.noise.lidar=0.05")

    def actions_in_the_last(seeds):
        with evaluation_env(cfg, Setup(sim, 1, "test"), 0) as env:
            return list(play(env, policy, seeds))[-1][1].actions

    alone = actions_in_the_last([7])
    assert np.ptp(alone, axis=0).min() > 0
    assert np.array_equal(actions_in_the_last([3, 7]), alone)
    assert np.array_equal(actions_in_the_last([5, 4, 7]), alone)


def test_a_loaded_policy_keeps_the_history_of_named_readings(cli, refused):
    cli("train", *TINY, "task.history=3", "out=run")
    policy = navsim.load_policy("run")
    with navsim.make_env(from_run="run") as env:
        for seed in (0, 1):
            observation, info = env.reset(seed=seed)
            policy.reset()
            for _ in range(5):
                action = policy.act(observation)
                assert policy.act(info) == approx(action)
                observation, *_, info = env.step(action)
    assert "task.history=3" in refused("eval", "run", "task.history=2")
