import json
import math
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from helpers import ROOT, TINY, compose, read, write
from navigation_fixtures import rover_urdf
from pytest import approx

import navsim
from navsim_tasks.navigation.deploy import controller_settings
from navsim_tasks.navigation.deploy.controller import INPUTS, Route, Scan

LIDAR = controller_settings(compose().task)["lidar"]
RAYS, BEAMS = np.array(LIDAR["angles"]), np.radians(np.arange(360))
STILL = {"pose": (0, 0, 0), "velocity": (0, 0, 0), "goal": (6, 1)}
OPEN = {"ranges": np.full(360, np.inf), "angle_min": 0, "angle_increment": BEAMS[1]}
EVERYTHING = [name for name in INPUTS if name not in ("lateral_speed", "steering")]


def controller_in(folder, **options):
    return runpy.run_path(f"{folder}/controller.py")["Controller"](folder, **options)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    run = navsim.train([*TINY, f"out={tmp_path_factory.mktemp('export')}"])["out"]
    navsim.export(run)
    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    "overrides",
    [
        ["robot=jackal", "robot.lidar.offset=[0.1,0.05]", "task.history=3"],
        ["robot=coco_steered", "task.observations=[lidar,goal,steering,forward_speed,turn_rate]"],
        [
            "robot=holonomic",
            "learner=recurrent_ppo",
            "task.observations=[lateral_speed,lidar,goal]",
        ],
        [
            "learner=sac",
            "learner.warmup=500",
            "task.goal_heading=true",
            f"task.observations=[{','.join(EVERYTHING)}]",
        ],
        ["robot=turtlebot3", "learner=td3", "learner.warmup=500"],
    ],
    ids=lambda overrides: overrides[0],
)
def test_its_commands_are_the_policys(overrides):
    navsim.train([*TINY, *overrides, "out=run"])
    angles = navsim.export("run")["lidar"]["angles"]
    robot, policy = controller_in("run"), navsim.load_policy("run")
    with navsim.make_env(from_run="run") as env:
        for seed in range(3):
            (observation, info), ends = env.reset(seed=seed), []
            robot.reset(), policy.reset()
            while not any(ends):
                facing = np.exp(1j * info["yaw"])
                goal = complex(*info["position"]) + facing * complex(*info["goal"])
                own = complex(*info["velocity"]) / facing
                command = robot.step(
                    ranges=info["lidar"],
                    angle_min=angles[0],
                    angle_increment=angles[1] - angles[0],
                    pose=(*info["position"], info["yaw"]),
                    velocity=(own.real, own.imag, info["turn_rate"]),
                    goal=(goal.real, goal.imag, info["yaw"] + info.get("goal_heading_error", 0)),
                )
                observation, _, *ends, info = env.step(policy.act(observation))
                assert command == approx(info["command"], abs=1e-4)
                assert ends[0] or robot.twist()[2] == approx(info["turn_rate"], abs=1e-3)


def in_a_room(place, angles):
    """The ranges in a room from (-2, -1.5) to (3, 2)."""
    ways = np.exp(1j * angles)
    along = np.where(ways.real > 0, 3 - place.real, 2 + place.real) / (abs(ways.real) + 1e-12)
    across = np.where(ways.imag > 0, 2 - place.imag, 1.5 + place.imag) / (abs(ways.imag) + 1e-12)
    return np.minimum(along, across)


@pytest.mark.parametrize(
    ("count", "first", "way", "place", "yaw"),
    [(360, 0, 1, 0j, 0), (1080, 3, -1, 0.2 - 0.1j, 2.0), (227, -3.1, 1, -0.15j, -0.4)],
)
def test_any_order_and_mounting_gives_the_same_rays(count, first, way, place, yaw):
    step = way * math.tau / count
    scan = Scan(in_a_room(place, first + yaw + step * np.arange(count)), first, step)
    sectors = RAYS[:, None] + np.linspace(-1, 1, 99) * np.pi / 32
    assert scan.as_rays(LIDAR, place, yaw) == approx(in_a_room(0j, sectors).min(axis=1), rel=0.03)


def test_a_thin_post_is_seen_from_every_bearing():
    for beam in range(360):
        rays = Scan(np.where(np.arange(360) == beam, 1.0, 4.0), 0, BEAMS[1]).as_rays(LIDAR, 0j, 0)
        assert rays.min() == approx(1)
        assert abs(np.angle(np.exp(1j * (RAYS[rays.argmin()] - BEAMS[beam])))) <= np.pi / 32 + 1e-3


