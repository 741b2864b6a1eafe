"""A robot of 7 cm, with a lidar of 30 cm, on a table."""

import pytest
from helpers import compose, env_of
from pytest import approx

import navsim

TABLE = [
    "robot.footprint.radius=0.037",
    "robot.limits={speed:0.13,turn_rate:3,acceleration:1,turn_acceleration:20}",
    "robot.lidar={rays:16,range:0.3}",
    "scene.size=1.5",
    "scene.obstacles=8",
    "scene.obstacle_size=[0.06,0.16]",
    "scene.goal_distance=[0.4,1]",
    "scene.start_margin=0.03",
    "task.arrival_radius=0.05",
    "task.target_speed=0.13",
]


@pytest.mark.parametrize("sim", ["fast", "pybullet"])
def test_it_stops_at_a_wall_where_its_outline_is(sim):
    box = ["scene=layout", "scene.bounds=[0,0,0.6,0.4]", "scene.start_margin=0.03"]
    ends = ["scene.start=[0.4,0.1,0]", "scene.goal=[0.1,0.3]", "task.arrival_radius=0.05"]
    with env_of(*TABLE[:3], *box, *ends, f"sim={sim}") as env:
        assert env.state.arrays["lidar"][0, [0, 4, 8]] == approx([0.3, 0.1, 0.2], abs=1e-5)
        step = env.step([[1, 0]], reset=False)
        while not len(step.done):
            step = env.step([[1, 0]], reset=False)
    assert step.transition.outcome["collision"].item()
    assert step.final.arrays["position"][0] == approx([0.6 - 0.037, 0.1], abs=0.01)


@pytest.mark.parametrize("drive", ["differential", "ackermann", "holonomic"])
def test_the_simulators_agree_on_it(drive):
    assert compose(*TABLE, f"robot.drive={drive}").task.preflight_warnings(["pybullet"]) == []


@pytest.mark.slow
def test_it_learns_and_the_planners_drive_it():
    rewards = ["rewards.terms.tracking_coarse.std=0.5", "rewards.terms.tracking_fine.std=0.1"]
    rewards.append("rewards.arrived_reward=5000")  # at the default, some seeds learn to park
    run = navsim.train([*TABLE, *rewards, "sim=fast", "audit.enabled=false"])["out"]
    for variant in navsim.compare([run, "dwa", "pure_pursuit"], ["eval.episodes=30"])["variants"]:
        assert variant["metrics"]["success_rate"]["mean"] >= 0.85, variant["name"]
