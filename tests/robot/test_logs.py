"""Each row of a log is scored, or accounted for, however the log was saved."""

import shutil
import sqlite3
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import ros_messages as ros
import yaml
from helpers import env_of, write
from mcap.writer import Writer as McapWriter
from pytest import approx
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores

import navsim

pytestmark = pytest.mark.filterwarnings("ignore::navsim.common.log.NavsimWarning")
NEAR = "+rewards.terms.near={type:proximity,weight:-1}"


def drive(seconds=10, rate=10, goal=5.02):
    """At 0.5 m/s along x. It comes within 1 m of the usual goal after 8.04 s."""
    time = np.arange(round(seconds * rate) + 1) / rate
    still = dict.fromkeys(("y", "yaw", "turn_rate", "goal_y", "contact"), 0.0)
    return pd.DataFrame(
        {"time": time, "x": time / 2, "forward_speed": 0.5, "goal_x": goal, **still}
    )


def score(table, *overrides, **saving):
    text = table if isinstance(table, str) else table.to_csv(index=False, **saving)
    return navsim.score(write("drive.csv", text), overrides)


def endings(result):
    return [(episode["outcome"], episode["steps"]) for episode in result["episodes"]]


def with_goals(table, *goals):
    """Each next goal is logged on the very row on which the robot reaches the last."""
    for last, goal in pairwise(goals):
        table.loc[table["x"] >= last - 1, "goal_x"] = goal
    return table


@pytest.mark.parametrize("rate", [10, 7, 30, 100])
def test_an_arrival_counts_though_its_row_has_the_next_goal(rate):
    result = score(with_goals(drive(17, rate, goal=3.02), 3.02, 6.02, 9.02))
    assert [outcome for outcome, _ in endings(result)] == ["success"] * 3
    assert [steps for _, steps in endings(result)] == approx([41, 60, 60], abs=1.1)


def test_a_contact_on_that_row_counts_once():
    table = with_goals(drive(12, goal=3.02), 3.02, 6.02)
    table.loc[41, "contact"] = 1
    assert endings(score(table)) == [("collision", 41), ("success", 60)]
    lasting = score(table, "task.on_collision=continue")["episodes"]
    assert [episode["terms"]["collision"]["raw"] for episode in lasting] == [1, 0]


def test_a_bag_whose_next_goal_comes_as_the_robot_arrives():
    goals = [(5, 2.01), (10.1, 3.01), (15.1, 4.01)]
    sent = [("/goal_pose", at, ros.goal(at, "odom", (x, 0, 0))) for at, x in goals]
    result = navsim.score(ros.write("drive", ros.straight() + sent))
    assert endings(result) == [("success", 51), ("success", 50), ("success", 50)]


def test_goals_of_a_small_robot_may_lie_close():
    table = drive(2, goal=0.32)
    table.loc[table["x"] > 0.24, "goal_x"] = 0.62
    assert endings(score(table, "task.arrival_radius=0.1")) == [("success", 5), ("success", 6)]


TOUR = ["sim=fast", "scene=open", "scene.goal_distance=[2,4]", "task.on_success=next_goal"]
TOUR += [
    f"+rewards.terms.{kind}={{type:{kind},weight:1}}"
    for kind in ("progress", "potential", "action_rate", "jerk")
]


@pytest.mark.parametrize("seed", range(4))
def test_a_tour_scores_as_it_did_wherever_its_goals_changed(seed):
    rng, rows, rewards = np.random.default_rng(seed), [], []
    with env_of(*TOUR) as env:
        env.reset(seeds=np.array([seed]))
        for step in range(200):
            state = {name: values[0] for name, values in env.state.arrays.items()}
            error = np.arctan2(*state["goal"][::-1])
            action = np.clip(rng.normal([max(np.cos(error), 0), 2 * error], 0.1), -1, 1)
            goal = complex(*state["position"]) + np.exp(1j * state["yaw"]) * complex(*state["goal"])
            motion = state["yaw"], state["forward_speed"], state["turn_rate"]
            rows.append([step / 10, *state["position"], *motion, goal.real, goal.imag, *action, 0])
            rewards.append(env.step([action]).reward.raw)
    names = "time x y yaw forward_speed turn_rate goal_x goal_y cmd_speed cmd_turn_rate contact"
    result = score(pd.DataFrame(np.array(rows, float), columns=names.split()), *TOUR)
    assert result["unscored_seconds"] == 0 and result["unavailable"] == []
    for name in rewards[0]:
        scored = sum(episode["terms"][name]["raw"] for episode in result["episodes"])
        simulated = sum(reward[name].item() for reward in rewards[:-1])
        assert scored == approx(simulated, rel=2e-3, abs=1e-3), name
    assert sum(outcome == "success" for outcome, _ in endings(result)) >= 3


