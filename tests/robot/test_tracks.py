"""Tracked people: in the exported controller, and in a recording."""

import runpy

import numpy as np
import pandas as pd
import pytest
import ros_messages as ros
from helpers import TINY
from pytest import approx

import navsim
from navsim_tasks.navigation.deploy.controller import OF_PEOPLE

pytestmark = pytest.mark.filterwarnings("ignore::navsim.common.log.NavsimWarning")
REWARD = ["rewards=social", "score.goal=[10,0]", "scene.pedestrians=2"]


def exported(*overrides):
    navsim.train([*TINY, *overrides, "out=run"])
    described = navsim.export("run")
    return runpy.run_path("run/controller.py")["Controller"]("run"), described["lidar"]["angles"]


@pytest.mark.slow
@pytest.mark.parametrize("robot", ["coco_wheeled", "holonomic"])
def test_given_tracks_the_controller_commands_what_the_policy_did(robot):
    observations = f"task.observations=[lidar,goal,{','.join(OF_PEOPLE)}]"
    crowd = ["scene=crossing", "scene.pedestrians=8", "scene.radius=3", "task.max_steps=50"]
    controller, angles = exported(*crowd, f"robot={robot}", observations)
    policy = navsim.load_policy("run")
    nearest = []
    with navsim.make_env(from_run="run") as env:
        for seed in range(4):
            observation, earlier = env.reset(seed=seed)
            observation, _, *ends, info = env.step(policy.act(observation))
            while not any(ends):
                facing = np.exp(1j * info["yaw"])
                goal = complex(*info["position"]) + facing * complex(*info["goal"])
                own = complex(*info["velocity"]) / facing
                velocities = (info["crowd_positions"] - earlier["crowd_positions"]) / 0.1
                command = controller.step(
                    ranges=info["lidar"],
                    angle_min=angles[0],
                    angle_increment=angles[1] - angles[0],
                    pose=(*info["position"], info["yaw"]),
                    velocity=(own.real, own.imag, info["turn_rate"]),
                    goal=(goal.real, goal.imag),
                    people=np.hstack([info["crowd_positions"], velocities])[::-1],
                )
                nearest.append(info["time_to_collision"])
                earlier = info
                observation, _, *ends, info = env.step(policy.act(observation))
                assert command == approx(info["command"], abs=2e-3)
    assert len(nearest) > 50 and min(nearest) < 1


@pytest.mark.slow
def test_without_tracks_it_rests_and_with_none_in_sight_it_drives():
    controller, _ = exported("scene=frontal")
    inputs = np.full(360, np.inf), 0, np.radians(1), (0, 0, 0), (0, 0, 0), (6, 0)
    for people in (None, [(1, 2)], [(1, 2, np.nan, 0)], [(1, 2, 0, 0), (1,)], (1, 2, 0, 0), {1: 2}):
        assert not controller.step(*inputs, people=people).any()
        assert controller.status.startswith("no people")
    controller.step(*inputs, people=[])
    assert controller.status == "driving"


def passing(seconds):
    """Someone who comes toward a robot at 0.2 m/s, and passes 0.9 m to its right after 5 s."""
    return 6 - seconds, -0.9, -1, 0


def assert_passing_is_scored(path):
    (episode,) = navsim.score(path, REWARD)["episodes"]
    assert episode["metrics"]["min_pedestrian_distance"] == approx(0.35, abs=1e-3)
    # It is within 0.5 m while they are under sqrt(1.05² - 0.9²) = 0.54 m apart along x.
    assert episode["metrics"]["time_in_personal_space"] == approx(0.9, abs=0.01)
    gaps = 6 - 1.2 * np.arange(1, 50) / 10
    wrong_side = (1 - np.hypot(gaps, 0.9) / 5).clip(0).sum()
    assert episode["terms"]["keep_right"]["raw"] == approx(wrong_side, abs=0.9)


def test_a_bags_people_are_scored_in_their_own_frame():
    tf = ros.message("tf2_msgs/TFMessage", transforms=[ros.transform("map", "odom", (2, 1, 0))])
    tracks = [
        ("/tracker/people", 5 + t, ros.people(5 + t, "map", [np.add(passing(t), (2, 1, 0, 0))]))
        for t in np.arange(0, 10.1, 0.25)
    ]
    assert_passing_is_scored(ros.write("bag", [*ros.straight(steps=100), *tracks, ("/tf", 5, tf)]))


@pytest.mark.parametrize("has_velocities", [True, False])
@pytest.mark.parametrize("every", [1, 3, 10])
def test_a_tables_people_are_scored(has_velocities, every):
    times = np.arange(101) / 10
    table = pd.DataFrame({"time": times, "x": 0.2 * times, "y": 0, "yaw": 0})
    parts = ["x", "y", "vx", "vy"][: 4 if has_velocities else 2]
    for part, values in zip(parts, passing(times), strict=False):
        table[f"person_1_{part}"] = pd.Series(values + 0 * times)[::every]
    table[["person_2_x", "person_2_y"]] = np.nan
    table.to_csv("drive.csv", index=False)
    assert_passing_is_scored("drive.csv")


def test_tracks_that_stop_are_left_out(cli):
    tracks = [("/people", 5, ros.people(5, "odom", [passing(0)]))]
    outcome = cli("score", str(ros.write("bag", [*ros.straight(steps=100), *tracks])), *REWARD)
    assert "The people are left out" in outcome.err and "keep_right" in outcome.out
