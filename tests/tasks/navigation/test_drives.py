import math

import numpy as np
import pytest
import torch
from helpers import TINY, as_json, compose, env_of, read, write
from navigation_fixtures import staged, tricycle_urdf
from pytest import approx

import navsim
from navsim import Setup
from navsim.audits.quick import quick_audit
from navsim_tasks.navigation.geometry.shapes import WALL, shapes_of

FAR_OFF = shapes_of(50, 50, radius=1)
both_sims = pytest.mark.parametrize("sim", ["sim=pybullet", "sim=fast"])


def hold(env, action, steps):
    return [env.step(np.array([action]), reset=False).transition for _ in range(steps)]


@pytest.mark.slow
@both_sims
@pytest.mark.parametrize("share", [1, -0.5])
@pytest.mark.parametrize(
    ("robot", "wheelbase", "steering", "behind"),
    [
        ("robot=coco_steered", 0.45, 0.698, 0.225),
        ("robot=racecar", 0.325, 0.5, 0.178),
        ("robot.drive=ackermann robot.urdf=trike.urdf", 0.6, 0.6, 0.3),
    ],
)
def test_the_turning_circle(sim, share, robot, wheelbase, steering, behind):
    write("trike.urdf", tricycle_urdf())
    with staged(FAR_OFF, sim, *robot.split()) as env:
        steps = hold(env, [0.5, share], 120)[20:]
    centres = np.array([complex(*t.after["position"][0]) for t in steps])
    axles = centres - behind * np.exp(1j * np.array([t.after["yaw"].item() for t in steps]))
    # A least-squares circle.
    x, y, c = np.linalg.lstsq(
        np.c_[2 * axles.real, 2 * axles.imag, axles.real * 0 + 1], abs(axles) ** 2
    )[0]
    assert math.sqrt(c + x * x + y * y) == approx(
        wheelbase / math.tan(abs(share) * steering), rel=0.05
    )
    assert steps[-1].after["turn_rate"].item() * share > 0


@both_sims
def test_a_car_does_not_turn_on_the_spot_and_one_with_no_reverse_stands(sim):
    with staged(FAR_OFF, sim, "robot=coco_steered") as env:
        after = hold(env, [-1, 1], 20)[-1].after
    assert after["position"][0].tolist() == approx([0, 0], abs=0.01) and abs(after["yaw"]) < 0.01
    assert after["command"][0].tolist() == approx([0, 0.698]) and after["steering"] == approx(0.698)


@both_sims
def test_a_holonomic_base_moves_sideways_within_its_limits(sim):
    overrides = "robot=holonomic", "robot.limits.lateral_speed=0.5"
    with staged(FAR_OFF, sim, *overrides, yaw=math.pi / 2) as env:
        steps = hold(env, [0, 1, 0], 20)
    assert [t.after["lateral_speed"].item() for t in steps[:3]] == approx([0.2, 0.4, 0.5], abs=0.01)
    assert steps[-1].after["position"][0].tolist() == approx([-0.935, 0], abs=0.02)


@pytest.mark.parametrize(
    ("robot", "apart"),
    [
        ("robot=coco_steered", 0.15),
        ("robot=racecar", 0.25),
        ("robot=holonomic", 0.15),
        ("robot=jackal robot.limits.acceleration=20", 0.15),
        ("robot.limits.acceleration=20 robot.limits.speed=4", 0.15),
    ],
)
def test_the_simulators_agree(robot, apart):
    def ends(sim):
        with env_of("scene=open", "scene.size=100", sim, *robot.split(), num_envs=4) as env:
            size = len(env.actions.names)
            actions = np.repeat(np.random.default_rng(0).uniform(-0.6, 1, (10, 4, size)), 5, axis=0)
            actions[:, 0] = np.eye(size)[0]
            env.reset(seeds=np.arange(4))
            for action in actions:
                assert not env.step(action, reset=False).transition.failure.any()
            return env.state["position"].numpy()

    assert np.hypot(*(ends("sim=fast") - ends("sim=pybullet")).T).max() < apart
    assert compose(*robot.split()).task.preflight_warnings(["pybullet"]) == []