def test_progress_does_not_jump_when_a_bags_waypoint_moves_on():
    points = [ros.goal(5, "odom", (*point, 0)) for point in ((0, 0), (3.5, 0), (6, 2), (9, 9))]
    plan = ("/plan", 5, ros.stamped("nav_msgs/Path", 5, "odom", poses=points))
    term = "+rewards.terms.nearer={type:progress,weight:1,quantity:waypoint_distance}"
    out = navsim.score(ros.write("drive", [*ros.straight(), plan]), [term])["out"]
    gains = pd.read_csv(f"{out}/steps.csv")["reward/nearer"]
    assert gains[0] == approx(0.02, abs=1e-4) and 0.01 < gains.min() < 0.019


def test_what_comes_before_the_first_goal_is_accounted_for():
    table = drive(9, goal=5.02)
    table.loc[:29, ["goal_x", "goal_y"]], table.loc[10, "contact"] = np.nan, 1
    result = score(table)
    assert endings(result) == [("success", 51)] and result["unscored_seconds"] == approx(3.9)
    assert (
        "The first 3.0 s have no goal, and are not scored. They hold a contact."
        in (result["warnings"])
    )


def test_a_contact_just_after_the_arrival_is_named():
    table = drive(8.3)
    table.loc[82, "contact"] = 1
    assert "The 0.2 s after that are not scored. A collision happens" in score(table)["warnings"][0]


def test_a_goal_needs_no_heading():
    table = drive(goal=3.02).assign(goal_yaw=np.nan)
    table.loc[50:, ["goal_x", "goal_yaw"]], table.loc[20, "contact"] = (5.52, 1.57), 1
    assert endings(score(table)) == [("collision", 20), ("success", 41)]


def test_a_new_heading_is_a_new_goal_where_goals_have_one():
    table = drive(4, goal=0.5).assign(x=0.0, forward_speed=0.0, goal_yaw=2.0)
    table.loc[20:, "goal_yaw"] = 0
    assert endings(score(table, "task.goal_heading=true")) == [("unfinished", 20), ("success", 1)]


@pytest.mark.parametrize("speed", [0.0, np.nan])
def test_velocities_that_were_not_filled_in_come_from_the_poses(speed):
    table = drive(goal=9)
    table.loc[0 if speed == 0 else 10 :, "forward_speed"] = speed
    (episode,) = score(table)["episodes"]
    assert episode["terms"]["velocity"]["weighted"] == approx(100 * 0.5 * 10)


def test_a_column_that_stops_is_unavailable_and_says_when():
    table = drive().assign(clearance=0.3)
    assert score(table, NEAR)["episodes"][0]["terms"]["near"]["raw"] == approx(81 * 0.4)
    table.loc[11:, "clearance"] = np.nan
    result = score(table, NEAR)
    assert result["unavailable"] == ["near"] and "blank after 1.0 s" in result["warnings"][0]


def test_contacts_may_be_given_only_where_they_happen():
    table = drive().assign(contact=np.nan)
    assert score(table)["unavailable"] == ["collision"]
    table.loc[60, "contact"] = 1
    assert endings(score(table)) == [("collision", 60)]


def test_a_long_contact_in_a_slow_log_is_one():
    table = drive(rate=2)
    table.loc[4:8, "contact"] = 1
    (episode,) = score(table, "task.on_collision=continue")["episodes"]
    assert episode["terms"]["collision"]["raw"] == 1


def test_a_label_may_begin_with_a_hash_and_a_comment_is_left_out():
    drives = [drive().assign(episode=label) for label in ("warmup", "#2", "3")]
    text = pd.concat(drives).set_index("episode").to_csv().replace("\n3,", "\n# next\n3,", 1)
    assert endings(score(text)) == [("success", 81)] * 3


