"""Reads a ROS 1 or ROS 2 bag."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from navsim import Array, ConfigError, ScoreSettings, status, suggest, warn

from .bag_files import open_bag
from .frames import Frames, matrix_of, planar
from .log import LONGEST_STEP_BACK, LaserScan, Log, Series

Messages = list[tuple[float, Any]]  # with the time at which the bag received each
# For each role: its types of message, and in order of preference the usual names of its topic.
ROLES = {
    "odom": (("Odometry",), ("odom",)),
    "scan": (("LaserScan",), ("scan",)),
    "command": (
        ("Twist", "TwistStamped", "AckermannDrive", "AckermannDriveStamped"),
        ("cmd_vel", "ackermann_cmd", "drive"),
    ),
    "people": (("People",), ("people",)),
}
# These are found by name alone, since their types serve many ends.
BY_NAME = {
    "goal": ("PoseStamped", ("goal_pose", "move_base_simple/goal")),
    "plan": ("Path", ("plan",)),
    "tf": ("TFMessage", ("tf", "tf_static")),
}
STANDARD_PACKAGES = (
    "nav_msgs",
    "sensor_msgs",
    "geometry_msgs",
    "tf2_msgs",
    "people_msgs",
    "ackermann_msgs",
)
SAME = 1e-3  # metres or radians between a goal and its repeat


class GoalMessage(NamedTuple):
    """A goal, from a topic of goals or from the end of a plan."""

    given_at: float
    message: Any  # which names its frame
    pose: Any
    least_move: float = SAME  # metres from the goal before, within which it is a repeat
    least_turn: float = SAME  # radians from the goal before, within which it is a repeat


class _OdometryClock:
    """Puts messages on the odometry's clock, which may not be the bag's.

    Attributes:
        received: When the bag received each odometry message, on the bag's clock.
        stamps: The time of each of those messages, on the odometry's clock.
    """

    def __init__(self, path: Path, odom: Messages) -> None:
        self.received = np.array([time for time, _ in odom])
        self.stamps = np.array([_stamp(message) for _, message in odom])
        if not self.stamps.any():
            self.stamps = self.received
            return
        jumps = np.flatnonzero(np.diff(self.stamps) < -LONGEST_STEP_BACK)
        if jumps.size:
            raise ConfigError(
                f"In {path} the odometry's clock jumps back at {self.stamps[jumps[0]]:.1f} s, as "
                "when a simulator is reset. Split the bag there."
            )

    def series(
        self, messages: Messages, values: Sequence[Any], is_stamped: bool = False
    ) -> Series | None:
        """Return a value for each message, in the order of time, or None if there are none."""
        if not messages:
            return None
        times = np.array([time for time, _ in messages])
        times += np.interp(times, self.received, self.stamps - self.received)
        if is_stamped:
            header_times = np.array([_stamp(message) for _, message in messages])
            driver_shares_clock = abs(np.median(header_times - times)) < 1
            if driver_shares_clock:
                times = header_times
        order = np.argsort(times, kind="stable")
        return Series(times[order], [values[index] for index in order])


class _OdometryFrame:
    """Puts goals, plans and people in the odometry's frame, by the bag's tf messages."""

    def __init__(self, path: Path, frames: Frames, odometry: Any) -> None:
        self._path = path
        self._frames = frames
        self._name = odometry.header.frame_id
        self._base = odometry.child_frame_id

    def goal_pose(self, goal: GoalMessage, time: float) -> Array:
        """Return a goal's x, y and yaw at that time.

        A goal on the map moves in this frame, as localisation corrects the odometry.
        """
        frame = goal.message.header.frame_id
        frames = self._frames
        if frames.hangs_from(frame, self._base) or frames.hangs_from(frame, self._name):
            time = goal.given_at  # or else the goal would move along with the robot
        transform = self._transform_from(frame, time)
        return np.array(planar(transform @ matrix_of(goal.pose.position, goal.pose.orientation)))

    def plan_points(self, plan: Any, time: float) -> Array:
        """Return the x and y of each of a plan's poses."""
        positions = [stamped.pose.position for stamped in plan.poses]
        points = np.array([(position.x, position.y, 0, 1) for position in positions])
        transformed: Array = points @ self._transform_from(plan.header.frame_id, time).T
        return transformed[:, :2]

    def tracks(self, message: Any, time: float) -> Array:
        """Return the x, y, vx and vy of each person in a people_msgs/People."""
        transform = self._frames.between(self._name, message.header.frame_id, time)
        if transform is None:
            raise ConfigError(
                f"{self._path} has people in the frame {message.header.frame_id}, and no tf from "
                f"there to {self._name}. Record /tf too, or add score.people=false."
            )
        tracks = np.zeros((len(message.people), 4))
        for track, person in zip(tracks, message.people, strict=True):
            position, velocity = person.position, person.velocity
            track[:2] = transform[:2] @ (position.x, position.y, position.z, 1)
            track[2:] = transform[:2] @ (velocity.x, velocity.y, velocity.z, 0)
        finite: Array = tracks[np.isfinite(tracks).all(axis=1)]
        return finite

    def _transform_from(self, frame: str, time: float) -> Array:
        transform = self._frames.between(self._name, frame, time)
        if transform is None:
            raise ConfigError(
                f"{self._path} has a goal or a plan in the frame {frame}, and no tf from there to "
                f"{self._name}. Record /tf too, or give 'score.goal=[x,y]' in {self._name}."
            )
        return transform


