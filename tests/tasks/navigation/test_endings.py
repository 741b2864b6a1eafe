"""Contacts and arrivals that end nothing, and goals that have a heading."""

import math

import numpy as np
import pytest
from helpers import TINY, compose, env_of, play, read, rows
from navigation_fixtures import room_map, staged
from pytest import approx

from navsim.audits.quick import quick_audit
from navsim.storage.replays import Replay
from navsim_tasks.navigation.drawing import CONTACT
from navsim_tasks.navigation.geometry.shapes import WALL, distances, shapes_of

LASTING, STAY, ONWARD = (
    "task.on_collision=continue",
    "task.on_success=continue",
    "task.on_success=next_goal",
)
FAR_OFF = shapes_of(50, 50, radius=1)
both_sims = pytest.mark.parametrize("sim", ["sim=pybullet", "sim=fast"])


def episode_of(env, speeds):
    """Straight, with each speed for a step, and then at rest."""
    ahead, speeds = np.eye(1, len(env.actions.names)), iter(speeds)
    ((_, episode),) = play(env, lambda env: ahead * next(speeds, 0), [0])
    return episode


def solved(env, seeds):
    control = env.task.behaviours(env.setup)["solve"].start(seeds)
    return dict(play(env, lambda env: control(env.state.arrays), seeds))


@pytest.mark.slow
@both_sims
@pytest.mark.parametrize(
    ("robot", "nose"),
    [
        ("coco_wheeled", 0.3),
        ("jackal", 0.229),
        ("racecar", 0.228),
        ("holonomic", 0.3),
        ("husky", 0.504),
    ],
)
def test_a_robot_is_stopped_backs_away_and_pays_once_for_each_contact(sim, robot, nose):
    spelt = "+rewards.terms.spelt={expr:collision,weight:-1}"
    walls = "+rewards.terms.walls={type:collision,only:wall,weight:-1}"
    wall = shapes_of(2, 0, 0.5, 4, kind=WALL)
    with staged(wall, sim, LASTING, f"robot={robot}", "task.max_steps=80", spelt, walls) as env:
        episode = episode_of(env, [1] * 30 + [-1] * 10 + [1] * 40)
        metrics, drawing = (
            env.task.metrics(episode),
            Replay.of(env.task, episode).drawing,
        )
    x, contact = episode.states["position"][:, 0], episode.states["contact"]
    assert x[[25, 30, 80]] == approx(1.5 - nose, abs=0.02) and x[40] < x[30] - 0.6
    assert contact[20:31].all() and not contact[35:42].any() and episode.states["speed"][80] < 0.21
    paid = dict(zip(episode.terms, episode.raw.sum(axis=0), strict=True))
    assert paid["collision"] == paid["spelt"] == paid["walls"] == metrics["contacts"] == 2
    assert (episode.outcome, metrics["collision_wall"]) == ("timeout", 1)
    marks = drawing.actors[-1][drawing.actors[-1][:, 6] == CONTACT]
    assert marks[:, 0] == approx([1.5, 1.5], abs=0.03)


@pytest.mark.slow
@both_sims
def test_people_walk_round_a_robot_that_they_hit_and_leave_it_where_it_was(sim):
    crowd = "scene=crossing", "scene.radius=1.5", "scene.pedestrians=3", "task.max_steps=150"
    with env_of(sim, LASTING, *crowd, "robot=jackal") as env:
        states = episode_of(env, [0.5] * 15).states
    assert states["hit_pedestrian"].any() and not states["hit_pedestrian"][20:].all()
    assert np.ptp(states["position"][25:], axis=0).max() < 0.02
    assert np.linalg.norm(states["pedestrian_positions"], axis=2).min() > 0.208 + 0.3


def test_contacts_stand_beside_success(cli):
    out = cli("train", *TINY, LASTING, "scene.obstacles=45", "task.max_steps=60", "out=run").out
    contacts = read("run/result.json")["eval"]["metrics"]["contacts"]
    assert f"on average: contacts {contacts:g}" in out and rows("run")[-1]["metric/contacts"] > 0


@pytest.mark.parametrize(("driven", "outcome"), [(30, "success"), (50, "timeout"), (10, "timeout")])
def test_with_continue_only_the_end_counts_and_the_learner_looks_past_it(driven, outcome):
    late = "+rewards.terms.late={type:timeout,weight:-1}"
    with staged(FAR_OFF, "sim=fast", STAY, "task.max_steps=60", late, goal=(3.0, 0.0)) as env:
        episode = episode_of(env, [1] * driven)
        metrics = env.task.metrics(episode)
        last = [env.step(np.array([[k < driven, 0]])).transition for k in range(60)][-1]
    assert (episode.outcome, episode.steps) == (outcome, 60)
    assert (last.truncated, last.terminated, last.success) == (True, False, episode.success)
    assert episode.raw.sum(axis=0)[[0, -1]].tolist() == [episode.success, not episode.success]
    assert metrics.get("time_to_goal") == (approx(2.3) if episode.success else None)


