"""Motors and odometry as a real robot has them, against responses worked out by hand."""

import math

import numpy as np
import pytest
from helpers import TINY, compose, env_of, trained
from pytest import approx

import navsim

OPEN = ["scene=layout", "scene.start=[-8,0,0]", "scene.goal=[8,0]", "scene.bounds=[-10,-10,10,10]"]


def held(action, steps, *overrides, num_envs=1):
    """Returns the states after each step, and the last observation."""
    with env_of(*OPEN, *overrides, num_envs=num_envs) as env:
        env.reset(seeds=np.arange(num_envs))
        states = [env.step(np.tile(action, (num_envs, 1))).final.arrays for _ in range(steps)]
        return {name: np.array([s[name] for s in states]) for name in states[0]}, env.observe()


@pytest.mark.parametrize(("sim", "error"), [("fast", 1e-6), ("pybullet", 0.02)])
def test_speeds_follow_the_lag_and_the_gain(sim, error):
    """In PyBullet the velocities jitter by about 0.01, even with exact motors."""
    words = [f"sim={sim}", "task.motor_lag=0.5", "task.motor_gain=0.8"]
    states, _ = held([0.2, 0.1], 15, *words)  # which the rate limits allow in one step
    rise = 0.2 * 0.8 * (1 - np.exp(-0.1 * np.arange(1, 16) / 0.5))
    assert states["forward_speed"][:, 0] == approx(rise, abs=error)
    assert states["turn_rate"][:, 0] == approx(0.5 * rise, abs=error)
    assert states["command"][-1, 0] == approx([0.2, 0.1])


@pytest.mark.parametrize("sim", ["fast", "pybullet"])
def test_the_dead_band_is_a_fraction_of_each_limit(sim):
    words = [f"sim={sim}", "robot.limits.speed=0.5", "task.dead_band=0.2"]
    states, _ = held([0.25, 0.15], 10, *words)
    assert (states["speed"][-1, 0], states["turn_rate"][-1, 0]) == approx((0.125, 0), abs=0.005)


def test_a_range_is_drawn_for_each_episode_and_each_part_of_the_command():
    words = ["sim=fast", "task.motor_gain=[0.5,1]"]
    states, _ = held([1, 1], 8, *words, num_envs=200)
    gains = np.column_stack([states["speed"][-1], states["turn_rate"][-1]])
    assert np.percentile(gains, [0, 50, 100]) == approx([0.5, 0.75, 1], abs=0.04)
    assert abs(np.corrcoef(gains.T)[0, 1]) < 0.2
    assert held([1, 1], 8, *words)[0]["speed"][-1, 0] == gains[0, 0]


def test_a_cars_wheels_lag_and_stop_at_full_lock_while_its_policy_sees_what_it_asked():
    words = ["sim=fast", "robot=racecar", "task.observations=[steering]", "task.motor_lag=1"]
    lock = compose(*words).task.actions().limits[1]
    states, seen = held([0, 1], 60, *words, "task.motor_gain=2")
    assert states["steering"][4, 0] < lock / 2
    assert states["steering"][-1, 0] == approx(lock, rel=0.01)
    assert held([0, 1], 5, *words)[1].item() == seen.item() == approx(lock)


def test_drift_misleads_the_policy_and_nothing_else():
    words = ["sim=fast", "task.observations=[waypoint,position]"]
    true, _ = held([1, 0], 50, *words, num_envs=20)
    states, seen = held([1, 0], 50, *words, "task.odometry_drift=0.1", num_envs=20)
    assert all((states[name] == true[name]).all() for name in true)
    driven = states["position"][-1, 0, 0] + 8
    errors = seen.numpy()[:, 2:] - states["position"][-1]
    assert np.linalg.norm(errors, axis=1) == approx(0.1 * driven, rel=1e-4)
    assert seen.numpy()[:, :2] == approx(states["waypoint"][-1] - errors, abs=1e-4)
    assert np.ptp(np.arctan2(*errors.T)) > math.pi


def test_under_any_delay_a_policy_sees_the_command_that_it_gave_last():
    delays = ["task.action_delay=3", "task.observation_delay=2"]
    states, seen = held([0.5, -1], 1, "sim=fast", "task.observations=[command]", *delays)
    assert seen[0].tolist() == [0.5, -1] and not states["command"].any()


@pytest.mark.parametrize("key", ["motor_lag", "odometry_drift", "motor_gain"])
def test_a_curriculum_moves_them_in_fractions(key):
    ramp = f"+curriculum.harder={{key:task.{key},start:0.2,stages:3}}"
    rows = trained(*TINY, f"task.{key}=1", "learner.rollout=8", ramp).rows
    assert sorted({row["curriculum/harder"] for row in rows}) == approx([0.2, 0.6, 1])


@pytest.mark.parametrize("words", [["task.motor_lag=[0,1]"], ["task.odometry_drift=0.1"]])
def test_a_fixed_world_is_then_played_many_times(words):
    assert navsim.train([*TINY, *OPEN, *words])["eval"]["episodes"] == 4


@pytest.mark.parametrize("word", ["motor_lag=-1", "dead_band=10", "motor_gain=[1.2,0.8]"])
def test_impossible_motors_are_refused(refused, word):
    assert "or [low, high]" in refused("train", f"task.{word}")
