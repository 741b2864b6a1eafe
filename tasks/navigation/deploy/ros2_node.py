#!/usr/bin/env python3
"""A ROS 2 node around controller.py: python3 ros2_node.py --ros-args -p stamped:=false

It reads `scan`, `odom`, `goal_pose` and, if there is one, `plan`. It writes `cmd_vel`.
For a policy that observes people, it also reads `people`, of the type people_msgs/People.
"""

from __future__ import annotations

import json
import math
import os
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from controller import Controller
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from nav_msgs.msg import Path as PathMessage
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from sensor_msgs.msg import LaserScan
from tf2_ros import Buffer, TransformException, TransformListener

TAKE_TWIST = ("humble", "iron")  # later distributions take TwistStamped
STOPPING = ("SIGTERM", "SIGHUP", "SIGQUIT")  # SIGHUP comes when ssh drops, unless under nohup
SAME_GOAL = 0.5  # metres between a plan's end and a goal


class PolicyNode(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("navsim_policy")
        folder = self.declare_parameter("folder", str(Path(__file__).resolve().parent)).value
        described = json.loads(Path(folder, "policy.json").read_text("utf-8"))
        centre = [float(value) for value in described["robot"]["centre"]]
        self.controller = Controller(
            folder,
            centre=self.declare_parameter("centre", centre).value,
            arrival_radius=self.declare_parameter("arrival_radius", 0.0).value or None,
            zero_is_no_return=self.declare_parameter("zero_is_no_return", False).value,
        )
        self.max_age = self.declare_parameter("max_age", 0.5).value  # seconds
        self.max_tf_age = self.declare_parameter("max_tf_age", 2.0).value
        self.global_frame = self.declare_parameter("global_frame", "map").value
        is_recent = os.environ.get("ROS_DISTRO") not in TAKE_TWIST
        self.is_stamped = self.declare_parameter("stamped", is_recent).value
        self.scan: Any = None
        self.odom: Any = None
        self.goal: Any = None
        self.plan: Any = None
        self.people: Any = None
        self.received = {"scan": -math.inf, "odom": -math.inf}
        self.status = ""

        self.transforms = Buffer()
        self.listener = TransformListener(self.transforms, self)
        kind = TwistStamped if self.is_stamped else Twist
        self.commands = self.create_publisher(kind, "cmd_vel", 10)
        self.create_subscription(LaserScan, "scan", self.on_scan, qos_profile_sensor_data)
        self.create_subscription(Odometry, "odom", self.on_odom, qos_profile_sensor_data)
        self.create_subscription(PoseStamped, "goal_pose", self.on_goal, 10)
        self.create_subscription(PathMessage, "plan", self.on_plan, 10)
        if self.controller.needs_people:
            from people_msgs.msg import People  # which other robots need not have

            self.received["people"] = -math.inf
            self.create_subscription(People, "people", self.on_people, qos_profile_sensor_data)
        self.create_timer(self.controller.dt, self.on_timer)

    def on_scan(self, message: Any) -> None:
        self._note_arrival("scan", message, self.scan)
        self.scan = message

    def on_odom(self, message: Any) -> None:
        self._note_arrival("odom", message, self.odom)
        self.odom = message

    def on_people(self, message: Any) -> None:
        self._note_arrival("people", message, self.people)
        self.people = message

    def on_goal(self, message: Any) -> None:
        self.goal = message

    def on_plan(self, message: Any) -> None:
        """Take the end of a plan as the goal. An empty plan cancels the goal."""
        if message.poses:
            self.plan = message
            self.goal = PoseStamped(header=message.header, pose=message.poses[-1].pose)
        else:
            self.plan = None
            self.goal = None

    def on_timer(self) -> None:
        try:
            self._step()
        except (TransformException, ValueError) as error:
            self.controller.rest(str(error))
        status = self.controller.status
        if status == "arrived":
            self.goal = self.plan = None
        if self.goal or self.status == "driving":  # with no goal, others may drive the robot
            self.publish()
        if status != self.status:
            self.status = status
            self.get_logger().info(status)

    def publish(self) -> None:
        message = twist = Twist()
        twist.linear.x, twist.linear.y, twist.angular.z = self.controller.twist()
        if self.is_stamped:
            message = TwistStamped(twist=twist)
            message.header.stamp = self.get_clock().now().to_msg()
            message.header.frame_id = self.odom.child_frame_id if self.odom else ""
        self.commands.publish(message)

    def _step(self) -> None:
        """Step the controller with the latest messages, or rest if any is missing or stale."""
        scan = self.scan
        odom = self.odom
        goal = self.goal
        for name, received_at in self.received.items():
            if not 0 <= self._now() - received_at <= self.max_age:
                self.controller.rest(f"no {name} for {self.max_age:g} s")
                return
        if not goal:
            self.controller.rest("no goal")
            return
        frame = self._fixed_frame(goal)
        motion = odom.twist.twist
        mounting = self._transform(odom.child_frame_id, scan.header.frame_id)
        way = math.copysign(1, mounting[2, 2])  # one that hangs upside down turns the other way
        target = _planar(_matrix(goal.pose.position, goal.pose.orientation))
        here = _matrix(odom.pose.pose.position, odom.pose.pose.orientation)
        self.controller.lidar_pose = _planar(mounting)
        self.controller.step(
            ranges=scan.ranges,
            angle_min=way * scan.angle_min,
            angle_increment=way * scan.angle_increment,
            range_min=scan.range_min,
            range_max=scan.range_max,
            pose=_planar(self._transform(frame, odom.header.frame_id) @ here),
            velocity=(motion.linear.x, motion.linear.y, motion.angular.z),
            goal=target,
            path=self._path_to(target, frame),
            people=self._tracks_in(frame),
        )

    def _tracks_in(self, frame: str) -> Any:
        """Return each person's x, y, vx and vy in that frame, as they will be by now."""
        if not self.people:
            return None
        transform = self._transform(frame, self.people.header.frame_id or self.odom.header.frame_id)
        age = self._now() - self.received["people"]
        tracks = []
        for person in self.people.people:
            position = transform @ (person.position.x, person.position.y, person.position.z, 1)
            velocity = transform @ (person.velocity.x, person.velocity.y, person.velocity.z, 0)
            tracks.append([*(position + age * velocity)[:2], *velocity[:2]])
        return tracks

    def _path_to(self, goal: tuple[float, float, float], frame: str) -> Any:
        """Return the latest plan, or None if it leads elsewhere."""
        if not self.plan:
            return None
        places = [stamped.pose.position for stamped in self.plan.poses]
        transform = self._transform(frame, self._fixed_frame(self.plan))
        points = (np.array([(place.x, place.y, place.z, 1) for place in places]) @ transform.T)[
            :, :2
        ]
        return points if math.dist(points[-1], goal[:2]) < SAME_GOAL else None

    def _fixed_frame(self, message: Any) -> str:
        """Return the frame of a goal, which must not move with the robot.

        A goal in a frame that moves with it would be chased for ever.
        """
        fixed = self.odom.header.frame_id, self.global_frame
        frame = message.header.frame_id or fixed[0]
        if frame not in fixed:
            raise ValueError(
                f"The goal is in {frame}. Give it in {' or '.join(fixed)}, or set global_frame."
            )
        return str(frame)

    def _transform(self, target: str, source: str) -> Any:
        """Return the 4 x 4 matrix that takes points from the source frame to the target frame."""
        if target == source:
            return np.eye(4)
        stamped = self.transforms.lookup_transform(target, source, Time())
        # A static transform has no stamp. Any other stands still once localisation has died.
        if 0 < _stamp(stamped) < _stamp(self.scan) - self.max_tf_age:
            raise ValueError(f"tf from {source} to {target} is over {self.max_tf_age:g} s old")
        return _matrix(stamped.transform.translation, stamped.transform.rotation)

    def _note_arrival(self, name: str, message: Any, last: Any) -> None:
        """Note when a message came, by this node's clock, since the robot's may differ.

        A repeated message is no news.
        """
        if not (last and 0 < _stamp(message) == _stamp(last)):
            self.received[name] = self._now()

    def _now(self) -> float:
        return float(self.get_clock().now().nanoseconds / 1e9)


def _stamp(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)


def _matrix(place: Any, q: Any) -> Any:
    """Return the 4 x 4 matrix of a position and a quaternion."""
    cross = np.array([[0, -q.z, q.y], [q.z, 0, -q.x], [-q.y, q.x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * (q.w * cross + cross @ cross)
    matrix[:3, 3] = place.x, place.y, place.z
    return matrix


def _planar(matrix: Any) -> tuple[float, float, float]:
    """Return the x, y and yaw of a 4 x 4 matrix."""
    return matrix[0, 3], matrix[1, 3], math.atan2(matrix[1, 0], matrix[0, 0])


def main() -> None:
    # rclpy's own handlers would shut it down before it could stop the robot.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    for number in signal.Signals:
        if number.name in STOPPING and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    node = PolicyNode()
    try:
        with suppress(KeyboardInterrupt):
            while rclpy.ok():
                rclpy.spin_once(node, timeout_sec=0.1)  # Python sees a signal only between calls
    finally:
        node.controller.rest("stopped")
        node.publish()
        node.destroy_node()
        rclpy.try_shutdown()


if __name__ == "__main__":
    main()