@pytest.mark.parametrize(
    ("value", "expected"),
    [(np.nan, 2), (0, 2), (0.05, 2), (-1, 2), (np.inf, 5), (3.5, 5), (65.5, 5), (-np.inf, 0.12)],
)
def test_special_values(value, expected):
    ranges = np.where(abs(BEAMS - np.pi) < 0.2, value, 2.0)
    rays = Scan(ranges, 0, BEAMS[1], 0.12, 3.5).as_rays(LIDAR, 0j, 0)
    assert (rays[0], rays[16]) == approx((expected, 2))


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"goal": (0.5, 0.5)}, "arrived"),
        ({"goal": None}, "no goal"),
        ({"pose": (0, np.nan, 0)}, "no pose"),
        ({"velocity": None}, "no velocity"),
        ({"ranges": None}, "no scan"),
        ({"ranges": []}, "invalid"),
        ({"ranges": np.zeros(360)}, "invalid"),
        ({"ranges": np.where(BEAMS < 1.2, np.nan, 3)}, "invalid"),
        ({"path": [(0, 0), (np.inf, 1)]}, "path"),
    ],
)
def test_it_rests_and_then_begins_afresh(exported, change, why):
    robot = controller_in(exported)
    first = robot.step(**OPEN, **STILL)
    assert first.any() and robot.status == "driving" and abs(robot.ramped[0]) <= 0.2 + 1e-9
    assert not robot.step(**OPEN | STILL | change).any() and why in robot.status
    assert robot.twist() == (0, 0, 0) and (robot.step(**OPEN, **STILL) == first).all()


@pytest.mark.parametrize("reading", [0, math.nan, 0.004])
def test_the_status_names_the_reading_that_may_mean_open_space(exported, reading):
    def step(robot, ranges):
        robot.step(
            np.float32(ranges), 0, math.tau / 360, (0, 0, 0), (0, 0, 0), (5, 0), range_min=0.02
        )
        return robot.status

    ranges = np.where(np.arange(360) < 90, 2, reading)
    assert step(controller_in(exported), ranges).endswith(f"set no_return to [{reading:g}]")
    robot = controller_in(exported, no_return=[reading])
    assert step(robot, ranges) == "driving"
    assert step(robot, np.full(360, reading)) == "all of the scan's beams are invalid"


def test_at_the_goal_it_brakes_within_the_rate_limits(exported):
    robot = controller_in(exported)
    robot.ramped[:] = 0.5, -0.4
    ramps = []
    for _ in range(3):
        assert not robot.step([3] * 360, 0, math.tau / 360, (0, 0, 0), (0, 0, 0), (0.5, 0)).any()
        ramps.append(robot.ramped)
    assert np.array(ramps) == approx(np.array([[0.3, -0.1], [0.1, 0], [0, 0]]))


def test_zeros_may_mean_no_return(exported):
    robot = controller_in(exported, zero_is_no_return=True)
    post, given = np.arange(360) == 90, OPEN | STILL
    expected = controller_in(exported).step(**given | {"ranges": np.where(post, 3, np.inf)})
    assert robot.step(**given | {"ranges": np.where(post, 3, 0)}) == approx(expected)
    assert not robot.step(**given | {"ranges": np.zeros(360)}).any()  # its lidar has died


@pytest.mark.slow
def test_a_new_goal_a_spin_and_a_base_that_is_off_centre():
    seen = "task.observations=[goal,step,start_distance]"
    navsim.train([*TINY, "robot=holonomic", "task.arrival_speed=0.1", seen, "out=run"])
    navsim.export("run")
    robot, other = controller_in("run"), STILL | {"goal": (0, 3)}
    for _ in range(50):
        robot.step(**OPEN, **STILL)
    assert (robot.step(**OPEN, **other) == controller_in("run").step(**OPEN, **other)).all()
    for turn_rate, status in ((1, "driving"), (0, "arrived")):
        robot.step(**OPEN, pose=(0, 0, 0), velocity=(0, 0, turn_rate), goal=(0.5, 0))
        assert robot.status == status
    robot = controller_in("run", centre=(0.3, 0))
    robot.ramped = np.array([0.5, 0, 1])
    assert robot.twist() == approx((0.5, -0.3, 1))


@pytest.mark.slow
def test_the_base_is_the_urdfs_root_unless_told_otherwise():
    write("rover.urdf", rover_urdf())  # its centre lies 0.15 m behind its root
    navsim.train([*TINY, "robot.urdf=rover.urdf", "out=run"])
    navsim.export("run")
    for options, status in (({}, "driving"), ({"centre": (0, 0)}, "arrived")):
        robot = controller_in("run", **options)
        robot.step(**OPEN, **STILL | {"goal": (0.9, 0)})
        assert robot.status == status


def test_a_lidar_that_sees_too_little_is_refused(exported):
    robot = controller_in(exported)
    with pytest.raises(ValueError, match=r"covers 270°, and misses 7 of the policy's 32 rays"):
        robot.step(np.ones(271), -0.75 * np.pi, BEAMS[1], **STILL)
    with pytest.raises(ValueError, match=r"robot\.lidar\.range=2"):
        robot.step(**OPEN, **STILL, range_max=2)


@pytest.mark.slow
def test_what_no_robot_can_supply_is_refused(cli):
    cli("train", *TINY, "task.observations=[lidar,clearance,crowd_positions]", "out=seer")
    assert "clearance" in cli("export", "seer").err
    with pytest.raises(ValueError, match="clearance, crowd_positions"):
        controller_in("seer")
    cli("train", *TINY, "task.success=goal_distance < 0.2", "out=own")
    cli("export", "own")
    with pytest.raises(ValueError, match="Give arrival_radius"):
        controller_in("own")
    assert controller_in("own", arrival_radius=0.2).step(**OPEN, **STILL | {"goal": (0.5, 0)}).any()


