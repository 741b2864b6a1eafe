import re
from dataclasses import asdict

import numpy as np
import pytest
import shapely
from helpers import ROOT, compose, env_of
from pytest import approx

from navsim.agents.episodes import play
from navsim.agents.policy import POLICIES
from navsim_tasks.navigation.geometry.orca import avoiding, nearest_allowed
from navsim_tasks.navigation.planners.cost_to_go import value_at
from navsim_tasks.navigation.planners.local_map import LocalMap, columns_of, gap_at

PLANNERS = ["dwa", "mppi", "pure_pursuit", "orca"]


def played(name, *overrides, seeds=range(8), num_envs=2):
    policy, words = POLICIES[name](), ["sim=fast", *overrides]
    inputs = f"task.observations=[{','.join(policy.inputs(compose(*words).task))}]"
    with env_of(*words, inputs, num_envs=num_envs, split="validation") as env:
        policy.prepare(env.task, env.observed)
        return [e for _, e in sorted(play(env, policy, seeds), key=lambda pair: pair[0])]


@pytest.mark.parametrize(
    ("name", "robot"),
    [
        (name, robot)
        for name in PLANNERS
        for robot in ("coco_wheeled", "holonomic", "coco_steered")
        if (name, robot) != ("orca", "coco_steered")
    ],
)
def test_it_gets_through_dense_clutter(name, robot):
    episodes = played(name, f"robot={robot}", "scene.obstacles=30", "task.noise.lidar=0.03")
    assert sum(episode.success for episode in episodes) >= 7


@pytest.mark.parametrize("name", PLANNERS)
def test_it_stops_at_a_heading(name):
    pose = ["task.goal_heading=true", "task.arrival_speed=0.1", "task.arrival_radius=0.3"]
    assert all(episode.success for episode in played(name, *pose, "scene=open", seeds=range(4)))


def test_orca_crosses_a_crowd():
    episodes = played("orca", "experiment=crowd", "scene.pedestrians_yield=true", seeds=range(20))
    assert sum(episode.success for episode in episodes) >= 18


@pytest.mark.parametrize("name", PLANNERS)
def test_an_episode_depends_on_its_seed_alone(name):
    short = ["scene=urban", "task.max_steps=15"]
    (alone,), among = played(name, *short, seeds=[5], num_envs=1), played(name, *short)
    assert np.array_equal(alone.actions, among[5].actions)


def test_the_map_remembers_a_wall_and_goes_round_it():
    robot, nobody = compose("robot.lidar.rays=360").task.robot, np.zeros(0)
    local, angles = LocalMap(robot, 2, 0.5, 0), robot.lidar.angles
    local.add_scan(np.where(abs(angles) <= np.pi / 4, 1 / np.cos(angles), 5), nobody, 0)
    local.move(0.2, np.pi / 2, 0.1)  # the wall, 2 m long, now lies 0.8 m to the right
    assert local.points.imag == approx(-0.8)
    local.plan(-1.6j)
    # Two tangents to a circle of the robot's radius round the wall's end, and the arc between.
    apart = np.hypot(1, 0.8)
    way = 2 * np.sqrt(apart**2 - 0.09) + 0.6 * (np.arctan2(1, 0.8) + np.arcsin(0.3 / apart))
    assert way <= value_at(local.to_go, 0j) < way + 4 * local.cell
    local.add_scan(np.full(360, 5.0), nobody, 0)
    assert len(local.points) == 0


def test_a_plan_stays_where_it_was_made_until_it_is_stale():
    local = LocalMap(compose().task.robot, 2, 0.5, 0)
    local.plan(3 + 0j)
    first = local.to_go.grid
    local.move(0.3, np.pi / 2, 0.1)  # the waypoint is now 2.7 m to the right
    local.plan(-2.7j)
    assert local.to_go.grid is first and value_at(local.to_go, 0j) == approx(2.7, abs=0.02)
    assert local.path(1, -2.7j) == approx(-1j, abs=0.02)
    local.plan(2.7j)  # another waypoint
    assert local.path(1, 2.7j) == approx(1j, abs=0.02)
    second = local.to_go.grid
    local.move(0j, 0, 0.6)
    local.plan(2.7j)
    assert local.to_go.grid is not second


