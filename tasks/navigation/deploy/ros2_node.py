#!/usr/bin/env python3
"""A ROS 2 node around controller.py: python3 ros2_node.py --ros-args -p max_age:=1.5

It reads `scan`, `odom`, `goal_pose` and, if there is one, `plan`. It writes `cmd_vel`.
For a policy that observes people, it also reads `people`, of the type people_msgs/People.
"""

from __future__ import annotations

import math
import signal
import sys
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from controller import Controller
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from nav_msgs.msg import Path as PathMessage
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from sensor_msgs.msg import LaserScan
from tf2_ros import Buffer, TransformException, TransformListener

TWIST = "geometry_msgs/msg/Twist"
TWIST_STAMPED = "geometry_msgs/msg/TwistStamped"
ACKERMANN = "ackermann_msgs/msg/AckermannDriveStamped"
STOPPING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")  # SIGHUP comes when ssh drops
SAME_GOAL = 0.5  # metres between a plan's end and a goal
SAME_CLOCK = 0.3  # seconds between the odometry's stamp and this node's time
CHECK_PERIOD = 1.0  # seconds of real time, between two checks of the set-up


@dataclass(frozen=True)
class Parameters:
    """The node's parameters, which are fixed when it starts."""

    folder: str = str(Path(__file__).resolve().parent)
    global_frame: str = "map"
    max_age: float = 0.5  # seconds
    max_tf_age: float = 2.0
    arrival_radius: float | None = None
    centre: list[float] | None = None
    no_return: list[float] | None = None
    zero_is_no_return: bool = False
    stamped: bool | None = None  # None is as the base subscribes

    @classmethod
    def of(cls, given: dict[str, Any]) -> Parameters:
        """Check the values that ROS was given. It tells 1 from 1.0, and here either will do."""
        names = asdict(cls())
        values = {}
        for name, value in given.items():
            if name not in names:
                raise ValueError(f"There is no parameter {name}. Choose from: {', '.join(names)}.")
            values[name] = _checked(name, value)
        return cls(**values)


def _checked(name: str, value: Any) -> Any:
    """Return a parameter's value in its own type, or raise a ValueError that says what it takes."""
    numbers = [float(item) for item in np.ravel(value).tolist() if type(item) in (int, float)]
    checked: Any
    if name in ("folder", "global_frame"):
        wanted = "a name"
        checked = value if isinstance(value, str) else None
    elif name in ("zero_is_no_return", "stamped"):
        wanted = "true or false"
        checked = value if isinstance(value, bool) else None
    elif name == "no_return":
        wanted = "a list of readings, such as [0] or [nan]"
        checked = numbers or None
    elif name == "centre":
        wanted = "[x, y]"
        checked = numbers if len(numbers) == 2 and np.isfinite(numbers).all() else None
    else:
        wanted = "a number above 0"
        checked = numbers[0] if len(numbers) == 1 and numbers[0] > 0 else None
    if checked is None:
        raise ValueError(f"The parameter {name} should be {wanted}, and not {value!r}.")
    return checked


