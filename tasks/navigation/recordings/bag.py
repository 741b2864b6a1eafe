"""Reads a ROS 1 or ROS 2 bag."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from navsim import Array, ConfigError, ScoreSettings, status, suggest, warn

from .bag_files import open_bag
from .frames import Frames, matrix_of, planar
from .log import LONGEST_STEP_BACK, LaserScan, Log, Series

Messages = list[tuple[float, Any]]  # with the time at which the bag received each
# For each role: its types of message, and the names that settle a choice among several topics.
ROLES = {
    "odom": (("Odometry",), ("odom",)),
    "scan": (("LaserScan",), ("scan",)),
    "command": (("Twist", "TwistStamped"), ("cmd_vel",)),
}
# These are found by name alone, since their types serve many ends.
BY_NAME = {
    "goal": ("PoseStamped", ("goal_pose", "move_base_simple/goal")),
    "plan": ("Path", ("plan",)),
    "tf": ("TFMessage", ("tf", "tf_static")),
}
STANDARD_PACKAGES = ("nav_msgs", "sensor_msgs", "geometry_msgs", "tf2_msgs")
SAME = 1e-3  # metres or radians between a goal and its repeat


class GoalMessage(NamedTuple):
    given_at: float
    message: Any  # which names its frame
    pose: Any


def read_bag(path: Path, settings: ScoreSettings, least_move: float) -> Log:
    """Read a bag. A plan whose end moves by over `least_move` metres has a new goal."""
    found = _messages(path, settings)
    odom = found["odom"]
    if len(odom) < 2:
        raise ConfigError(
            f"{path} has no odometry. Record a nav_msgs/Odometry topic, such as /odom."
        )
    received, stamps = np.array([(at, _stamp(message)) for at, message in odom]).T
    if not stamps.any():
        stamps = received
    elif (backwards := np.flatnonzero(np.diff(stamps) < -LONGEST_STEP_BACK)).size:
        raise ConfigError(
            f"In {path} the odometry's clock jumps back at {stamps[backwards[0]]:.1f} s, as when a "
            "simulator is reset. Split the bag there."
        )

    def series(
        messages: Messages, values: Sequence[Any], is_stamped: bool = False
    ) -> Series | None:
        """Return the messages' values on the odometry's clock, which may not be the bag's."""
        times = np.array([at for at, _ in messages])
        times += np.interp(times, received, stamps - received)
        header_times = (
            np.array([_stamp(message) for _, message in messages]) if is_stamped else times
        )
        if (
            len(times) and abs(np.median(header_times - times)) < 1
        ):  # or else its driver has another clock
            times = header_times
        order = np.argsort(times, kind="stable")
        return Series(times[order], [values[k] for k in order]) if len(times) else None

    frames = Frames()
    fixed = odom[0][1].header.frame_id
    base = odom[0][1].child_frame_id
    for at, message in found["tf"]:
        for stamped in message.transforms:
            frames.add(at, stamped)
    poses = np.array(
        [planar(matrix_of(m.pose.pose.position, m.pose.pose.orientation)) for _, m in odom]
    )
    poses[:, 2] = np.unwrap(poses[:, 2])
    twists = [_twist(message.twist.twist) for _, message in odom]

    def placed(message: Any, at: float) -> Array:
        """Return the matrix from its frame to the odometry's."""
        frame = message.header.frame_id
        moving = frames.between(fixed, frame, at)
        if moving is None:
            raise ConfigError(
                f"{path} has a goal or a plan in the frame {frame}, and no tf from there to "
                f"{fixed}. Record /tf too, or give 'score.goal=[x,y]' in {fixed}."
            )
        return moving

    def where(goal: GoalMessage, at: float) -> Array:
        """Return a goal's pose in the odometry's frame.

        A goal on the map moves there, as localisation corrects the odometry.
        """
        frame = goal.message.header.frame_id
        is_carried = frames.hangs_from(frame, base) or frames.hangs_from(frame, fixed)
        moving = placed(goal.message, goal.given_at if is_carried else at)
        return np.array(planar(moving @ matrix_of(goal.pose.position, goal.pose.orientation)))

    plans = [] if settings.goal else [(at, m) for at, m in found["plan"] if m.poses]
    asked = [] if settings.goal else _new_goals(found["goal"], plans, where, least_move)
    latest = np.searchsorted([goal.given_at for goal in asked], received, side="right") - 1
    goals = [where(asked[k], at) for at, k in zip(received, latest.clip(0), strict=True) if asked]
    paths = [
        np.array([(p.pose.position.x, p.pose.position.y, 0, 1) for p in m.poses]) @ placed(m, at).T
        for at, m in plans
    ]
    lidar_pose, way = _mounting(found["scan"], frames, base)
    sweeps = [
        LaserScan(m.ranges, way * m.angle_min, way * m.angle_increment, m.range_min, m.range_max)
        for _, m in found["scan"]
    ]
    commands = [_twist(getattr(message, "twist", message)) for _, message in found["command"]]
    return Log(
        poses=Series(np.sort(stamps), poses[np.argsort(stamps, kind="stable")]),
        twists=series(odom, twists, True),
        commands=series(found["command"], commands),
        scans=series(found["scan"], sweeps, True),
        lidar_pose=lidar_pose,
        goals=series(odom, goals, True) if goals else None,
        starts=stamps[np.flatnonzero(np.diff(latest, prepend=-1))].tolist(),
        paths=series(plans, [path[:, :2] for path in paths]),
        is_of_base=True,
    )


