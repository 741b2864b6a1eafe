"""Routes and people respect walls."""

from itertools import pairwise

import numba
import numpy as np
import pytest
import shapely
from floor_plans import (
    as_layout,
    as_map,
    crosses_a_wall,
    floor_plan,
    outline_of,
    walls_of,
    waypoints_of,
)
from helpers import DATA, compose, env_of, needs_data
from pytest import approx
from scipy.spatial.distance import pdist

import navsim
from navsim import Setup
from navsim.agents.policy import POLICIES
from navsim_tasks.navigation.deploy import controller_settings
from navsim_tasks.navigation.deploy.controller import Route, Scan
from navsim_tasks.navigation.geometry.shapes import shapes_of
from navsim_tasks.navigation.geometry.sight import is_clear
from navsim_tasks.navigation.scenes.scene import Scene, register_scene
from navsim_tasks.navigation.world.layout import Layout

pytestmark = pytest.mark.filterwarnings("ignore::navsim.common.log.NavsimWarning")


def test_a_line_is_clear_as_shapely_finds_it():
    rng, answers = np.random.default_rng(0), []
    compiled = numba.njit(lambda *arguments: is_clear(*arguments))
    for k in range(600):
        x, y, length, width, yaw = rng.uniform((-2, -2, 0.02, 0.02, 0), (2, 2, 2, 1, 3))
        shapes = shapes_of(x, y, length, width, yaw) if k % 3 else shapes_of(x, y, radius=width)
        start, end = map(tuple, rng.uniform(-4, 4, (2, 2)))
        margin = rng.choice([0, 0.3])
        gap = shapely.LineString([start, end]).distance(outline_of(shapes[0]))
        answers.append(compiled(shapes, start, end, margin))
        assert answers[-1] == (gap > margin)
    assert 0.3 < np.mean(answers) < 0.8


def wander(env, steps):
    """Yields what a policy sees. Half of the robots follow their waypoints, and the rest stray."""
    rng, strays = np.random.default_rng(0), np.arange(env.num_envs) % 2 == 1
    for step in range(steps):
        state = env.state.arrays
        yield state
        if step % 15 == 0:
            turns = rng.uniform(-1, 1, env.num_envs)
        error = np.arctan2(*state["waypoint"].T[::-1])
        action = np.column_stack([np.cos(error).clip(0), 2 * error])
        action[strays] = np.column_stack([np.where(state["contact"], -1, 1), turns])[strays]
        env.step(action)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", [as_layout, as_map])
@pytest.mark.parametrize(
    "more",
    [[], ["robot=jackal"], ["task.on_success=next_goal", "robot.lidar.range=1"]],
    ids=["round", "jackal", "next_goal"],
)
def test_no_waypoint_is_behind_a_wall(form, seed, more):
    plan, longer = floor_plan(seed, door=1.1), 0
    with env_of(*form(plan), *more, "task.on_collision=continue", num_envs=24) as env:
        for state in wander(env, 350):
            assert not crosses_a_wall(plan, state["position"], waypoints_of(state)).any()
            assert (state["route_distance"] >= state["goal_distance"] - 1e-3).all()
            longer += (state["route_distance"] > state["goal_distance"] + 2).sum()
    assert longer > 500


@pytest.mark.parametrize("planner", ["dwa", "pure_pursuit"])
def test_a_robot_that_has_strayed_is_led_to_its_goal(planner):
    policy, words = (
        POLICIES[planner](),
        [*as_layout(floor_plan(0, door=1.1)), "task.max_steps=2000"],
    )
    inputs = ",".join(policy.inputs(compose(*words).task))
    words += ["task.on_collision=continue", "task.on_success=continue"]
    with env_of(*words, f"task.observations=[{inputs}]", num_envs=12) as env:
        rng, arrived = np.random.default_rng(0), np.zeros(12, bool)
        for step in range(250):
            if step % 15 == 0:
                turns = rng.uniform(-1, 1, 12)
            env.step(
                np.column_stack([np.where(env.state.arrays["clearance"] < 0.15, -1, 1), turns])
            )
        policy.prepare(env.task, env.observed)
        policy.reset(np.arange(12), np.arange(12))
        for _ in range(450):
            env.step(policy.act(env.observe().numpy()))
            arrived |= env.state.arrays["goal_distance"] < 1
            if arrived.all():
                break
    assert arrived.sum() >= 11


