"""The node, on ROS's message definitions and a stand-in for rclpy. test_ros2.py has real ROS 2."""

import math
import os
import runpy
import signal
import sys
from functools import partial
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest
import ros_messages as ros
from helpers import TINY
from pytest import approx

import navsim

RANGES = np.linspace(1, 4, 360)


class TransformException(Exception):  # noqa: N818
    pass


class Time:
    def __init__(self, *, nanoseconds=0):
        self.nanoseconds = nanoseconds

    def to_msg(self):
        return ros.stamped("geometry_msgs/PoseStamped", self.nanoseconds / 1e9, "").header.stamp


class Node:
    overrides = {}  # noqa: RUF012
    base_takes = ("geometry_msgs/msg/Twist",)

    def __init__(self, node_name, *, automatically_declare_parameters_from_overrides):
        self.time, self.sent, self.said, self.callbacks = 100.0, [], [], {}
        self.warnings = []

    def get_parameters_by_prefix(self, prefix):
        return {name: SimpleNamespace(value=value) for name, value in self.overrides.items()}

    def add_on_set_parameters_callback(self, callback):
        pass

    def resolve_topic_name(self, topic):
        return f"/{topic}"

    def get_subscriptions_info_by_topic(self, topic_name):
        return [SimpleNamespace(topic_type=name) for name in self.base_takes]

    def create_publisher(self, msg_type, topic, qos_profile):
        def publish(message):
            # It must be what the topic's type serialises, and ROS takes only Python's floats.
            store, kind = ros.store_of(ros.ROS2), msg_type().__msgtype__
            twist = getattr(message, "twist", message)
            assert {type(v) for v in (twist.linear.x, twist.linear.y, twist.angular.z)} == {float}
            self.sent.append(store.deserialize_cdr(store.serialize_cdr(message, kind), kind))

        return SimpleNamespace(publish=publish, wait_for_all_acked=lambda timeout: True)

    def create_subscription(self, msg_type, topic, callback, qos_profile):
        self.callbacks[topic] = msg_type().__msgtype__, callback

    def create_timer(self, timer_period_sec, callback, clock=None):
        if clock:  # the check of the set-up, which would run a second later
            callback()
            self.said.clear()
        else:
            self.period, self.timer = timer_period_sec, callback

    def get_clock(self):
        return SimpleNamespace(now=lambda: Time(nanoseconds=round(self.time * 1e9)))

    def get_logger(self):
        return SimpleNamespace(info=self.said.append, warning=self.warnings.append)

    def destroy_node(self):
        pass

    def receive(self, **messages):
        for topic, message in messages.items():
            assert message.__msgtype__ == self.callbacks[topic][0]
            self.callbacks[topic][1](message)

    def tick(self, pose=(0, 0, 0), fresh=("scan", "odom")):
        """Returns what it published."""
        self.time, count = self.time + self.period, len(self.sent)
        messages = {
            "scan": ros.scan(self.time, RANGES, 0.0),
            "odom": ros.odometry(self.time, pose, (0.3, 0, 0.1)),
        }
        self.receive(**{topic: messages[topic] for topic in fresh})
        self.timer()
        twists = [getattr(message, "twist", message) for message in self.sent[count:]]
        return [(twist.linear.x, twist.linear.y, twist.angular.z) for twist in twists]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    fierce = ["robot.limits.acceleration=50", "robot.limits.turn_acceleration=50"]
    run = navsim.train([*TINY, *fierce, f"out={tmp_path_factory.mktemp('export')}"])["out"]
    navsim.export(run)
    return run