def _messages(path: Path, settings: ScoreSettings) -> dict[str, Messages]:
    """Return the messages that have a role, by that role."""
    found: dict[str, Messages] = {role: [] for role in (*ROLES, *BY_NAME)}
    try:
        with ExitStack() as stack:
            files = open_bag(path, stack)
            types = {topic: name for file in files for topic, name in file.types.items()}
            roles = _roles(types, settings)
            for file in files:
                for topic, received, message in file.messages(roles):
                    found[roles[topic]].append((received, message))
    except ConfigError:
        raise
    except Exception as error:  # each storage format raises its own kinds
        raise ConfigError(
            f"{path} cannot be read as a ROS bag: {str(error).rstrip('.') or 'it ends early'}. If "
            "its recording was cut off, repair it with `rosbag reindex` or `mcap recover`."
        ) from None
    status.info(f"Read {', '.join(roles)} from {path.name}.")
    return found


def _roles(types: Mapping[str, str], settings: ScoreSettings) -> dict[str, str]:
    """Return the role of each topic that has one."""
    topics = {
        topic: name.rpartition("/")[2]
        for topic, name in types.items()
        if name.partition("/")[0] in STANDARD_PACKAGES
    }
    chosen = {role: _topic_for(role, getattr(settings, role), topics) for role in ROLES}
    roles = {topic: role for role, topic in chosen.items() if topic}
    for role, (kind, names) in BY_NAME.items():
        named = [topic for topic in topics if topics[topic] == kind and _is_named(topic, names)]
        roles |= dict.fromkeys(_of_this_robot(named, chosen["odom"], topics), role)
    return roles


def _topic_for(role: str, given: str | Literal[False] | None, topics: dict[str, str]) -> str:
    kinds, usual = ROLES[role]
    fitting = [topic for topic, kind in topics.items() if kind in kinds]
    if given:
        named = [topic for topic in fitting if topic.lstrip("/") == given.lstrip("/")]
        if not named:
            fix = suggest(given, fitting)
            raise ConfigError(f"score.{role}: the bag has no {kinds[0]} on {given}. {fix}")
        return named[0]
    if given is False or not fitting:
        return ""
    chosen = fitting if len(fitting) == 1 else [t for t in fitting if _is_named(t, usual)]
    if len(chosen) != 1:
        raise ConfigError(
            f"The bag has a {kinds[0]} on {', '.join(fitting)}. Choose one, as in "
            f"score.{role}={fitting[0]}"
        )
    return chosen[0]


def _is_named(topic: str, names: Sequence[str]) -> bool:
    return f"/{topic}".endswith(tuple(f"/{name}" for name in names))


def _of_this_robot(names: Sequence[str], odom: str, topics: dict[str, str]) -> list[str]:
    """Return the topics in its odometry's namespace, or else those in no other odometry's."""

    def namespace(topic: str) -> str:
        return topic.lstrip("/").rpartition("/")[0].partition("/")[0]

    others = {namespace(topic) for topic, kind in topics.items() if kind == "Odometry"} - {""}
    beside_odometry = [name for name in names if namespace(name) == namespace(odom)]
    return beside_odometry or [name for name in names if namespace(name) not in others]


def _new_goals(
    goals: Messages,
    plans: Messages,
    where: Callable[[GoalMessage, float], Array],
    least_move: float,
) -> list[GoalMessage]:
    """Return the goals without repeats.

    A goal that was sent as an action is in no topic, but plans lead to it.
    """
    sent = [(GoalMessage(at, goal, goal.pose), (SAME, SAME)) for at, goal in goals]
    sent += [
        (GoalMessage(at, plan, plan.poses[-1].pose), (least_move, np.inf)) for at, plan in plans
    ]
    new: list[GoalMessage] = []
    for goal, (distance, angle) in sorted(sent, key=lambda each: each[0].given_at):
        if new:
            x, y, turn = where(goal, goal.given_at) - where(new[-1], goal.given_at)
            if np.hypot(x, y) <= distance and abs(turn) <= angle:
                continue
        new.append(goal)
    return new


def _mounting(scans: Messages, frames: Frames, base: str) -> tuple[Sequence[float] | None, float]:
    """Return the lidar's pose on the base, and -1 if it hangs upside down."""
    if not scans:
        return None, 1
    at, scan = scans[0]
    matrix = frames.between(base, scan.header.frame_id, at)
    if matrix is None:
        warn(
            f"The bag has no tf from {base} to {scan.header.frame_id}, so the lidar is taken to "
            "face ahead from robot.lidar.offset."
        )
        return None, 1
    return planar(matrix), np.sign(matrix[2, 2])


def _stamp(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)


def _twist(twist: Any) -> tuple[float, float, float]:
    return twist.linear.x, twist.linear.y, twist.angular.z
