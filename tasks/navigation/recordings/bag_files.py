"""Opens the files of a ROS bag, and decodes the topics that are asked for and no others.

The readers of `rosbags` for ROS 2 refuse a whole bag for one topic with no usable definition, such
as an action's feedback in Jazzy. So SQLite and MCAP files are read with their own libraries.
"""

import re
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cache
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import zstandard
from mcap.reader import make_reader
from rosbags import rosbag1
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from navsim import ConfigError, read_yaml

SUFFIXES = (".bag", ".db3", ".mcap", ".zstd")
METADATA = "metadata.yaml"
LONGEST_BREAK = 2.0  # seconds between two files of one recording
# The fields of the messages that are not among ROS's standard ones.
FURTHER_MESSAGES = {
    "people_msgs/msg/Person": (
        "string name",
        "geometry_msgs/Point position",
        "geometry_msgs/Point velocity",
        "float64 reliability",
        "string[] tagnames",
        "string[] tags",
    ),
    "people_msgs/msg/People": ("std_msgs/Header header", "people_msgs/Person[] people"),
    "ackermann_msgs/msg/AckermannDrive": (
        "float32 steering_angle",
        "float32 steering_angle_velocity",
        "float32 speed",
        "float32 acceleration",
        "float32 jerk",
    ),
    "ackermann_msgs/msg/AckermannDriveStamped": (
        "std_msgs/Header header",
        "ackermann_msgs/AckermannDrive drive",
    ),
}


class Message(NamedTuple):
    topic: str
    received: float  # seconds, on the bag's clock
    content: Any


class BagFile(ABC):
    """One file of a bag.

    Attributes:
        types: The type of each topic that has messages, as in `nav_msgs/msg/Odometry`.
        start: When its first message was received, in seconds.
        end: When its last message was received.
    """

    types: dict[str, str]
    start: float
    end: float

    @abstractmethod
    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """Yield the messages on these topics, in the order in which they were received."""


class Ros1File(BagFile):
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._reader = stack.enter_context(rosbag1.Reader(path))
        used = [connection for connection in self._reader.connections if connection.msgcount]
        self.types = {connection.topic: connection.msgtype for connection in used}
        self.start = self._reader.start_time / 1e9
        self.end = self._reader.end_time / 1e9

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        connections = [
            connection for connection in self._reader.connections if connection.topic in topics
        ]
        if not connections:  # the reader would take that to mean all of them
            return
        store = get_typestore(Stores.EMPTY)
        for connection in connections:
            store.register(get_types_from_msg(connection.msgdef.data, connection.msgtype))
        for connection, time, data in self._reader.messages(connections):
            content = store.deserialize_ros1(data, connection.msgtype)
            yield Message(connection.topic, time / 1e9, content)


class SqliteFile(BagFile):
    MESSAGES = "FROM messages JOIN topics ON topics.id = messages.topic_id"

    def __init__(self, path: Path, stack: ExitStack) -> None:
        # A recorder that was killed leaves its last messages in a log beside the file.
        has_log = Path(f"{path}-wal").is_file()
        mode = "mode=ro" if has_log else "immutable=1"
        address = f"{path.absolute().as_uri()}?{mode}"
        self._database = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
        self.types = dict(self._database.execute(f"SELECT DISTINCT name, type {self.MESSAGES}"))
        span = self._database.execute("SELECT min(timestamp), max(timestamp) FROM messages")
        first, last = span.fetchone()  # None, if there are no messages
        self.start = (first or 0) / 1e9
        self.end = (last or 0) / 1e9

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        marks = ", ".join("?" for _ in topics)
        query = f"SELECT name, timestamp, data {self.MESSAGES} WHERE name IN ({marks})"
        for topic, time, data in self._database.execute(f"{query} ORDER BY timestamp", [*topics]):
            yield Message(topic, time / 1e9, _decode_ros2(data, self.types[topic]))


class McapFile(BagFile):
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._reader = make_reader(stack.enter_context(path.open("rb")))
        summary = self._reader.get_summary()
        if summary and summary.statistics and summary.schemas:
            counts = summary.statistics.channel_message_counts
            used = [channel for channel in summary.channels.values() if counts.get(channel.id)]
            schemas = {channel.topic: summary.schemas.get(channel.schema_id) for channel in used}
            times = [summary.statistics.message_start_time, summary.statistics.message_end_time]
        else:  # it was written with no index
            schemas = {}
            times = []
            for schema, channel, message in self._reader.iter_messages(log_time_order=False):
                schemas[channel.topic] = schema
                times.append(message.log_time)
        self.types = {topic: schema.name for topic, schema in schemas.items() if schema}
        self.start = min(times, default=0) / 1e9
        self.end = max(times, default=0) / 1e9

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        for _, channel, message in self._reader.iter_messages(topics):
            content = _decode_ros2(message.data, self.types[channel.topic])
            yield Message(channel.topic, message.log_time / 1e9, content)


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.suffix in SUFFIXES or path.name == METADATA