@pytest.fixture
def stage(exported, monkeypatch):
    """The node's module, with the stand-ins in place of ROS."""
    transforms = {("base_link", "laser"): ros.transform("base_link", "laser", (0.1, 0.05, 2.0))}

    class Buffer:
        def clear(self):
            transforms.pop(("map", "odom"), None)  # the rest is static

        def lookup_transform(self, target_frame, source_frame, time):
            if (target_frame, source_frame) not in transforms:
                raise TransformException(f"{source_frame} does not exist")
            return transforms[target_frame, source_frame]

    def messages(package, *names):
        return {name: partial(ros.message, f"{package}/{name}") for name in names}

    modules = {
        "rclpy": {
            "init": lambda *, signal_handler_options: None,
            "try_shutdown": lambda: None,
        },
        "rclpy.node": {"Node": Node},
        "rclpy.qos": {"qos_profile_sensor_data": 5},
        "rclpy.signals": {"SignalHandlerOptions": SimpleNamespace(NO=0)},
        "rclpy.time": {"Time": Time},
        "rclpy.clock": {"Clock": dict, "ClockType": SimpleNamespace(STEADY_TIME=3)},
        "rclpy.duration": {"Duration": dict},
        "rcl_interfaces.msg": messages("rcl_interfaces", "SetParametersResult"),
        "tf2_ros": {
            "Buffer": Buffer,
            "TransformException": TransformException,
            "TransformListener": lambda buffer, node: None,
        },
        "geometry_msgs.msg": messages("geometry_msgs", "PoseStamped", "Twist", "TwistStamped"),
        "nav_msgs.msg": messages("nav_msgs", "Odometry", "Path"),
        "sensor_msgs.msg": messages("sensor_msgs", "LaserScan"),
        "people_msgs.msg": messages("people_msgs", "People"),
        "controller": runpy.run_path(f"{exported}/controller.py"),
    }
    for name, contents in modules.items():
        vars(module := ModuleType(name)).update(contents)
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(sys, "argv", ["ros2_node.py"])
    own = runpy.run_path(f"{exported}/ros2_node.py")
    return SimpleNamespace(**own, transforms=transforms)


def expected(stage, exported, pose, goal, way=1, path=None):
    robot = stage.Controller(exported, (0.1, 0.05, 2.0))
    speed, turn = robot.step(RANGES, 0, way * math.tau / 360, pose, (0.3, 0, 0.1), goal, path=path)
    return [approx((speed, 0, turn), abs=1e-5)]


@pytest.mark.parametrize("kind", ["Twist", "TwistStamped"])
def test_it_drives_to_a_goal_and_then_lets_go(stage, exported, monkeypatch, kind):
    monkeypatch.setattr(Node, "base_takes", [f"geometry_msgs/msg/{kind}"])
    node = stage.PolicyNode()
    assert node.tick() == []
    node.receive(goal_pose=ros.goal(0, "odom", (5, 2, 0)))
    assert node.tick((1, 0, 0.5)) == expected(stage, exported, (1, 0, 0.5), (5, 2))
    assert node.sent[0].__msgtype__.endswith(f"/{kind}")
    assert (node.tick((4.5, 2, 0)), node.tick()) == ([(0, 0, 0)], [])
    assert node.said == ["no goal", "driving", "arrived", "no goal"]


def test_frames_come_from_tf(stage, exported):
    stage.transforms["base_link", "laser"] = ros.transform(
        "base_link", "laser", (0.1, 0.05, 2), True
    )
    node = stage.PolicyNode()
    corners = [(10, 1), (10, 5), (4, 5)]
    poses = [ros.goal(0, "map", (*corner, 0)) for corner in corners]
    node.receive(plan=ros.stamped("nav_msgs/Path", 0, "map", poses=poses))
    assert node.tick() == [(0, 0, 0)] and node.said == ["odom does not exist"]
    stage.transforms["map", "odom"] = ros.transform("map", "odom", (10, 0, math.pi / 2))
    assert node.tick((1, 0, 0)) == expected(
        stage, exported, (10, 1, math.pi / 2), (4, 5), -1, corners
    )
    node.receive(plan=ros.stamped("nav_msgs/Path", 0, "map"))
    assert (node.tick(), node.tick()) == ([(0, 0, 0)], [])


@pytest.mark.parametrize(("fresh", "lost"), [(["odom"], "scan"), (["scan"], "odom")])
def test_the_watchdog_stops_the_robot(stage, fresh, lost):
    node = stage.PolicyNode()
    node.receive(goal_pose=ros.goal(0, "odom", (5, 2, 0)))
    assert any(node.tick()[0])
    stale, sent = getattr(node, lost), []
    for _ in range(7):
        node.receive(**{lost: stale})  # as a driver that has hung repeats itself
        sent += node.tick(fresh=fresh)
    assert any(sent[3]) and sent[5:] == [(0, 0, 0)] * 2 and node.said[-1] == f"no {lost} for 0.5 s"
    assert any(node.tick()[0])