@pytest.mark.parametrize("seed", range(3))
def test_no_drive_earns_more_progress_than_it_makes(seed):
    progress = "+rewards.terms.nearer={type:progress,quantity:route_distance,weight:1}"
    words = [*as_layout(floor_plan(seed, door=1.1)), "task.max_steps=1000", progress]
    words += ["task.on_collision=continue", "task.on_success=continue"]
    with env_of(*words, num_envs=24) as env:
        rng, earned = np.random.default_rng(0), np.zeros(24)
        began = env.state.arrays["route_distance"].copy()
        for step in range(400):
            if step % 15 == 0:
                turns = rng.uniform(-1, 1, 24)
            action = np.column_stack([np.where(env.state.arrays["contact"], -1, 1), turns])
            earned += env.step(action).reward.raw["nearer"].numpy()
        assert (earned <= began - env.state.arrays["route_distance"] + 1e-2).all()


TWO_ROOMS = {"bounds": [0, 0, 10, 6], "walls": [[[5, 0], [5, 4]]]}
ACROSS = ["scene.start=[2,1,0]", "scene.goal=[8,1]", "robot=holonomic"]


def drive_to(env, point):
    """Returns the waypoint there."""
    for _ in range(150):
        action = np.subtract(point, env.state.arrays["position"][0])
        env.step([[*action / max(np.hypot(*action), 1), 0]], reset=False)
    assert env.state.arrays["position"][0] == approx(point, abs=0.02)
    return waypoints_of(env.state.arrays)[0]


def test_a_lost_waypoint_goes_back_to_the_door():
    with env_of(*as_layout(TWO_ROOMS), *ACROSS, "task.max_steps=1000") as env:
        drive_to(env, (4, 5))
        assert drive_to(env, (6, 5)) == approx((8, 1), abs=1e-3)
        drive_to(env, (4, 5))
        assert drive_to(env, (2, 1))[1] > 4
        # No way is shorter than the two lines that touch the wall's end.
        assert 2 * np.hypot(3, 3) < env.state.arrays["route_distance"][0] < 10


@pytest.mark.parametrize("seed", range(4))
def test_one_narrow_door_leaves_the_other_corners_their_room(seed):
    plan = floor_plan(seed, door=0.7)  # the Jackal fits through, but cannot turn there
    task, walls, rooms = compose(*as_layout(plan), "robot=jackal").task, walls_of(plan), []
    for episode in range(10):
        layout = task.layout(Setup("fast", 1), episode)
        route = shapely.LineString([layout.start[:2], *layout.route])
        assert route.distance(walls) > 0.19  # half of the robot's width, less a centimetre or two
        rooms += shapely.distance(shapely.points(layout.route[:-1]), walls).tolist()
    assert np.median(rooms) > 0.31  # its corners' reach


def scan_in(plan, position, reach=5):
    """The points of a lidar with 360 beams, for a robot that faces along x."""
    ways = np.exp(1j * np.radians(np.arange(360)))
    ends = np.add(position, reach * np.column_stack([ways.real, ways.imag]))
    beams = shapely.linestrings([[position, end] for end in ends])
    ranges = shapely.distance(shapely.Point(position), shapely.intersection(beams, walls_of(plan)))
    return Scan(np.nan_to_num(ranges, nan=np.inf), 0, np.radians(1)).points(0j, 0)


PATH = [(2, 1), (4.6, 4.4), (5.4, 4.4), (8, 1)]


