import numpy as np
import pytest
from helpers import TINY, compose, env_of, play

import navsim
from navsim import Setup

OPEN = ["sim=fast", "scene=open"]


def test_noise_has_its_deviation_and_reaches_the_policy_alone():
    noise = "task.noise={lidar:0.05,turn_rate:2}"
    with env_of(*OPEN, num_envs=200) as calm, env_of(*OPEN, noise, num_envs=200) as noisy:
        errors = []
        for _ in range(20):
            paid = [each.step(np.full((200, 2), 0.3)).reward.total for each in (calm, noisy)]
            assert paid[0].equal(paid[1])
            errors.append((noisy.observe() - calm.observe()).numpy())
    errors = np.array(errors)
    assert errors.std(axis=(0, 1)) == pytest.approx([0.05] * 32 + [0, 0, 0, 2, 0, 0], rel=0.06)
    rays = errors[:, :, :32]
    for a, b in [
        (rays[1:], rays[:-1]),
        (rays[:, 1:], rays[:, :-1]),
        (rays[..., 1:], rays[..., :-1]),
    ]:
        assert abs(np.corrcoef(a.flat, b.flat)[0, 1]) < 0.02


def test_a_delayed_command_arrives_late_and_the_robot_rests_until_then():
    with env_of(*OPEN, "task.action_delay=2", "task.max_steps=4") as env:
        applied = [env.step(np.array([[k / 10, 0]])).transition.action[0, 0] for k in range(1, 9)]
    assert applied == pytest.approx([0, 0, 0.1, 0.2, 0, 0, 0.5, 0.6])


def test_a_delayed_observation_never_comes_from_the_episode_before():
    words = ["task.observation_delay=2", "task.max_steps=4", "task.observations=[step]"]
    with env_of(*OPEN, *words) as env:
        seen = [env.step(np.zeros((1, 2))) and env.observe().item() for _ in range(7)]
        assert seen == [0, 0, 1, 0, 0, 0, 1]
        env.step(np.zeros((1, 2)))
        assert env.observe_final().item() == 2


def test_an_episodes_seed_alone_decides_its_noise_its_delays_and_its_crowd():
    ranges = ["task.action_delay=[0,2]", "task.noise.lidar=[0,0.3]", "scene.pedestrians=[0,4]"]

    def episodes(num_envs):
        with env_of(
            "sim=fast", "scene=urban", "task.max_steps=5", *ranges, num_envs=num_envs
        ) as env:
            played = dict(play(env, lambda now: now.observe()[:, :2] / 6, range(60)))
        return [played[k] for k in range(60)]

    alone, together = episodes(1), episodes(7)
    for a, b in zip(alone, together, strict=True):
        assert (a.actions == b.actions).all()
        assert (a.states["pedestrian_positions"] == b.states["pedestrian_positions"]).all()
    assert {int((e.actions[:, 0] == 0).sum()) for e in alone} == {0, 1, 2}
    in_town = {int((abs(e.states["crowd_positions"][-1]).max(1) < 50).sum()) for e in alone}
    assert in_town == {0, 1, 2, 3, 4}


def test_obstacles_are_drawn_evenly_from_their_range():
    task = compose("scene.obstacles=[3,6]").task
    counts = [len(task.layout(Setup("fast", 1), seed).shapes) - 4 for seed in range(800)]
    assert np.bincount(counts) == pytest.approx([0, 0, 0, 200, 200, 200, 200], abs=40)


def test_gymnasium_observations_are_noisy_and_its_info_is_true():
    env = navsim.make_env([*OPEN, "task.noise.lidar=0.1"])
    (seen, info), (again, _) = env.reset(seed=0), env.reset(seed=0)
    assert (seen == again).all() and 0.05 < (seen[:32] - info["lidar"]).std() < 0.2


@pytest.mark.parametrize(
    ("override", "said"),
    [
        ("task.noise.lidr=0.1", "Did you mean 'lidar'"),
        ("task.noise.clearance=0.1", "does not observe"),
        ("task.noise.lidar=-1", "task.noise.lidar"),
        ("task.action_delay=[2,0]", "[low, high]"),
        ("task.action_delay=0.5", "a whole number"),
        ("scene.obstacles=[1,2,3]", "scene.obstacles"),
    ],
)
def test_bad_disturbances(refused, override, said):
    assert said in refused("train", *TINY, override)
