"""A robot in an empty room, as a ROS 2 node, and the exported node as another process."""

import math
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped, TransformStamped, Twist
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from tf2_ros import StaticTransformBroadcaster, TransformBroadcaster

HALF_ROOM = np.array([5.0, 4.0])
ANGLES = np.radians(np.arange(360))
WHEELBASE = 0.45
NODES = []  # which would outlive their test, unless destroyed


class Program:
    """A command line, run in a shell's manner, with its output in a file."""

    def __init__(self, *words):
        self.log = Path(f"output_{time.monotonic_ns()}.txt")
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        with self.log.open("w") as file:
            self.process = subprocess.Popen(
                words, stdout=file, stderr=subprocess.STDOUT, env={**os.environ, "PATH": path}
            )

    @property
    def said(self):
        return self.log.read_text()

    @property
    def has_ended(self):
        return self.process.poll() is not None


class Robot:
    """It keeps /clock, and obeys its last command for ever, as a TurtleBot3 does."""

    def __init__(self, dt=0.1, kind=Twist, topic="cmd_vel", no_return=math.inf, reach=8.0):
        self.node = node = rclpy.create_node("robot")
        NODES.append(node)
        self.dt, self.no_return, self.reach = dt, no_return, reach
        self.time = 100.0
        self.keeps_clock = True
        self.pose = np.zeros(3)  # in the room, which is the map
        self.odom_origin = np.zeros(2)  # in the map
        self.twist = np.zeros(2)
        self.messages, self.commands = [], []
        self.on_step = lambda: None
        if kind:
            node.create_subscription(kind, topic, self.obey, 10)
        self.clock = node.create_publisher(Clock, "/clock", 10)
        self.scans = node.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        self.odometry = node.create_publisher(Odometry, "odom", 10)
        self.goals = node.create_publisher(PoseStamped, "goal_pose", 10)
        self.tf = TransformBroadcaster(node)
        self.static_tf = StaticTransformBroadcaster(node)
        self.static_tf.sendTransform(self.transform("base_link", "laser", (0, 0)))

    def obey(self, message):
        self.messages.append(message)
        if hasattr(message, "drive"):
            speed = message.drive.speed
            self.twist = np.array([1, math.tan(message.drive.steering_angle) / WHEELBASE]) * speed
        else:
            twist = getattr(message, "twist", message)
            self.twist = np.array([twist.linear.x, twist.angular.z])
        self.commands.append(self.twist)

    def stamped(self, message, frame):
        message.header.stamp = Time(nanoseconds=round(self.time * 1e9)).to_msg()
        message.header.frame_id = frame
        return message

    def transform(self, parent, child, place):
        message = self.stamped(TransformStamped(child_frame_id=child), parent)
        message.transform.translation.x, message.transform.translation.y = map(float, place)
        return message

    def send_goal(self, x, y, frame="odom"):
        goal = self.stamped(PoseStamped(), frame)
        goal.pose.position.x, goal.pose.position.y = float(x), float(y)
        self.goals.publish(goal)

    def step(self):
        """Moves, publishes what it senses, and waits a moment for a command."""
        speed, turn = self.twist * self.dt
        midway = self.pose[2] + turn / 2
        self.pose += speed * math.cos(midway), speed * math.sin(midway), turn
        assert (abs(self.pose[:2]) < HALF_ROOM - 0.1).all(), "it hit a wall"
        self.time += self.dt
        self.tf.sendTransform(self.transform("map", "odom", self.odom_origin))
        self.scans.publish(self.scan())
        self.odometry.publish(self.odom())
        self.on_step()
        time.sleep(0.01)  # so that those arrive before the time that they belong to
        if self.keeps_clock:
            self.clock.publish(Clock(clock=Time(nanoseconds=round(self.time * 1e9)).to_msg()))
        rclpy.spin_once(self.node, timeout_sec=self.dt)

    def until(self, has_happened, seconds=30):
        deadline = time.monotonic() + seconds
        while not has_happened():
            assert time.monotonic() < deadline, f"still waiting, at {self.pose}"
            self.step()

    def scan(self):
        angles = ANGLES + self.pose[2]
        ways = np.column_stack([np.cos(angles), np.sin(angles)]) + 1e-12
        ranges = ((np.sign(ways) * HALF_ROOM - self.pose[:2]) / ways).min(axis=1)
        scan = LaserScan(angle_increment=ANGLES[1], range_min=0.12, range_max=self.reach)
        scan.ranges = np.where(ranges < self.reach, ranges, self.no_return).tolist()
        return self.stamped(scan, "laser")

    def odom(self):
        message = self.stamped(Odometry(child_frame_id="base_link"), "odom")
        pose, twist = message.pose.pose, message.twist.twist
        pose.position.x, pose.position.y = (self.pose[:2] - self.odom_origin).tolist()
        pose.orientation.z = math.sin(self.pose[2] / 2)
        pose.orientation.w = math.cos(self.pose[2] / 2)
        twist.linear.x, twist.angular.z = self.twist.tolist()
        return message