def controllers_waypoint(route, position, more=()):
    points = np.append(scan_in(TWO_ROOMS, position), more)
    found = route.inputs({"position": position, "yaw": 0}, PATH[-1], PATH, points)
    return found["waypoint"] + position


def test_the_controllers_waypoint_stays_in_sight():
    route = Route(controller_settings(compose().task))
    there = [*np.linspace((2, 1), (4, 5), 20), *np.linspace((4, 5), (6.2, 5), 10)]
    waypoints = [controllers_waypoint(route, position) for position in [*there, *there[::-1]]]
    assert not crosses_a_wall(TWO_ROOMS, [*there, *there[::-1]], waypoints).any()
    assert waypoints[len(there)] == approx((8, 1)) and waypoints[-1][1] > 4


def test_the_controller_leads_a_robot_back_out_of_a_side_room():
    plan = {"bounds": [0, 0, 12, 6], "walls": [[[0, 2], [2.5, 2]], [[3.5, 2], [12, 2]]]}
    route, path = Route(controller_settings(compose().task)), [(1, 1), (11, 1)]

    def waypoint_at(position):
        found = route.inputs(
            {"position": position, "yaw": 0}, path[-1], path, scan_in(plan, position)
        )
        assert not crosses_a_wall(plan, [position], [position + found["waypoint"]])[0]
        return found["waypoint"]

    for start, end in pairwise([(1, 1), (3, 1), (3, 3.2), (7, 3.2)]):
        for position in np.linspace(start, end, 30):
            waypoint_at(position)
    for _ in range(200):
        way = waypoint_at(position)
        position = position + way * min(0.1 / max(np.hypot(*way), 1e-9), 1)
    assert position == approx((11, 1))


def test_someone_on_the_path_does_not_hold_the_controllers_waypoint_back():
    person = complex(1.3, 1.7) + 0.25 * np.exp(1j * np.linspace(0, 6.2, 30))
    route = Route(controller_settings(compose().task))
    assert controllers_waypoint(route, (2, 1), person) == approx(PATH[1])


@pytest.mark.parametrize("robot", ["coco_wheeled", "jackal"])
def test_the_controllers_route_leads_through_a_building(robot):
    plan = floor_plan(1, door=1.3)
    words = [*as_layout(plan), f"robot={robot}", "robot.lidar.rays=360", "task.max_steps=1"]
    task = compose(*words).task
    for seed in range(4):
        layout, route = task.layout(Setup("fast", 1), seed), Route(controller_settings(task))
        position = layout.start[:2]
        for _ in range(100):
            points = scan_in(plan, position, task.robot.lidar.range)
            found = route.inputs(
                {"position": position, "yaw": 0}, layout.goal, layout.route, points
            )
            if found["goal_distance"] < 0.5:
                break
            moved = position + 0.3 * found["waypoint"] / found["waypoint_distance"]
            assert not crosses_a_wall(plan, [position], [moved])[0]
            position = moved
        assert found["goal_distance"] < 0.5


@pytest.mark.slow
@pytest.mark.parametrize("robot", ["coco_wheeled", "jackal"])
@pytest.mark.parametrize(
    "place",
    ["plan", *(pytest.param(name, marks=needs_data) for name in ("depot", "stata_basement"))],
)
def test_the_planners_cross_a_building(place, robot):
    on_map = ["sim=fast", "scene=map", f"scene.path={DATA}/ros_maps/{place}.yaml"]
    words = as_layout(floor_plan(0)) if place == "plan" else on_map
    words += [f"robot={robot}", "task.max_steps=400", "eval.episodes=20", "workers=1"]
    for variant in navsim.compare(["pure_pursuit", "dwa"], words)["variants"]:
        assert variant["metrics"]["success_rate"]["mean"] >= 0.85, variant["name"]