class Base:
    """The robot's base, which is sent commands in the type of message that it subscribes to."""

    def __init__(self, node: Node, controller: Controller, stamped: bool | None) -> None:
        self._node = node
        self._controller = controller
        is_car = controller.description["robot"]["drive"] == "ackermann"
        topics = ("cmd_vel", "drive") if is_car else ("cmd_vel",)
        self._topics = {topic: node.resolve_topic_name(topic) for topic in topics}
        self._types = [TWIST, TWIST_STAMPED, ACKERMANN] if is_car else [TWIST, TWIST_STAMPED]
        self._publisher: Any = None
        self._channel = ("", "")  # the publisher's topic and type
        if stamped is not None:
            self._types = [TWIST_STAMPED if stamped else TWIST]
            self._open("cmd_vel", self._types[0])

    def connect(self) -> str:
        """Publish as the subscribers want. Return the problem, if none would get a command."""
        for topic, full_name in self._topics.items():
            subscribers = self._node.get_subscriptions_info_by_topic(full_name)
            wanted = Counter(subscriber.topic_type for subscriber in subscribers)
            best = max(self._types, key=lambda name: (wanted[name], (topic, name) == self._channel))
            if wanted[best]:
                self._open(topic, best)
                return ""
        topics = " or ".join(self._topics.values())
        return (
            f"Nothing subscribes to {topics} as {' or '.join(self._types)}, so the robot will not "
            "move. Start its base, or name the base's topic: --ros-args -r cmd_vel:=TOPIC"
        )

    def send(self, stamp: Any, frame: str) -> None:
        """Publish the controller's ramped command."""
        if not self._publisher:
            self.connect()
        if not self._publisher:
            return
        _, type_name = self._channel
        message = _message_class(type_name)()
        if type_name == ACKERMANN:
            message.drive.speed, message.drive.steering_angle = self._controller.ramped.tolist()
        else:
            twist = message if type_name == TWIST else message.twist
            twist.linear.x, twist.linear.y, twist.angular.z = self._controller.twist()
        if type_name != TWIST:
            message.header.stamp = stamp
            message.header.frame_id = frame
        self._publisher.publish(message)

    def has_received_all(self) -> bool:
        """Wait up to two seconds for the base to acknowledge all that was sent."""
        return not self._publisher or self._publisher.wait_for_all_acked(Duration(seconds=2))

    def _open(self, topic: str, type_name: str) -> None:
        if (topic, type_name) == self._channel:
            return
        if self._publisher:
            self._node.destroy_publisher(self._publisher)
        self._publisher = self._node.create_publisher(_message_class(type_name), topic, 10)
        self._channel = topic, type_name
        self._node.get_logger().info(f"commands go to {self._topics[topic]} as {type_name}")


def _message_class(type_name: str) -> Any:
    if type_name == ACKERMANN:
        from ackermann_msgs.msg import AckermannDriveStamped  # which other robots need not have

        return AckermannDriveStamped
    return Twist if type_name == TWIST else TwistStamped