def test_a_path_is_followed_from_corner_to_corner():
    path = [(x, 0) for x in np.arange(0, 5, 0.05)] + [(5, y) for y in np.arange(0, 6.01, 0.05)]
    wall = 4.4 + 1j * np.arange(0.6, 6, 0.05)

    def waypoint(route, x, y=0):
        odometry = {"position": (x, y), "yaw": 0}
        found = route.inputs(odometry, (5, 6), path, wall - complex(x, y))
        return *(found["waypoint"] + (x, y)), found["route_distance"]

    route = Route(controller_settings(compose().task))
    assert waypoint(route, 0) == approx((5, 0, 11))
    assert waypoint(route, 3) == approx((5, 0, 8))  # near enough, but the wall is in the way
    assert waypoint(route, 4.9, -1)[:2] == approx((5, 6))
    assert waypoint(Route(controller_settings(compose().task)), 5, 3) == approx((5, 6, 3))


def test_waypoints_are_those_of_training():
    """It has a scan where training had the map, so now and then it turns a step apart."""
    words = ["sim=fast", "scene=urban", "scene.pedestrians=0", "robot.lidar.rays=720"]
    task, agreed = compose(*words).task, []
    with navsim.make_env(words) as env:
        for seed in range(8):
            (_, info), ends = env.reset(options={"episode_seed": seed}), []
            layout, route = (
                task.layout(navsim.Setup("fast", 1, "test"), seed),
                Route(controller_settings(task)),
            )
            while not any(ends):
                points = Scan(info["lidar"], -np.pi, np.pi / 360, 0, 5).points(0j, 0)
                found = route.inputs(info, layout.goal, layout.route, points)
                agreed.append(np.allclose(found["waypoint"], info["waypoint"], atol=1e-3))
                error = np.arctan2(*info["waypoint"][::-1])
                *_, terminated, truncated, info = env.step([max(1 - 2 * abs(error), 0), 3 * error])
                ends = terminated, truncated
    assert len(agreed) > 500 and np.mean(agreed) > 0.95


def test_the_folder_stands_alone(exported):
    shutil.copytree(exported, "copy")
    (example,) = re.findall(r"```python\n(.*?)```", Path("copy/README.md").read_text(), re.S)
    code = f"import sys; sys.modules.update(torch=None, navsim=None)\n{example}"
    assert b"driving" in subprocess.check_output([sys.executable, "-c", code], cwd="copy")
    for name in ("policy.onnx", "policy.pt2", "policy.json"):
        assert bytes(ROOT) not in Path("copy", name).read_bytes()
    session = onnxruntime.InferenceSession("copy/policy.onnx")
    assert session.run(None, {"observation": np.ones((5, 38), np.float32)})[0].shape == (5, 2)


@pytest.mark.slow
def test_export_keeps_the_users_own_files(exported, cli, refused):
    shutil.copytree(exported, "run")
    cli("export", "run")
    write("run/controller.py", "# edited")
    assert "was edited since" in refused("export", "run")


@pytest.mark.slow
def test_an_older_run_gets_a_controller_too(cli):
    shutil.copytree(ROOT / "tests/release/format_1/run", "run")
    cli("export", "run")
    assert read("run/policy.json")["lidar"] == LIDAR
    assert controller_in("run").step(**OPEN, **STILL)[0] > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("robot", ["coco_wheeled", "coco_steered"])
def test_it_drives_in_another_simulator(robot):
    navsim.train(["sim=fast", "eval.sim=fast", f"robot={robot}", "audit.enabled=false", "out=run"])
    navsim.export("run")
    said = subprocess.check_output([sys.executable, ROOT / "tests/irsim_drive.py", "run", "10"])
    assert json.loads(said.splitlines()[-1])["success"] >= 8


@pytest.mark.slow
@pytest.mark.parametrize("stopped_at", ["policy.onnx", "policy.json"])
def test_an_export_that_stops_part_way_is_whole_or_refused(exported, monkeypatch, stopped_at):
    slow = navsim.train([*TINY, "robot.limits.speed=0.2", "out=slow"])["out"]
    navsim.export(slow, ["out=policy"])
    replace = Path.replace

    def stop(draft, path):
        if Path(path).name == stopped_at:
            raise KeyboardInterrupt
        return replace(draft, path)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stop)
        navsim.export(exported, ["out=policy"])
    if stopped_at == "policy.onnx":
        assert abs(controller_in("policy").step(**OPEN, **STILL)[0]) <= 0.2
    else:
        with pytest.raises(ValueError, match="come from different exports"):
            controller_in("policy")
    navsim.export(exported, ["out=policy"])
    assert controller_in("policy").step(**OPEN, **STILL)[0] > 0.2
