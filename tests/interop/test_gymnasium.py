import gymnasium
import hydra
import numpy as np
import pytest
from helpers import TINY, compose, write
from hydra.core.global_hydra import GlobalHydra
from pytest import approx

import navsim
from navsim_tasks.navigation import EnvCfg, RewardCfg

FORWARD = np.array([1, 1])


@pytest.mark.parametrize(
    ("preset", "spelt"),
    [
        ("navigation", RewardCfg()),
        ("safety", RewardCfg(collision_penalty=-500.0)),
        ("precision", RewardCfg(tracking_fine_weight=100, tracking_fine_std=0.5)),
        ("exploration", RewardCfg(collision_penalty=-100, tracking_coarse_weight=20)),
        ("sparse", RewardCfg(preset="sparse")),
    ],
)
def test_each_preset_can_be_spelt_with_the_dataclasses(preset, spelt):
    assert (
        compose(*EnvCfg(robot_type="coco_wheeled", rewards=spelt)).to_dict()
        == compose(f"rewards={preset}").to_dict()
    )


def test_an_env_reports_its_terms_and_never_resets_itself():
    env = navsim.make_env(["task=kart"])
    env.reset()
    steps = [env.step(1) for _ in range(9)]
    observation, reward, terminated, truncated, info = steps[-1]
    assert (observation.tolist(), reward, terminated, truncated) == ([9, 1], 10, True, False)
    assert (info["is_success"], info["failure"], info["outcome"], info["square"]) == (
        True,
        False,
        "success",
        9,
    )
    assert steps[2][4]["reward_terms"] == {"finish": 0, "pad": 2, "progress": 0, "move": 0}


@pytest.mark.parametrize(
    ("mode", "squares", "paid"),
    [("NextStep", [9, 0, 1], [11, 0, 1]), ("SameStep", [0, 1, 2], [11, 1, 1])],
)
def test_a_vector_env_resets_as_its_mode_says(mode, squares, paid):
    envs = navsim.make_vec_env(["task=kart", "rewards=kart_progress"], 2, autoreset_mode=mode)
    envs.reset(seed=0)
    steps = [envs.step(np.array([1, 0])) for _ in range(11)][8:]
    assert [step[0][0, 0] for step in steps] == squares
    assert [step[1].tolist() for step in steps] == [[pay, 0] for pay in paid]
    assert [step[2].tolist() for step in steps] == [[True, False], [False, False], [False, False]]
    assert mode == "NextStep" or steps[0][4]["final_obs"][0].tolist() == [9, 1]


def test_gymnasiums_own_vector_wrappers_work():
    envs = navsim.make_vec_env(["task=kart"], 2)
    envs = gymnasium.wrappers.vector.DictInfoToList(
        gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    )
    envs.reset()
    infos = [envs.step(FORWARD)[4] for _ in range(9)][-1]
    assert infos[1]["episode"]["r"] == 12 and infos[1]["reward_terms"]["finish"] == 10


@pytest.mark.parametrize(("name", "size"), [("Navigation", 38), ("Pendulum", 5), ("Kart", 2)])
def test_gymnasium_ids(name, size):
    env = gymnasium.make(f"navsim.gym:navsim/{name}-v0", render_mode="rgb_array")
    assert env.reset(seed=0)[0].shape == (size,) and env.render().shape[2] == 3
    env.close()
    envs = gymnasium.make_vec(f"navsim/{name}-v0", 3, overrides=["sim=fast"])
    assert envs.reset(seed=0)[0].shape == (3, size)


def test_a_callers_hydra_app_is_left_alone(tmp_path):
    write("theirs/app.yaml", "answer: 42\n")
    with hydra.initialize_config_dir(str(tmp_path / "theirs"), version_base="1.3"):
        theirs = GlobalHydra.instance().hydra
        navsim.make_env(["task=kart"])
        assert GlobalHydra.instance().hydra is theirs and hydra.compose("app").answer == 42


def test_the_wrapper_scores_any_environment():
    terms = {
        "effort": {"type": "action_l2", "weight": -1},
        "nearer": {"type": "progress", "weight": 10, "quantity": "speed"},
        "late": {"type": "timeout", "weight": -5},
    }
    inner = gymnasium.make("Pendulum-v1", max_episode_steps=2)
    env = navsim.RewardWrapper(inner, lambda seen, info: {"speed": seen[2]}, {"terms": terms})
    first, _ = env.reset(seed=0)
    second, reward, _, _, info = env.step(np.float32([1.0]))  # half of its limit of 2
    assert reward == approx(-0.25 + 10 * (abs(first[2]) - abs(second[2])), abs=1e-5)
    assert info["original_reward"] < 0
    *_, terminated, truncated, info = env.step(np.float32([9.0]))
    assert (terminated, truncated, info["outcome"]) == (False, True, "timeout")
    assert (info["reward_terms"]["effort"], info["reward_terms"]["late"]) == (-1, -5)


def test_a_runs_environment_plays_the_rows_of_its_evaluation(cli):
    staged = "+curriculum.more={key:scene.obstacles,start:1}"
    ramp = "+rewards.terms.velocity.schedule={to:3,end:1000}"
    cli("train", *TINY, "eval.sim=pybullet", "task.noise.lidar=0.1", staged, ramp, "out=run")
    policy, rows = navsim.load_policy("run"), navsim.load("run").episodes
    envs = navsim.make_vec_env(num_envs=4, from_run="run")
    observations, _ = envs.reset(options={"episode_seed": rows["seed"][::-1]})
    returns, is_over = np.zeros(4), np.zeros(4, bool)
    while not is_over.all():
        observations, rewards, terminated, truncated, _ = envs.step(policy.act(observations))
        returns += rewards * ~is_over
        is_over |= terminated | truncated
    assert returns[::-1] == pytest.approx(rows["return"].tolist(), rel=1e-4)
    # A plain reset is training's again, with its own episodes.
    fresh = navsim.make_vec_env(num_envs=4, from_run="run")
    assert np.array_equal(envs.reset(seed=1)[0], fresh.reset(seed=1)[0])
    with pytest.raises(navsim.ConfigError, match="for each of the 4"):
        envs.reset(options={"episode_seed": 3})
    envs.close(), fresh.close()