def read_bag(path: Path, settings: ScoreSettings, least_move: float) -> Log:
    """Read a bag. A plan whose end moves by over `least_move` metres has a new goal."""
    messages = _messages(path, settings)
    odom = messages["odom"]
    if len(odom) < 2:
        raise ConfigError(
            f"{path} has no odometry. Record a nav_msgs/Odometry topic, such as /odom."
        )
    clock = _OdometryClock(path, odom)
    frames = _frames(messages["tf"])
    _, first_odometry = odom[0]
    odometry_frame = _OdometryFrame(path, frames, first_odometry)
    poses = _poses(odom, clock.stamps)
    twists = [_twist(message.twist.twist) for _, message in odom]

    plans: Messages = []
    new_goals: list[GoalMessage] = []
    if not settings.goal:
        plans = [(time, plan) for time, plan in messages["plan"] if plan.poses]
        new_goals = _new_goals(messages["goal"], plans, odometry_frame, least_move)
    goals, starts = _goals_in_force(new_goals, odom, clock, odometry_frame)
    paths = [odometry_frame.plan_points(plan, time) for time, plan in plans]

    lidar_pose, direction = _mounting(messages["scan"], frames, first_odometry.child_frame_id)
    scans = [_laser_scan(message, direction) for _, message in messages["scan"]]
    commands, steering = _commands(messages["command"], clock)
    people = [odometry_frame.tracks(message, time) for time, message in messages["people"]]
    return Log(
        poses=poses,
        twists=clock.series(odom, twists, is_stamped=True),
        commands=commands,
        steering=steering,
        scans=clock.series(messages["scan"], scans, is_stamped=True),
        lidar_pose=lidar_pose,
        goals=goals,
        starts=starts,
        paths=clock.series(plans, paths),
        people=clock.series(messages["people"], people, is_stamped=True),
        tracks_urdf_root=True,
    )


def _messages(path: Path, settings: ScoreSettings) -> dict[str, Messages]:
    """Return the messages that have a role, by that role."""
    by_role: dict[str, Messages] = {role: [] for role in (*ROLES, *BY_NAME)}
    try:
        with ExitStack() as stack:
            files = open_bag(path, stack)
            types = {topic: name for file in files for topic, name in file.types.items()}
            roles = _roles(types, settings)
            for file in files:
                for topic, received, message in file.messages(roles):
                    by_role[roles[topic]].append((received, message))
    except ConfigError:
        raise
    except Exception as error:  # each storage format raises its own kinds
        reason = str(error).rstrip(".") or "it ends early"
        raise ConfigError(
            f"{path} cannot be read as a ROS bag: {reason}. If "
            "its recording was cut off, repair it with `rosbag reindex` or `mcap recover`."
        ) from None
    status.info(f"Read {', '.join(roles)} from {path.name}.")
    return by_role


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


def _topic_for(role: str, setting: str | Literal[False] | None, topics: dict[str, str]) -> str:
    """Return the topic that plays a role, or "" if none does. `setting` is the user's choice."""
    kinds, usual_names = ROLES[role]
    fitting = [topic for topic, kind in topics.items() if kind in kinds]
    if setting:
        named = [topic for topic in fitting if topic.lstrip("/") == setting.lstrip("/")]
        if not named:
            fix = suggest(setting, fitting)
            raise ConfigError(f"score.{role}: the bag has no {kinds[0]} on {setting}. {fix}")
        return named[0]
    if setting is False or not fitting:
        return ""
    if len(fitting) == 1:
        return fitting[0]
    by_name = ([topic for topic in fitting if _is_named(topic, [name])] for name in usual_names)
    usual = next(filter(None, by_name), [])
    if len(usual) != 1:
        raise ConfigError(
            f"The bag has a {kinds[0]} on {', '.join(fitting)}. Choose one, as in "
            f"score.{role}={fitting[0]}"
        )
    return usual[0]