class PolicyNode(Node):  # type: ignore[misc]
    """Steps the controller with the latest messages, and stops the robot if any is stale."""

    def __init__(self) -> None:
        super().__init__("navsim_policy", automatically_declare_parameters_from_overrides=True)
        given = {name: given.value for name, given in self.get_parameters_by_prefix("").items()}
        given.pop("use_sim_time", None)  # ROS's own
        self.parameters = Parameters.of(given)
        self.add_on_set_parameters_callback(self.on_set_parameters)
        self.controller = Controller(
            self.parameters.folder,
            centre=self.parameters.centre,
            arrival_radius=self.parameters.arrival_radius,
            no_return=self.parameters.no_return or (),
            zero_is_no_return=self.parameters.zero_is_no_return,
        )
        self.scan: Any = None
        self.odom: Any = None
        self.goal: Any = None
        self.plan: Any = None
        self.people: Any = None
        self.received = {"scan": -math.inf, "odom": -math.inf}
        self.status = ""
        self.is_moving = False  # by the last command
        self.stepped_at = -math.inf
        self.checked_at = -math.inf
        self.problems: list[str] = []  # of the last check
        self.warned: list[str] = []

        self.transforms = Buffer()
        self.listener = TransformListener(self.transforms, self)
        self.base = Base(self, self.controller, self.parameters.stamped)
        self.create_subscription(LaserScan, "scan", self.on_scan, qos_profile_sensor_data)
        self.create_subscription(Odometry, "odom", self.on_odom, qos_profile_sensor_data)
        self.create_subscription(PoseStamped, "goal_pose", self.on_goal, 10)
        self.create_subscription(PathMessage, "plan", self.on_plan, 10)
        if self.controller.needs_people:
            from people_msgs.msg import People  # which other robots need not have

            self.received["people"] = -math.inf
            self.create_subscription(People, "people", self.on_people, qos_profile_sensor_data)
        self.create_timer(self.controller.dt, self.on_timer)
        # In real time, since ROS's time may be the very thing that is missing.
        self.create_timer(
            CHECK_PERIOD, self.on_check, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def on_set_parameters(self, parameters: Any) -> Any:
        """Refuse a change, which would otherwise be reported as a success and have no effect."""
        is_allowed = all(parameter.name == "use_sim_time" for parameter in parameters)
        reason = "" if is_allowed else "Parameters are read at the start. Restart the node."
        return SetParametersResult(successful=is_allowed, reason=reason)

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
        if self._now() < self.stepped_at:  # as when a simulator is reset
            self.transforms.clear()
            self.controller.reset()
        self.stepped_at = self._now()
        try:
            self._step()
        except (TransformException, ValueError) as error:
            self.controller.rest(str(error))
        status = self.controller.status
        if status == "arrived":
            self.goal = self.plan = None
        if self.goal or self.is_moving:  # at rest with no goal, others may drive the robot
            self._publish()
        if status != self.status:
            self.status = status
            self.get_logger().info(status)

    def on_check(self) -> None:
        """Warn, once, of each problem that has lasted for two checks. Others pass at start-up."""
        problems = [problem for problem in (self.base.connect(), self._clock_problem()) if problem]
        lasting = [problem for problem in problems if problem in self.problems]
        for problem in lasting:
            if problem not in self.warned:
                self.get_logger().warning(problem)
        self.problems = problems
        self.warned = lasting
        self.checked_at = self._now()

    def stop(self) -> None:
        """Stop the robot, and see that the command arrives. Many bases have no time-out."""
        self.controller.rest("stopped")
        self._publish()
        if not self.base.has_received_all():
            self.get_logger().error("The base did not acknowledge the stop. It may still drive!")

    def _publish(self) -> None:
        """Send the command, stamped by the robot's clock, by which its base judges the age."""
        stamp = Time(nanoseconds=round((self._now() + self._clock_offset()) * 1e9)).to_msg()
        self.base.send(stamp, self.odom.child_frame_id if self.odom else "")
        self.is_moving = bool(self.controller.ramped.any())

    def _clock_offset(self) -> float:
        """Return the seconds by which the odometry's stamps are ahead of this node's clock."""
        has_stamp = self.odom and _stamp(self.odom) and self.received["odom"] <= self._now()
        return _stamp(self.odom) - self.received["odom"] if has_stamp else 0.0

    def _clock_problem(self) -> str:
        """Return what is wrong with this node's clock, if anything is."""
        if self._now() == self.checked_at:
            return "Time stands still: use_sim_time is set, and /clock is missing or paused."
        if abs(self._clock_offset()) > SAME_CLOCK:
            return (
                f"The odometry's stamps are over {SAME_CLOCK:g} s off this node's clock. In a "
                "simulator, add --ros-args -p use_sim_time:=true. On a robot, synchronise the "
                "clocks, or run the node there."
            )
        return ""

    def _step(self) -> None:
        """Step the controller with the latest messages, or rest if any is missing or stale."""
        scan = self.scan
        odom = self.odom
        goal = self.goal
        max_age = self.parameters.max_age
        for name, received_at in self.received.items():
            if not 0 <= self._now() - received_at <= max_age:
                self.controller.rest(f"no {name} for {max_age:g} s")
                return
        if not goal:
            self.controller.brake("no goal")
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
        fixed = self.odom.header.frame_id, self.parameters.global_frame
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
        if _stamp(stamped):  # a static transform has none
            age = _stamp(self.scan) - _stamp(stamped)
            most = self.parameters.max_tf_age
            if age > most:  # as when localisation has died
                raise ValueError(f"tf from {source} to {target} is over {most:g} s old")
            if age < -most:
                self.transforms.clear()  # or it would hide every true one, as being older
                raise ValueError(f"tf from {source} to {target} is over {most:g} s in the future")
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
    arguments = sys.argv[1:]
    if arguments and arguments[0] != "--ros-args":
        sys.exit(f"{arguments[0]} would be ignored. Give a parameter as: --ros-args -p NAME:=VALUE")
    # A signal is only noted, so that neither it nor a second one cuts the stop short.
    signals: list[int] = []
    for number in signal.Signals:
        if number.name in STOPPING and signal.getsignal(number) != signal.SIG_IGN:  # as by nohup
            signal.signal(number, lambda number, frame: signals.append(number))
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = PolicyNode()
    except (OSError, RuntimeError, ValueError) as error:
        sys.exit(str(error))
    try:
        while not signals:
            rclpy.spin_once(node, timeout_sec=0.1)  # Python sees a signal only between calls
    finally:
        node.stop()
        node.destroy_node()
        rclpy.try_shutdown()


if __name__ == "__main__":
    main()