@both_sims
def test_the_lidar_sees_from_its_offset(sim):
    wall = shapes_of(0, 2.5, 9, 0.5, kind=WALL)
    with staged(wall, sim, "robot.lidar.offset=[0.2,0.1]", yaw=math.pi / 2) as env:
        state = env.state
    assert [state["lidar"][0, 16].item(), state["clearance"].item()] == approx([1.8, 1.7])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("robot", "outputs"),
    [
        ("robot=coco_steered", [["speed", "m/s", 2, 0], ["steering", "rad", 0.698, -0.698]]),
        (
            "robot.drive=holonomic robot.limits.reverse_speed=0.25",
            [
                ["speed", "m/s", 1, -0.25],
                ["lateral_speed", "m/s", 1, -1],
                ["turn_rate", "rad/s", 1, -1],
            ],
        ),
    ],
)
def test_an_exported_policy_commands_what_the_robot_was_commanded(cli, robot, outputs):
    cli(
        "train",
        *TINY,
        *robot.split(),
        "learner.initial_action=[-0.8,0.5]",
        "learner.learning_rate=0",
        "out=run",
    )
    cli("export", "run")
    assert [list(part.values()) for part in read("run/policy.json")["outputs"]] == outputs
    policy, exported = navsim.load_policy("run"), torch.export.load("run/policy.pt2").module()
    with navsim.make_env(["sim=fast", *robot.split()]) as env:
        seen, _ = env.reset(seed=0)
        command = env.step(policy.act(seen))[-1]["command"]
    assert command[0] == approx(0.8 * outputs[0][3], abs=0.03)
    assert policy(seen) == approx(command, abs=1e-6)
    assert exported(torch.tensor(seen)[None])[0].tolist() == approx(command, abs=1e-6)
    cli("eval", "run", "robot.limits.reverse_speed=0.5", "out=again")
    assert "speed from -0.5 to" in read("again/result.json")["warnings"][0]


def test_a_car_with_no_reverse_never_starts_nose_to_a_wall():
    near_wall = "scene=layout", "scene.start={x:9.3,y:0}", "scene.goal={x:0,y:0}"

    def yaws(*more):
        task = compose(*near_wall, "robot=coco_steered", *more).task
        return np.array([task.layout(Setup("fast", 1), seed).start[2] for seed in range(100)])

    # At full lock its outer front corner sweeps a circle of 0.97 m, about a point 0.54 m abeam of
    # its axle. That clears the wall only from 0.1 rad on.
    assert abs(yaws()).min() > 0.1 > abs(yaws("robot.limits.reverse_speed=1")).min()


def test_a_start_from_which_a_car_cannot_leave_is_refused(refused):
    words = "scene=layout", "scene.start=[9.3,0,0]", "scene.goal=[0,0]", "robot=coco_steered"
    assert "raise robot.limits.steering or robot.limits.reverse_speed" in refused("train", *words)


@pytest.mark.parametrize("robot", ["coco_steered", "racecar", "holonomic", "husky"])
def test_the_audit_solves_with_each_drive_and_finds_a_loophole(robot):
    audit = as_json(quick_audit(compose(f"robot={robot}", "rewards.arrived_reward=500")))
    assert audit["solved_starts"] >= 15 and audit["verdict"] == "loophole"
    assert audit["findings"][0]["behaviour"] == "hover"


@pytest.mark.parametrize("robot", ["coco_wheeled", "racecar", "holonomic"])
def test_the_audit_finds_that_tracking_pays_for_parking_askew(robot):
    pose = "task.goal_heading=true", "task.arrival_radius=0.3", "task.arrival_speed=0.05"
    audit = as_json(quick_audit(compose(f"robot={robot}", *pose)))
    assert audit["solved_starts"] >= 14 and audit["findings"][0]["behaviour"] == "askew"