def open_bag(path: Path, stack: ExitStack) -> list[BagFile]:
    """Return the files of a whole recording, in order. They stay open until `stack` closes.

    Raises:
        ConfigError: If `path` is only part of a recording, or a folder of several.
    """
    if path.name == METADATA:
        path = path.parent
    if not path.is_dir():
        return [_open_alone(path, stack)]
    listed = _listed_files(path)
    files = listed or sorted(file for file in path.iterdir() if file.suffix in SUFFIXES)
    if not files:
        raise ConfigError(f"{path} holds no .bag, .db3 or .mcap file. Give a bag or a CSV file.")
    for file in files:
        if not file.is_file():
            raise ConfigError(f"{path} lacks {file.name}, which its {METADATA} lists. Restore it.")
    opened = sorted((_open(file, stack) for file in files), key=lambda file: file.start)
    if not (listed or _are_consecutive(opened)):
        raise ConfigError(f"{path} holds separate recordings. Give one of its files.")
    return opened


def _open_alone(path: Path, stack: ExitStack) -> BagFile:
    """Open a file that was given by itself. Refuse it if it is only part of a recording."""
    fix = f"Give its folder, {path.absolute().parent}"
    if path.suffix == ".zstd":
        raise ConfigError(f"{path} is a compressed part of a bag. {fix}")
    opened = _open(path, stack)
    listed = _listed_files(path.parent)
    is_listed_part = len(listed) > 1 and path.stem in (_stem(file) for file in listed)
    neighbours = (_open(file, stack) for file in _numbered_neighbours(path))
    if is_listed_part or any(_are_consecutive([opened, other]) for other in neighbours):
        raise ConfigError(f"{path} is only one file of a split bag. {fix}")
    return opened


def _listed_files(folder: Path) -> list[Path]:
    """Return the files that a ROS 2 bag's metadata lists. Other folders have none."""
    if not (folder / METADATA).is_file():
        return []
    metadata = read_yaml(folder / METADATA)[0]
    information = metadata.get("rosbag2_bagfile_information", {})
    return [folder / Path(name).name for name in information.get("relative_file_paths", [])]


def _numbered_neighbours(path: Path) -> list[Path]:
    """Return the files before and after `path`, as ROS numbers them when it splits a bag."""
    numbered = re.fullmatch(r"(.*_)(\d+)", path.stem)
    if not numbered:
        return []
    number = int(numbered[2])
    # ROS 1 puts the time at which each part began into its name, unless it is given a name.
    prefix = re.sub(r"\d{4}(-\d\d){5}_$", "", numbered[1])
    pattern = re.escape(prefix) + rf"(\d{{4}}(-\d\d){{5}}_)?({number - 1}|{number + 1})"
    others = path.parent.glob(f"*{path.suffix}")
    return [other for other in others if re.fullmatch(pattern, other.stem)]


def _are_consecutive(files: Sequence[BagFile]) -> bool:
    """Return whether each file begins where another ends, as the parts of one recording do."""
    ordered = sorted(files, key=lambda file: file.start)
    breaks = [abs(later.start - earlier.end) for earlier, later in pairwise(ordered)]
    return all(seconds <= LONGEST_BREAK for seconds in breaks)


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".zstd")).stem


def _open(path: Path, stack: ExitStack) -> BagFile:
    """Open a file with the reader for its format. A compressed one is unpacked first."""
    if path.suffix == ".zstd":
        unpacked = Path(stack.enter_context(TemporaryDirectory()), path.stem)
        with path.open("rb") as source, unpacked.open("wb") as target:
            zstandard.ZstdDecompressor().copy_stream(source, target)
        path = unpacked
    if path.suffix == ".bag":
        return Ros1File(path, stack)
    if path.suffix == ".db3":
        return SqliteFile(path, stack)
    return McapFile(path, stack)


def _decode_ros2(data: bytes, message_type: str) -> Any:
    """Decode a standard message. Those that navsim reads are the same in every distribution."""
    if data.startswith(zstandard.FRAME_HEADER):  # the bag compressed each message
        data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
    return _known_types().deserialize_cdr(data, message_type)


@cache
def _known_types() -> Typestore:
    """Return ROS 2's standard messages, and FURTHER_MESSAGES. A bag need not define them."""
    store = get_typestore(Stores.LATEST)
    for name, fields in FURTHER_MESSAGES.items():
        store.register(get_types_from_msg("\n".join(fields), name))
    return store