@pytest.mark.parametrize(
    "comment", ["#0.35,99,99,0,0,0,0,0,0", "# start: 0.0, 0.0, 0.0", "# was,0,0,0,0,0,0,0,0"]
)
def test_a_comment_may_hold_numbers(comment):
    lines = drive().to_csv(index=False).splitlines()
    lines.insert(5, comment)
    assert endings(score("\n".join(lines))) == [("success", 81)]


def in_millimetres(form):
    table = drive().assign(x=lambda own: [form(round(x * 1000)) for x in own["x"]])
    return table.rename(columns={"x": "x (mm)"})


@pytest.mark.parametrize(
    ("form", "saving"),
    [
        ("{:,}".format, {}),
        ("{:,.1f}".format, {"sep": "\t"}),
        (lambda x: f"{x:,}".replace(",", "."), {"sep": ";", "decimal": ","}),
        (lambda x: f"{x:,}".replace(",", "\N{NO-BREAK SPACE}"), {"sep": ";", "decimal": ","}),
    ],
    ids=["1,050", "1,050.0", "1.050", "1 050"],
)
def test_thousands_are_told_from_decimals(form, saving):
    assert endings(score(in_millimetres(form), **saving)) == [("success", 81)]


def on_a_clock(table, start, form):
    times = pd.Timestamp(start) + pd.to_timedelta(table["time"].round(3), "s")
    return table.assign(time=times.dt.strftime(form))


@pytest.mark.parametrize("form", ["%H:%M:%S.%f", "%d.%m.%Y %H:%M:%S,%f", "%Y-%m-%d %H:%M:%S.%f"])
def test_the_marks_in_a_date_say_nothing_of_the_numbers(form):
    table = in_millimetres(lambda x: f"{x:,}".replace(",", "."))
    table = on_a_clock(table, "2026-03-14 12:00", form)
    assert endings(score(table, sep=";", decimal=",")) == [("success", 81)]


@pytest.mark.parametrize("day", ["", "%d/%m/%Y ", "%m/%d/%Y "])
def test_a_drive_may_cross_midnight(day):
    table = on_a_clock(drive(), "2026-03-12 23:59:55", f"{day}%H:%M:%S.%f")
    assert endings(score(table)) == [("success", 81)]


@pytest.mark.parametrize(
    "given",
    [{30: 1}, {0: 0, 30: 1, 32: 0}, {0: 0, 1: 0, 30: 1, 31: 0, 32: 0}],
    ids=["events", "changes", "with gaps"],
)
def test_a_contact_counts_however_sparsely_it_is_logged(given):
    (episode,) = score(drive().assign(contact=pd.Series(given)))["episodes"]
    assert (episode["outcome"], episode["steps"]) == ("collision", 30)
    assert episode["terms"]["collision"]["raw"] == 1


def test_a_drive_with_no_event_in_a_file_of_events_had_no_contact():
    bumped = drive().assign(contact=pd.Series({30: 1}), episode=1)
    result = score(pd.concat([bumped, drive().assign(contact=np.nan, episode=2)]))
    assert endings(result) == [("collision", 30), ("success", 81)]
    assert result["unavailable"] == []


def test_a_note_may_span_lines():
    table = drive().assign(note="ok")
    table.loc[30, "note"] = 'wet floor,\nand a 2" ramp'
    assert endings(score(table)) == [("success", 81)]


def with_notes(notes, seconds=10):
    lines = drive(seconds).assign(note="ok").to_csv(index=False).splitlines()
    for line, note in notes.items():
        lines[line - 1] = lines[line - 1].removesuffix("ok") + note
    return "\n".join(lines) + "\n"