def beside_someone(between, *overrides, pace=0.0):
    """A robot at the origin, and a person 1.05 m to its left: a gap of half a metre."""

    @register_scene("beside")
    class Beside(Scene):
        def layout(self, seed, constraints):
            walk = np.array([[(0, 1.05), (30, 1.05)]], float)
            ends = np.zeros(3), np.array([9.0, 0])
            return Layout(between, (-3, -3, 12, 3), *ends, itineraries=walk, paces=np.array([pace]))

    space = "+rewards.terms.space={type:personal_space,weight:-1,margin:1}"
    return env_of("sim=fast", "scene=beside", "scene.pedestrians=1", space, *overrides)


WALL, POST = shapes_of(0, 0.35, 20, 0.02), shapes_of(0, 0.5, radius=0.1)


@pytest.mark.parametrize(
    ("between", "is_seen"), [(WALL, False), (POST, True)], ids=["wall", "post"]
)
def test_a_person_counts_unless_a_wall_is_between(between, is_seen):
    with beside_someone(between) as env:
        step = env.step([[0, 0]])
    state = step.final.arrays
    assert state["pedestrian_clearance"][0] == approx(0.5 if is_seen else 5)
    assert step.reward.raw["space"].item() == approx(0.5 if is_seen else 0)
    assert np.hypot(*state["pedestrian_positions"][0, 0]) == approx(1.05 if is_seen else 5)
    for name in ("pedestrian_mask", "pedestrian_cues", "pedestrian_risks"):
        assert state[name].any() == is_seen


def test_a_post_hides_nobody_from_a_small_robot():
    wide_post = shapes_of(0, 0.6, radius=0.13)
    with beside_someone(wide_post, "robot.footprint.radius=0.1") as env:
        assert env.state.arrays["pedestrian_clearance"][0] == approx(1.05 - 0.25 - 0.1)


def test_seeing_through_walls_changes_the_observation_alone():
    with beside_someone(WALL, "task.sees_through_walls=true") as env:
        state = env.state.arrays
    assert (state["pedestrian_mask"][0, 0], state["pedestrian_clearance"][0]) == (1, 5)


@pytest.mark.parametrize(("between", "swerves"), [(WALL, False), (WALL[:0], True)], ids=str)
def test_nobody_makes_way_for_a_robot_behind_a_wall(between, swerves):
    with beside_someone(between, "scene.pedestrians_yield=true", pace=1.0) as env:
        env.step([[0, 0]])
        assert (env.simulation.world.shapes[0, 0, 1] > 1.051) == swerves


CORRIDOR = {"bounds": [0, 0, 14, 2], "walls": []}


@pytest.mark.parametrize(
    "scene",
    [[*as_layout(CORRIDOR), "scene.pedestrians=6"], ["scene=urban", "scene.pedestrians=30"]],
    ids=["corridor", "urban"],
)
def test_people_start_apart(scene):
    task = compose(*scene).task
    for seed in range(100):
        assert pdist(task.layout(Setup("fast", 1), seed).itineraries[:, 0]).min() >= 0.5


def test_a_crowd_that_cannot_start_apart_is_refused(refused):
    assert "Lower scene.pedestrians" in refused(
        "train", *as_layout(CORRIDOR), "scene.pedestrians=100"
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("dt", [0.1, 0.5])
def test_nobody_walks_through_a_wall(seed, dt):
    plan = floor_plan(seed, door=1.1)
    words = [*as_layout(plan), "scene.pedestrians=8", f"task.dt={dt}", "task.on_collision=continue"]
    with env_of(*words, num_envs=16) as env:
        world, before = env.simulation.world, None
        for state in wander(env, 280):
            places = world.shapes[:, :8, :2].copy()
            goes_on = state["step"] > 0
            if goes_on.any():
                strides = before[goes_on].reshape(-1, 2), places[goes_on].reshape(-1, 2)
                assert not crosses_a_wall(plan, *strides).any()
            before = places
