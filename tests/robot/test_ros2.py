"""The exported node under real ROS 2. These run only where rclpy can be imported."""

import math
import os
import re
import shlex
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, TINY

import navsim

rclpy = pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from geometry_msgs.msg import PoseStamped, Twist, TwistStamped  # noqa: E402
from nav_msgs.msg import Path as PathMessage  # noqa: E402
from ros_robot import NODES, Program, Robot  # noqa: E402

SIM_TIME = ["--ros-args", "-p", "use_sim_time:=true"]
QUICK = ["sim=fast", "eval.sim=fast", "eval.episodes=2", "audit.enabled=false", "steps=600000"]
# DDS would otherwise look for other hosts.
ON_LOOPBACK = {
    "ROS_LOCALHOST_ONLY": "1",
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    "ROS_DOMAIN_ID": str(1 + os.getpid() % 100),
    "CYCLONEDDS_URI": "<General><AllowMulticast>false</AllowMulticast></General>"
    "<Discovery><ParticipantIndex>auto</ParticipantIndex>"
    '<Peers><Peer address="127.0.0.1"/></Peers></Discovery>',
}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Returns a function that gives the folder of an export, and trains each only once."""
    folders = {}

    def export(*overrides):
        if overrides not in folders:
            run = navsim.train([*overrides, f"out={tmp_path_factory.mktemp('run')}"])["out"]
            folders[overrides] = navsim.export(run)["out"]
        return folders[overrides]

    return export


@pytest.fixture
def start(monkeypatch):
    """Returns a function that starts a program, which is killed after the test."""
    for name, value in {**ON_LOOPBACK, "ROS_LOG_DIR": str(Path.cwd())}.items():
        monkeypatch.setenv(name, value)
    rclpy.init(args=[], signal_handler_options=rclpy.SignalHandlerOptions.NO)
    programs = []
    yield lambda *words: programs.append(Program(*words)) or programs[-1]
    for program in programs:
        program.process.kill()
        program.process.wait()
        print(program.said)
    while NODES:
        NODES.pop().destroy_node()
    rclpy.shutdown()


def ready(robot, node):
    robot.until(lambda: "no goal" in node.said and "commands go to" in node.said)
    return node


def node_for(start, folder, *arguments):
    return start("python3", f"{folder}/ros2_node.py", *arguments)


def drive_to(robot, node, goal, frame="odom"):
    """Returns how far from the goal the robot comes to rest."""
    arrivals = node.said.count("arrived")
    robot.send_goal(*goal, frame)
    robot.until(lambda: node.said.count("arrived") > arrivals and not robot.twist.any())
    return math.dist(robot.pose[:2], goal)


def test_it_reaches_ten_goals_and_brakes_at_each(start, exported):
    robot = Robot()
    node = ready(robot, node_for(start, exported(*QUICK), *SIM_TIME))
    for turn in np.arange(10) * 2.4:
        assert drive_to(robot, node, (3 * math.cos(turn), 2.5 * math.sin(turn))) <= 1
    assert (abs(np.diff(robot.commands, axis=0)).max(axis=0) <= [0.2 + 1e-6, 0.3 + 1e-6]).all()
    assert "WARN" not in node.said


@pytest.mark.parametrize("kind", [Twist, TwistStamped])
def test_it_sends_the_type_that_the_base_takes(start, exported, kind):
    robot = Robot(kind=kind)
    node = ready(robot, node_for(start, exported(*QUICK), *SIM_TIME))
    assert drive_to(robot, node, (2.5, 1)) <= 1


def test_a_car_is_sent_ackermann_drives(start, exported):
    messages = pytest.importorskip("ackermann_msgs.msg")
    robot = Robot(kind=messages.AckermannDriveStamped, topic="drive")
    node = ready(robot, node_for(start, exported(*QUICK, "robot=coco_steered"), *SIM_TIME))
    assert drive_to(robot, node, (3, 1.5)) <= 1


def test_after_the_clock_jumps_back_it_goes_by_the_new_tf(start, exported):
    robot = Robot()
    node = ready(robot, node_for(start, exported(*QUICK), *SIM_TIME))
    robot.send_goal(3, 0, "map")
    robot.until(lambda: robot.pose[0] > 0.5)
    # By the transform from before the reset, the robot would now stand on the goal.
    robot.time = 10.0
    robot.pose[:] = -1, 0, 0
    robot.odom_origin[:] = -4, 0
    robot.until(lambda: "arrived" in node.said)
    assert math.dist(robot.pose[:2], (3, 0)) <= 1


def test_it_passes_a_tracked_person(start, exported):
    messages = pytest.importorskip("people_msgs.msg")
    robot = Robot()
    robot.pose[0] = -3.5
    tracker = robot.node.create_publisher(messages.People, "people", 10)
    person = messages.Person()
    person.position.x = 3.0
    gaps = []

    def track():
        person.velocity.x = -0.8 if robot.commands else 0.0
        person.position.x += person.velocity.x * robot.dt
        gaps.append(math.dist(robot.pose[:2], (person.position.x, 0)))
        tracker.publish(robot.stamped(messages.People(people=[person]), "map"))

    folder = exported(*QUICK[:-1], "scene=frontal", "rewards=social", "steps=1000000")
    node = node_for(start, folder, *SIM_TIME)
    robot.until(lambda: "no people" in node.said)
    robot.on_step = track
    assert drive_to(robot, ready(robot, node), (3.5, 0)) <= 1
    assert 0.55 < min(gaps) < 3  # the robot's radius and a person's


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_two_signals_stop_the_robot_with_no_traceback(start, exported, number):
    robot = Robot()
    node = ready(robot, node_for(start, exported(*QUICK), *SIM_TIME))
    robot.send_goal(4, 0)
    robot.until(lambda: robot.twist[0] > 0.5)
    for _ in range(2):
        node.process.send_signal(number)
        time.sleep(0.01)
    robot.until(lambda: node.has_ended and not robot.twist.any(), seconds=10)
    assert "Traceback" not in node.said and "ERROR" not in node.said


def test_it_warns_of_a_missing_clock_and_a_missing_base(start, exported):
    robot = Robot(kind=None)
    robot.keeps_clock = False
    node = node_for(start, exported(*TINY), *SIM_TIME)
    robot.until(lambda: "/clock is missing" in node.said and "Nothing subscribes" in node.said)


def test_without_sim_time_it_warns_and_stamps_by_the_robots_clock(start, exported):
    robot = Robot(kind=TwistStamped)
    node = ready(robot, node_for(start, exported(*TINY), "--ros-args", "-p", "max_age:=5"))
    robot.send_goal(4, 0)
    robot.until(lambda: "use_sim_time:=true" in node.said and robot.messages)
    assert robot.messages[-1].header.stamp.sec == pytest.approx(robot.time, abs=3)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ("max_age:=1.5", "--ros-args -p NAME:=VALUE"),
        ("--ros-args -p maxage:=1.5", "no parameter maxage"),
        ("--ros-args -p max_age:=soon", "should be a number above 0"),
        ("--ros-args -p centre:=[0]", "should be [x, y]"),
        ("--ros-args -p folder:=nowhere", "nowhere/policy.json"),
        ("--ros-args --max_age", "--max_age"),
    ],
)
def test_a_parameter_that_cannot_work_is_refused(start, exported, arguments, error):
    node = node_for(start, exported(*TINY), *arguments.split())
    assert node.process.wait(30) == 1
    assert error in node.said and "Traceback" not in node.said


def test_whole_numbers_work_and_a_later_change_is_refused(start, exported):
    robot = Robot()
    given = ["-p", "max_age:=1", "-p", "centre:=[0,0]", "-p", "no_return:=[nan]"]
    node = node_for(start, exported(*TINY), *SIM_TIME, *given)
    robot.until(lambda: "no goal" in node.said)
    setting = start("ros2", "param", "set", "--no-daemon", "/navsim_policy", "max_age", "3")
    robot.until(lambda: setting.has_ended)
    assert "Restart the node" in setting.said


def plan_on_request(robot):
    """Stands in for Nav2's planner, which publishes each plan that it is asked for."""
    action = pytest.importorskip("nav2_msgs.action").ComputePathToPose
    plans = robot.node.create_publisher(PathMessage, "plan", 1)

    def plan(handle):
        goal = handle.request.goal
        here = PoseStamped(header=goal.header)
        here.pose.position.x, here.pose.position.y = robot.pose[:2].tolist()
        path = PathMessage(header=goal.header, poses=[here, goal])
        plans.publish(path)
        handle.succeed()
        return action.Result(path=path)

    server = pytest.importorskip("rclpy.action").ActionServer
    return server(robot.node, action, "compute_path_to_pose", plan)


def test_the_manuals_command_lines_drive_a_turtlebot(start, exported):
    page = (ROOT / "docs/deploy.md").read_text("utf-8")
    lines = "".join(re.findall(r"```sh\n(.*?)```", page, re.S)).splitlines()
    (run_node,) = [shlex.split(line) for line in lines if line.startswith("python3 ")]
    send_goal, ask_planner = [shlex.split(line) for line in lines if line.startswith("ros2 ")]
    Path("burger_policy").symlink_to(exported(*QUICK, "robot=turtlebot3", "rewards=potential"))
    robot = Robot(dt=0.2, no_return=0.0, reach=3.5)
    robot.pose[:] = 0.8, 1.2, 0
    node = ready(robot, start(*run_node, "-p", "use_sim_time:=true"))
    start(*send_goal)
    robot.until(lambda: "arrived" in node.said)
    assert math.dist(robot.pose[:2], (2, 1)) <= 0.25

    plan_on_request(robot)
    start(*ask_planner)
    robot.until(lambda: node.said.count("arrived") == 2)
    assert math.dist(robot.pose[:2], (3, 2)) <= 0.25