HEADER = "time,x,y,yaw"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (with_notes({32: '"wet floor'}), 'line 32: a quotation mark (") is not closed'),
        (with_notes({32: '"wet floor'}, 900), "line 32: a quotation mark"),
        (with_notes({32: '"wet', 50: 'dry"'}), "line 32: a quotation mark"),
        (f'{HEADER},note\n0,0,0,0,"a\nb"\n1,oops,0,0,c', "line 4: 'oops' under 'x'"),
        (f"{HEADER},episode\n0,0,0,0,A\n1,1,0,0,\n2,2,0,0,", "line 3: it has no label"),
        (f"{HEADER},episode\n0,0,0,0,A\n1,1,0,0,A\n2,2,0,0,B", "from line 4, has a drive of under"),
        (f"{HEADER}\n0,0,0,0\n,1,0,0\n2,2,0,0", "line 3: it has no time"),
        (f"{HEADER}\n0,0,0,0\n#DIV/0!,1,0,0\n2,2,0,0", "line 3: "),
        (f"{HEADER}\n0,0,0,0\n#####,1,0,0\n2,2,0,0", "line 3: '#####' under 'time'"),
        (f"{HEADER}\n0,0,0,0\n1,0,0\n2,2,0,0", "line 3: it has 3 cells"),
        (f"{HEADER}\n0,0,0,0\n0,1,0,0\n1,2,0,0\n1,3,0,0", "may have rounded the times"),
        (f'{HEADER}\n0,0,0,0\n1,"1,050",0,0', "line 3: in '1,050' under 'x', the comma may"),
        (f"{HEADER},goal_x,goal_y\n0,0,0,0,1,\n1,1,0,0,1,1", "line 2: it has only one of goal_x"),
    ],
    ids=lambda value: value[:30] if "\n" not in value else "",
)
def test_what_is_ambiguous_is_refused_with_its_line(refused, text, said):
    assert said in refused("score", write("drive.csv", text))


def as_rostopic(start):
    """5 s at 0.2 m/s, as `rostopic echo -p` writes it. One stamp is a little early."""
    received = start + np.arange(151) * 10**9 // 30
    stamps = received - 5 * 10**6
    stamps[70] = stamps[69] - 10**6
    pose = {"position.x": np.arange(151) / 150, "position.y": 0, "orientation.z": 0}
    pose = {
        f"field.pose.pose.{name}": value for name, value in (pose | {"orientation.w": 1}).items()
    }
    return pd.DataFrame({"%time": received, "field.header.stamp": stamps, **pose})


ROSTOPIC = as_rostopic(17 * 10**17)
DATES = pd.to_datetime(ROSTOPIC["%time"]).dt.strftime("%Y/%m/%d/%H:%M:%S.%f")
POSES = ROSTOPIC.iloc[:, 2:]
SECONDS, NANOSECONDS = divmod(ROSTOPIC["%time"], 10**9)


@pytest.mark.parametrize(
    "table",
    [
        ROSTOPIC,
        as_rostopic(500 * 10**9),  # a simulator's clock
        ROSTOPIC.assign(**{"field.header.stamp": 0}),
        POSES.assign(time=DATES),
        POSES.assign(time=DATES.str[11:]),
        POSES.assign(**{".header.stamp.secs": SECONDS, ".header.stamp.nsecs": NANOSECONDS}),
    ],
    ids=["early_stamp", "simulated", "no_stamps", "slashes", "time_of_day", "two_columns"],
)
def test_each_of_ros_s_clocks(table):
    (episode,) = score(table, "score.goal=[9,0]")["episodes"]
    assert (episode["steps"], episode["metrics"]["metres_driven"]) == (50, approx(1, abs=0.011))


DRIVE = [*ros.straight(), ("/goal_pose", 5, ros.goal(5, "odom", (4.01, 0, 0)))]
ARRIVES = [("success", 151)]
ODD = {
    "/navigate/_action/feedback": ("nav2_msgs/action/NavigateToPose_FeedbackMessage", "unknown"),
    "/reset/_service_event": ("std_srvs/srv/Empty_Event", "ros2msg"),
    "/mine": ("my_msgs/msg/Odometry", "ros2msg"),
}


def test_what_a_killed_recorder_left_in_its_write_ahead_log_is_read():
    ros.write("drive", DRIVE)
    with closing(sqlite3.connect("drive/drive.db3", isolation_level=None)) as database:
        messages = database.execute("SELECT * FROM messages").fetchall()
        database.execute("DELETE FROM messages WHERE id > 10")
        database.execute("PRAGMA journal_mode=WAL")
        database.executemany("INSERT OR IGNORE INTO messages VALUES (?,?,?,?)", messages)
        shutil.copytree("drive", "killed", ignore=shutil.ignore_patterns("metadata.yaml"))
    assert endings(navsim.score("killed")) == ARRIVES