@pytest.mark.parametrize("outline", [(0.0, 0.0, 0.3), (0.4, 0.2, 0.0)])
def test_the_gap_to_the_points_is_shapelys(outline):
    length, width, radius = outline
    body = shapely.box(-length, -width, length, width) if length else shapely.Point(0, 0)
    rng = np.random.default_rng(0)
    for _ in range(100):
        around = rng.uniform(-1.5, 1.5, (9, 2))
        centre, facing = complex(*rng.normal(size=2)), np.exp(1j * rng.uniform(0, 7))
        points = shapely.points(around)
        inside = shapely.contains(body, points)
        gaps = np.where(inside, -1, 1) * shapely.distance(body.boundary if length else body, points)
        found = gap_at(columns_of(centre + facing * (around @ [1, 1j])), centre, facing, outline)
        assert found == approx(gaps.min() - radius, abs=1e-5)


def test_it_does_not_plan_for_an_environment_with_no_episode(monkeypatch):
    commands, command = [], POLICIES["dwa"].command
    monkeypatch.setattr(POLICIES["dwa"], "command", lambda *a: commands.append(1) or command(*a))
    episodes = played("dwa", seeds=range(3), num_envs=8)
    assert len(commands) == sum(episode.steps for episode in episodes)


def test_orcas_change_is_the_least_that_just_avoids_a_meeting():
    rng, times = np.random.default_rng(0), np.linspace(0, 2, 2001)
    positions = rng.uniform(0.8, 3, 100) * np.exp(2j * np.pi * rng.random(100))
    velocities = rng.uniform(0, 2, 100) * np.exp(
        1j * (np.angle(positions) + rng.normal(0, 0.6, 100))
    )

    def nearest(velocity):
        return abs(positions - times[:, None] * velocity).min(axis=0)

    pairs = zip(positions, velocities, strict=True)
    normals, bounds = np.array([avoiding(*pair, 0j, 0.6, 2.0, 0.1, 1.0) for pair in pairs]).T
    changes = (bounds - (velocities / normals).real) * normals
    assert nearest(velocities + changes) == approx(0.6, abs=1e-3)
    assert (nearest(velocities + changes + 0.05 * normals) > 0.6).all()
    meets = nearest(velocities) < 0.6
    assert 20 < meets.sum() < 80
    for turn in np.exp(2j * np.pi * np.arange(12) / 12):
        assert ((nearest(velocities + 0.95 * changes * turn) < 0.6) == meets).all()


def test_orca_meets_its_constraints_or_breaks_them_equally():
    # At most 0.5 along x, which is hard; at least 0.3 along y; and then at most -0.1 along y.
    normals, bounds = np.array([-1, 1j, -1j]), np.array([-0.5, 0.3, 0.1])
    assert nearest_allowed(0.2 + 0.4j, 1.0, normals[:2], bounds[:2], 1) == 0.2 + 0.4j
    assert nearest_allowed(1 + 0j, 1.0, normals[:2], bounds[:2], 1) == approx(0.5 + 0.3j)
    assert nearest_allowed(1 + 0j, 1.0, normals, bounds, 1) == approx(0.5 + 0.1j, abs=1e-3)


def test_the_manual_has_every_parameter_with_its_default():
    listed, owners = {name: {} for name in PLANNERS}, []
    table = (ROOT / "docs/compare.md").read_text().partition("| planner | parameter")[2]
    for line in table.partition("\n\n")[0].splitlines()[2:]:
        whose, keys, values = (re.findall(r"[\w.]+", cell) for cell in line.split("|")[1:4])
        owners = PLANNERS if whose == ["all"] else whose or owners
        for name in owners:
            listed[name] |= dict(zip(keys, map(float, values), strict=True))
    assert listed == {name: asdict(POLICIES[name]()) for name in PLANNERS}