def test_it_rests_once_localisation_has_died(stage):
    node = stage.PolicyNode()
    stage.transforms["map", "odom"] = correction = ros.transform("map", "odom", (0, 0, 0))
    correction.header.stamp.sec = 100
    node.receive(goal_pose=ros.goal(0, "map", (5, 2, 0)))
    moves = [any(node.tick()[0]) for _ in range(25)]
    assert all(moves[:19]) and not any(moves[21:]) and "over 2 s old" in node.said[-1]


def test_a_transform_from_the_future_is_refused_and_forgotten(stage):
    node = stage.PolicyNode()
    stage.transforms["map", "odom"] = correction = ros.transform("map", "odom", (5, 2, 0))
    correction.header.stamp.sec = 200
    node.receive(goal_pose=ros.goal(0, "map", (5, 2, 0)))
    assert node.tick() == [(0, 0, 0)] and "in the future" in node.said[-1]
    assert ("map", "odom") not in stage.transforms


def test_it_warns_once_if_no_base_listens(stage, monkeypatch):
    monkeypatch.setattr(Node, "base_takes", ["std_msgs/msg/String"])
    node = stage.PolicyNode()
    for _ in range(3):
        node.tick()
        node.on_check()
    (warning,) = node.warnings
    assert "Nothing subscribes to /cmd_vel" in warning


@pytest.mark.parametrize("frame", ["base_link", "laser"])
def test_a_goal_that_moves_with_the_robot_is_refused(stage, frame):
    stage.transforms[frame, "odom"] = ros.transform(frame, "odom", (0, 0, 0))
    node = stage.PolicyNode()
    node.receive(goal_pose=ros.goal(0, frame, (5, 2, 0)))
    assert node.tick() == [(0, 0, 0)] and "Give it in odom or map" in node.said[-1]


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGQUIT"])
def test_it_stops_the_robot_when_it_is_killed(stage, name):
    nodes, numbers = [], [getattr(signal, each) for each in stage.STOPPING]
    handlers = {number: signal.signal(number, signal.SIG_DFL) for number in numbers}

    def spin_once(node, *, timeout_sec):
        nodes.append(node)
        node.receive(goal_pose=ros.goal(0, "odom", (5, 2, 0)))
        node.tick()
        os.kill(os.getpid(), getattr(signal, name))

    sys.modules["rclpy"].spin_once = spin_once
    try:
        stage.main()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    assert [message.linear.x != 0 for message in nodes[0].sent] == [True, False]


@pytest.mark.slow
def test_people_come_from_a_tracker_in_any_frame(stage, monkeypatch):
    fierce = ["robot.limits.acceleration=50", "robot.limits.turn_acceleration=50"]
    navsim.export(navsim.train([*TINY, *fierce, "scene=frontal", "out=social"])["out"])
    monkeypatch.setattr(Node, "overrides", {"folder": "social"})
    stage.transforms["odom", "map"] = ros.transform("odom", "map", (1, 0, math.pi / 2))
    node = stage.PolicyNode()
    node.receive(goal_pose=ros.goal(0, "odom", (5, 2, 0)))
    assert node.tick() == [(0, 0, 0)] and node.said == ["no people for 0.5 s"]

    # In odom they are at (3, 0.5), and by the next tick have walked 0.1 m toward the robot.
    node.receive(people=ros.people(node.time, "map", [(0.5, -2, 0, 1)]))
    commands = {}
    for name, people in (("alone", []), ("met", [(2.9, 0.5, -1, 0)])):
        robot = stage.Controller("social", (0.1, 0.05, 2.0))
        scan = RANGES, 0, math.tau / 360
        speed, turn = robot.step(*scan, (0, 0, 0), (0.3, 0, 0.1), (5, 2), people=people)
        commands[name] = [approx((speed, 0, turn), abs=1e-5)]
    sent = node.tick()
    assert sent == commands["met"] and sent != commands["alone"]
    assert [node.tick() for _ in range(6)][-1] == [(0, 0, 0)]