def test_only_the_wanted_topics_of_a_database_matter():
    ros.write("drive", DRIVE)
    with closing(sqlite3.connect("drive/drive.db3")) as database, database:
        for number, (topic, (kind, encoding)) in enumerate(ODD.items(), 10):
            database.execute("INSERT INTO topics VALUES (?,?,?,'cdr','','')", (number, topic, kind))
            definition = number, kind, encoding, "absent_msgs/Thing thing"
            database.execute("INSERT INTO message_definitions VALUES (?,?,?,?,'')", definition)
            database.execute("INSERT INTO messages VALUES (NULL,?,6000000000,x'00')", (number,))
    assert endings(navsim.score("drive")) == endings(navsim.score("drive/drive.db3")) == ARRIVES


@pytest.mark.parametrize("is_indexed", [True, False])
def test_only_the_wanted_topics_of_an_mcap_file_matter(is_indexed):
    store, channels = ros.store_of(ros.ROS2), {}
    kinds = {topic: (message.__msgtype__, "ros2msg") for topic, _, message in DRIVE}
    with Path("drive.mcap").open("wb") as file:
        writer = McapWriter(file, use_statistics=is_indexed, use_chunking=is_indexed)
        writer.start("ros2")
        for topic, (kind, encoding) in (kinds | ODD).items():
            schema = writer.register_schema(kind, encoding, b"")
            channels[topic] = writer.register_channel(topic, "cdr", schema)
        for topic in ODD:
            writer.add_message(channels[topic], 6 * 10**9, b"0", 0)
        for topic, time, message in DRIVE:
            data = bytes(store.serialize_cdr(message, message.__msgtype__))
            writer.add_message(channels[topic], round(time * 1e9), data, 0)
        writer.finish()
    assert endings(navsim.score("drive.mcap")) == ARRIVES


def test_a_split_bag_is_scored_whole_or_not_at_all(refused):
    ros.write("drive", [message for message in DRIVE if message[1] < 12])
    ros.write("rest", [message for message in DRIVE if message[1] >= 12])
    shutil.move("drive/drive.db3", "drive/drive_0.db3")
    shutil.move("rest/rest.db3", "drive/drive_1.db3")
    metadata = yaml.safe_load(Path("drive/metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["relative_file_paths"] = ["drive_0.db3", "drive_1.db3"]
    write("drive/metadata.yaml", yaml.safe_dump(metadata))
    for _ in ("with its metadata", "without"):
        assert endings(navsim.score("drive")) == ARRIVES
        assert "split bag. Give its folder" in refused("score", "drive/drive_1.db3")
        Path("drive/metadata.yaml").unlink(missing_ok=True)


@pytest.mark.slow
def test_numbered_ros_1_bags_are_one_recording_only_if_they_follow_each_other(refused):
    types = ros.store_of(Stores.ROS1_NOETIC)

    def record(path, first, last):
        Path(path).parent.mkdir(exist_ok=True)
        with rosbag1.Writer(path) as bag:
            connection = bag.add_connection("/odom", "nav_msgs/msg/Odometry", typestore=types)
            for k in range(first, last):
                message = ros.odometry(k / 10, (k / 50, 0, 0), (0.2, 0, 0), Stores.ROS1_NOETIC)
                bag.write(connection, k * 10**8, types.serialize_ros1(message, connection.msgtype))

    for folder, second in (("split", 100), ("apart", 500)):
        record(f"{folder}/drive_0.bag", 50, 100)
        record(f"{folder}/drive_1.bag", second, second + 51)
    assert endings(navsim.score("split")) == [("unknown", 100)]
    assert "Give its folder" in refused("score", "split/drive_0.bag")
    assert endings(navsim.score("apart/drive_1.bag")) == [("unknown", 50)]
    assert "separate recordings" in refused("score", "apart")


@pytest.mark.parametrize("mode", ["FILE", "MESSAGE"])
def test_a_compressed_bag(refused, mode):
    store, topics, bag = ros.store_of(ros.ROS2), {}, rosbag2.Writer("drive", version=9)
    bag.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    with bag:
        for topic, time, message in DRIVE:
            if topic not in topics:
                topics[topic] = bag.add_connection(topic, message.__msgtype__, typestore=store)
            data = store.serialize_cdr(message, message.__msgtype__)
            bag.write(topics[topic], round(time * 1e9), data)
    assert endings(navsim.score("drive")) == ARRIVES
    if mode == "FILE":
        assert "Give its folder" in refused("score", "drive/drive.db3.zstd")