def _is_named(topic: str, names: Sequence[str]) -> bool:
    """Return whether a topic has one of these names, in any namespace."""
    return f"/{topic}".endswith(tuple(f"/{name}" for name in names))


def _of_this_robot(names: Sequence[str], odom: str, topics: dict[str, str]) -> list[str]:
    """Return those of `names` in the namespace of `odom`, or else those in no other robot's."""

    def namespace(topic: str) -> str:
        return topic.lstrip("/").rpartition("/")[0].partition("/")[0]

    others = {namespace(topic) for topic, kind in topics.items() if kind == "Odometry"} - {""}
    beside_odometry = [name for name in names if namespace(name) == namespace(odom)]
    return beside_odometry or [name for name in names if namespace(name) not in others]


def _frames(tf: Messages) -> Frames:
    frames = Frames()
    for time, message in tf:
        for stamped in message.transforms:
            frames.add(time, stamped)
    return frames


def _poses(odom: Messages, stamps: Array) -> Series:
    """Return the odometry's x, y and unwrapped yaw, in the order of their stamps."""
    logged = [message.pose.pose for _, message in odom]
    poses = np.array([planar(matrix_of(pose.position, pose.orientation)) for pose in logged])
    poses[:, 2] = np.unwrap(poses[:, 2])
    return Series(np.sort(stamps), poses[np.argsort(stamps, kind="stable")])


def _new_goals(
    goals: Messages, plans: Messages, frame: _OdometryFrame, least_move: float
) -> list[GoalMessage]:
    """Return the goals without repeats.

    A goal that was sent as an action is in no topic, but plans lead to it.
    """
    sent = [GoalMessage(time, goal, goal.pose) for time, goal in goals]
    for time, plan in plans:
        end = plan.poses[-1].pose
        sent.append(GoalMessage(time, plan, end, least_move=least_move, least_turn=np.inf))
    new_goals: list[GoalMessage] = []
    for goal in sorted(sent, key=lambda goal: goal.given_at):
        if new_goals:
            time = goal.given_at
            x, y, turn = frame.goal_pose(goal, time) - frame.goal_pose(new_goals[-1], time)
            if np.hypot(x, y) <= goal.least_move and abs(turn) <= goal.least_turn:
                continue
        new_goals.append(goal)
    return new_goals


def _goals_in_force(
    goals: list[GoalMessage], odom: Messages, clock: _OdometryClock, frame: _OdometryFrame
) -> tuple[Series | None, list[float]]:
    """Return the goal's pose at each odometry message, and the times at which new goals begin."""
    if not goals:
        return None, []
    given_at = [goal.given_at for goal in goals]
    latest = np.searchsorted(given_at, clock.received, side="right") - 1
    poses = [
        frame.goal_pose(goals[index], time)
        for index, time in zip(latest.clip(0), clock.received, strict=True)
    ]
    changes = np.flatnonzero(np.diff(latest, prepend=-1))
    return clock.series(odom, poses, is_stamped=True), clock.stamps[changes].tolist()


def _commands(messages: Messages, clock: _OdometryClock) -> tuple[Series | None, Series | None]:
    """Return the commanded twists, and the steering angles if the messages are a car's."""
    # A stamped message holds the plain one.
    plain: list[Any] = [
        getattr(sent, "twist", getattr(sent, "drive", sent)) for _, sent in messages
    ]
    if not (plain and hasattr(plain[0], "steering_angle")):
        return clock.series(messages, [_twist(twist) for twist in plain]), None
    twists = [(drive.speed, 0.0, 0.0) for drive in plain]
    angles = [drive.steering_angle for drive in plain]
    return clock.series(messages, twists), clock.series(messages, angles)


def _mounting(scans: Messages, frames: Frames, base: str) -> tuple[Sequence[float] | None, float]:
    """Return the lidar's pose on the base, and its direction: -1 if it is upside down, else 1."""
    if not scans:
        return None, 1
    time, scan = scans[0]
    matrix = frames.between(base, scan.header.frame_id, time)
    if matrix is None:
        warn(
            f"The bag has no tf from {base} to {scan.header.frame_id}, so the lidar is taken to "
            "face ahead from robot.lidar.offset."
        )
        return None, 1
    return planar(matrix), np.sign(matrix[2, 2])


def _laser_scan(message: Any, direction: float) -> LaserScan:
    return LaserScan(
        ranges=message.ranges,
        angle_min=direction * message.angle_min,
        angle_increment=direction * message.angle_increment,
        range_min=message.range_min,
        range_max=message.range_max,
    )


def _stamp(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)


def _twist(twist: Any) -> tuple[float, float, float]:
    return twist.linear.x, twist.linear.y, twist.angular.z