def test_next_goals_are_counted_paid_and_never_jump_within_a_step():
    progress = "+rewards.terms.gain={type:progress,weight:1}"
    with env_of("sim=fast", ONWARD, progress, "task.max_steps=600", num_envs=4) as env:
        task, episodes = env.task, solved(env, range(4)).values()
    for episode in episodes:
        arrivals = np.flatnonzero(episode.raw[:, 0]) + 1
        assert episode.success and task.metrics(episode)["goals_per_minute"] == len(arrivals) >= 3
        assert abs(episode.raw[:, -1]).max() < 0.11
        afresh = episode.states["goal_distance"][arrivals[arrivals < 600] + 1]
        assert afresh.min() > 3.8 and afresh.max() < 16.2


@pytest.mark.slow
@pytest.mark.parametrize("scene", ["urban", "map", "layout", "crossing"])
def test_next_goals_are_free_and_reached_in_any_scene(scene):
    own = {"map": [f"scene.path={room_map()}"], "layout": ["scene.obstacles=9"]}.get(scene, [])
    with env_of(
        "sim=fast",
        ONWARD,
        f"scene={scene}",
        "scene.pedestrians=0",
        "task.max_steps=700",
        *own,
        num_envs=3,
    ) as env:
        task, setup, episodes = env.task, env.setup, solved(env, range(3))
    for seed, episode in episodes.items():
        states, shapes = episode.states, task.layout(setup, seed).shapes
        goals = states["position"] @ [1, 1j] + np.exp(1j * states["yaw"]) * (
            states["goal"] @ [1, 1j]
        )
        assert states["goals_reached"][-1] >= 2
        assert all(distances(shapes, g.real, g.imag).min(initial=9) > 0.45 for g in goals[::20])


def test_a_fixed_goal_sends_the_robot_all_the_way_back_and_forth():
    ends = "scene=layout", "scene.start=[-3,0,0]", "scene.goal=[3,0]", "task.max_steps=600"
    with env_of("sim=fast", ONWARD, *ends) as env:
        episode = solved(env, [0])[0]
    x = episode.states["position"][np.flatnonzero(episode.raw[:, 0]) + 1, 0]
    assert x[:6] == approx([2, -2] * 3, abs=0.3)


def test_a_rule_of_the_config_decides_when_the_next_goal_comes():
    rule = 'task.success="goal_distance < 2"', "task.success_hold=3"
    with env_of("sim=fast", ONWARD, "scene=open", *rule) as env:
        episode = solved(env, [0])[0]
    first = episode.raw[:, 0].argmax() + 1
    assert (episode.states["goal_distance"][first - 3 : first + 2] < 2).tolist() == [0, 1, 1, 1, 0]


def test_workers_leave_next_goals_as_they_are():
    def goals(workers):
        with env_of("sim=fast", ONWARD, f"workers={workers}", num_envs=4) as env:
            return [e.states["goal"].tolist() for _, e in sorted(solved(env, range(4)).items())]

    assert goals(2) == goals(1)


@pytest.mark.parametrize(
    ("yaw", "speed", "arrives"), [(0.25, 0.05, True), (0.35, 0.05, False), (-0.25, None, True)]
)
def test_a_goal_pose(yaw, speed, arrives):
    ends = "scene=layout", "scene.start=[0,0,0]", f"scene.goal=[2,0,{yaw}]", "task.max_steps=40"
    pose = (
        "task.goal_heading=true",
        "task.arrival_radius=0.3",
        f"task.arrival_speed={speed or 'null'}",
    )
    with env_of("sim=fast", *ends, *pose) as env:
        assert list(env.observed)[-1] == "goal_heading"
        episode = episode_of(env, [1] * 20)
    assert episode.states["goal_heading_error"] == approx(yaw)
    assert episode.states["goal_heading"][0] == approx([math.cos(yaw), math.sin(yaw)])
    assert (episode.success, episode.steps) == (arrives, 40 if not arrives else 25 if speed else 20)


@pytest.mark.parametrize(
    ("overrides", "verdict"),
    [
        ([STAY], "clear"),
        ([STAY, "rewards=sparse", "+rewards.terms.go={expr:turn_rate,weight:20}"], "loophole"),
        ([STAY, '+rewards.terms.enter={expr:"success_streak==1",weight:2000}'], "loophole"),
        ([LASTING, "rewards.collision_penalty=300"], "loophole"),
        ([ONWARD], "clear"),
        ([ONWARD, "rewards.arrived_reward=100"], "loophole"),
        ([LASTING, "+rewards.terms.lean={expr:contact,weight:100}"], "loophole"),
    ],
)
def test_the_audit_under_each_ending(overrides, verdict):
    assert quick_audit(compose(*overrides)).ranking.verdict == verdict
