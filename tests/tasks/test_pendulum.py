import math

import numpy as np
import pytest
from helpers import Acting, env_of, play
from pytest import approx

from navsim.agents.evaluation import evaluate

UPRIGHT = "task.start={position:0,speed:0,angle:0,angular_speed:0}"


@pytest.mark.parametrize("sim", ["pybullet", "fast"])
def test_a_push_from_upright_gives_the_textbook_accelerations(sim):
    # For a rod of mass m and length L on a cart of mass M, the cart's is a = 4F / (4M + m),
    # and the pole's is -3a / 2L.
    with env_of("task=pendulum", f"sim={sim}", UPRIGHT) as env:
        after = env.step(np.ones((1, 1))).transition.after
    acceleration = 4 * 10 / 4.1
    assert after["cart_speed"].item() == approx(acceleration * 0.02, rel=0.005)
    assert after["pole_speed"].item() == approx(-1.5 * acceleration * 0.02, rel=0.005)


def test_the_simulators_agree():
    actions = np.random.default_rng(0).uniform(-1, 1, (30, 4, 1))
    finals = []
    for sim in ("pybullet", "fast"):
        with env_of("task=pendulum", f"sim={sim}", num_envs=4) as env:
            for action in actions:
                env.step(action, reset=False)
            finals.append(env.observe().numpy())
    assert finals[0] == approx(finals[1], abs=2e-3)


def test_success_takes_250_steps_in_a_row():
    with env_of("task=pendulum", "sim=fast", UPRIGHT) as env:
        ((_, episode),) = play(env, lambda env: np.zeros((1, 1)), [0])
    assert (episode.outcome, episode.steps, episode.rewards.sum()) == ("success", 250, 20)


def test_balance_distance():
    with env_of("task=pendulum", "sim=fast", num_envs=5) as env:
        readings = env.observe().numpy()[:, :4]
        expected = np.square(readings / [0.2, 0.25, math.radians(5), 0.5]).sum(axis=1)
        assert env.state["balance_distance"].numpy() == approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("behaviour", "outcome"),
    [
        ("solve", "success"),
        ("fall", "pole_fell"),
        ("run_to_rail", "rail_limit"),
        ("dodge/aside", "timeout"),
        ("dodge/briefly", "timeout"),
    ],
)
def test_scripts_do_what_they_say(behaviour, outcome):
    with env_of("task=pendulum", "sim=fast", num_envs=20) as env:
        control = env.task.behaviours(env.setup)[behaviour].start(range(20))
        episodes = play(env, lambda env: control(env.state.arrays), range(20))
        assert {episode.outcome for _, episode in episodes} == {outcome}


def test_doing_nothing_fails():
    with env_of("task=pendulum", num_envs=50) as env:
        result = evaluate(env, Acting(lambda seen: 0 * seen[:, :1]), 200).summary
    assert result.success_rate < 0.01
    assert list(result.outcomes) == ["success", "pole_fell", "rail_limit", "timeout"]
    assert result.metrics["peak_action"] == result.metrics["success_from_angle_2_to_4_deg"] == 0
