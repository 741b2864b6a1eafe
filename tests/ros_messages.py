"""ROS's own message definitions, from rosbags, with the defaults that ROS gives their fields."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

ROS2 = Stores.ROS2_JAZZY
PERSON = (
    "string name\ngeometry_msgs/Point position\ngeometry_msgs/Point velocity\n"
    "float64 reliability\nstring[] tagnames\nstring[] tags"
)
PEOPLE = "std_msgs/Header header\npeople_msgs/Person[] people"
DRIVE = "\n".join(
    f"float32 {name}"
    for name in ("steering_angle", "steering_angle_velocity", "speed", "acceleration", "jerk")
)
STAMPED_DRIVE = "std_msgs/Header header\nackermann_msgs/AckermannDrive drive"


@cache
def store_of(name):
    store = get_typestore(name)
    store.register(get_types_from_msg(PERSON, "people_msgs/msg/Person"))
    store.register(get_types_from_msg(PEOPLE, "people_msgs/msg/People"))
    store.register(get_types_from_msg(DRIVE, "ackermann_msgs/msg/AckermannDrive"))
    store.register(get_types_from_msg(STAMPED_DRIVE, "ackermann_msgs/msg/AckermannDriveStamped"))
    return store


def message(name, store=ROS2, **given):
    """`name` is as in geometry_msgs/Twist."""
    name, types = name.replace("/msg/", "/").replace("/", "/msg/"), store_of(store)

    def default(kind, detail):
        if kind == Nodetype.NAME:
            return message(detail, store)
        if kind == Nodetype.BASE:
            return "" if detail[0] == "string" else 0.0 if "float" in detail[0] else 0
        (inner, of), length = detail
        if inner == Nodetype.NAME or of[0] == "string":
            return []
        return np.zeros(length * (kind == Nodetype.ARRAY), of[0])

    made = types.types[name](**{key: default(*kind) for key, kind in types.fielddefs[name][1]})
    return replace(made, **given)


def stamped(name, time, frame, store=ROS2, **given):
    made = message(name, store, **given)
    made.header.stamp.sec, made.header.stamp.nanosec = divmod(round(time * 1e9), 10**9)
    made.header.frame_id = frame
    return made


def place(position, orientation, pose, upside_down=False):
    position.x, position.y = map(float, pose[:2])
    cos, sin = math.cos(pose[2] / 2), math.sin(pose[2] / 2)
    parts = (cos, sin, 0.0, 0.0) if upside_down else (0.0, 0.0, sin, cos)
    orientation.x, orientation.y, orientation.z, orientation.w = parts


def twist(values, store=ROS2):
    made = message("geometry_msgs/Twist", store)
    made.linear.x, made.linear.y, made.angular.z = map(float, values)
    return made


def odometry(time, pose, velocity, store=ROS2):
    made = stamped("nav_msgs/Odometry", time, "odom", store, child_frame_id="base_link")
    place(made.pose.pose.position, made.pose.pose.orientation, pose)
    made.twist.twist = twist(velocity, store)
    return made


def scan(time, ranges, angle_min, store=ROS2, range_min=0.05):
    """Of a full circle, with a range of 5 m."""
    ranges = np.where(np.less(ranges, 5), ranges, np.inf).astype(np.float32)
    angles = {"angle_min": angle_min, "angle_increment": math.tau / len(ranges)}
    limits = {"range_min": range_min, "range_max": 5.0}
    return stamped("sensor_msgs/LaserScan", time, "laser", store, ranges=ranges, **angles, **limits)


def goal(time, frame, pose, store=ROS2):
    made = stamped("geometry_msgs/PoseStamped", time, frame, store)
    place(made.pose.position, made.pose.orientation, pose)
    return made


def people(time, frame, tracks):
    """Each track is x, y, vx and vy."""
    made = stamped("people_msgs/People", time, frame)
    for track in tracks:
        person = message("people_msgs/Person")
        person.position.x, person.position.y, person.velocity.x, person.velocity.y = map(
            float, track
        )
        made.people.append(person)
    return made


def transform(parent, child, pose, upside_down=False, store=ROS2):
    made = stamped("geometry_msgs/TransformStamped", 0, parent, store, child_frame_id=child)
    place(made.transform.translation, made.transform.rotation, pose, upside_down)
    return made


def write(path, messages):
    """A ROS 2 bag of (topic, time, message)."""
    store, topics = store_of(ROS2), {}
    with Writer(path, version=9) as bag:
        for topic, time, made in sorted(messages, key=lambda each: each[1]):
            if topic not in topics:
                topics[topic] = bag.add_connection(topic, made.__msgtype__, typestore=store)
            bag.write(topics[topic], round(time * 1e9), store.serialize_cdr(made, made.__msgtype__))
    return path


def straight(speed=0.2, steps=200, topic="/odom"):
    """The odometry of a robot that sets off along x at 5 s."""
    return [
        (topic, 5 + k / 10, odometry(5 + k / 10, (speed * k / 10, 0, 0), (speed, 0, 0)))
        for k in range(steps + 1)
    ]


def odometry_bag(path):
    write(path, straight(steps=20))
