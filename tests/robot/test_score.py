import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import ros_messages as ros
from helpers import TINY, read, write
from pytest import approx
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg

import navsim

TASK = [
    "sim=fast",
    "robot.lidar.rays=360",
    "+rewards.terms.smooth={type:action_rate,weight:-1}",
    "+rewards.terms.jerk={type:jerk,weight:-0.1}",
    "+rewards.terms.near={type:proximity,weight:-5,margin:1.5}",
    "+rewards.terms.shaped={type:potential,weight:3}",
    "+rewards.terms.ahead={expr:'lidar[180]*slow',weight:1}",
    "task.quantities.slow=speed < 0.9",
    "+metrics.top={expr:speed,reduce:max}",
]
pytestmark = pytest.mark.filterwarnings("ignore::navsim.common.log.NavsimWarning")


def simulated(seed, overrides=TASK):
    """Each step's info, for a robot that makes straight for its goal."""
    with navsim.make_env(overrides) as env:
        infos, ends = [env.reset(options={"episode_seed": seed})[1]], []
        while not any(ends):
            error = np.arctan2(*infos[-1]["goal"][::-1])
            _, _, *ends, info = env.step([max(math.cos(error), 0), 2 * error])
            infos.append(info)
    return infos


@pytest.fixture(scope="module")
def episodes():
    found = {infos[-1]["outcome"]: infos for infos in map(simulated, range(4))}
    assert found.keys() == {"success", "collision"}
    return found


def goal_of(info):
    goal = complex(*info["position"]) + np.exp(1j * info["yaw"]) * complex(*info["goal"])
    return goal.real, goal.imag


def write_bag(infos, kind="sqlite", topics=None, edit=lambda messages: messages):
    """The bag's clock is not the robot's, the lidar faces backwards, and the goal is on a map."""
    store = Stores.ROS1_NOETIC if kind == "ros1" else ros.ROS2
    types = ros.store_of(store)
    if kind == "ros1":
        types.register(
            get_types_from_msg(
                "geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"
            )
        )
    links = [("base_link", "laser", (0, 0, math.pi)), ("map", "odom", (3, -2, 0))]
    transforms = [ros.transform(*link, store=store) for link in links]
    x, y = goal_of(infos[0])
    messages = [
        ("/tf_static", 5, ros.message("tf2_msgs/TFMessage", store, transforms=transforms)),
        ("/goal_pose", 5, ros.goal(5, "map", (x + 3, y - 2, 0), store)),
    ]
    for k, info in enumerate(infos):
        time, motion = 5 + k / 10, (info["forward_speed"], 0, info["turn_rate"])
        messages.append(
            ("/odom", time, ros.odometry(time, (*info["position"], info["yaw"]), motion, store))
        )
        messages.append(("/scan", time, ros.scan(time, info["lidar"], 0.0, store)))
        if k:
            speed, turn = info["command"]
            messages.append(("/cmd_vel", time - 0.1, ros.twist((speed, 0, turn), store)))
    path, plugin = Path("drive.bag" if kind == "ros1" else "drive"), rosbag2.StoragePlugin
    storage = plugin.MCAP if kind == "mcap" else plugin.SQLITE3
    with (
        rosbag1.Writer(path)
        if kind == "ros1"
        else rosbag2.Writer(path, version=9, storage_plugin=storage) as bag
    ):
        connections, serialise = {}, types.serialize_ros1 if kind == "ros1" else types.serialize_cdr
        for topic, time, message in sorted(edit(messages), key=lambda each: each[1]):
            if topics is None or topic in topics:
                name = message.__msgtype__
                if topic not in connections:
                    connections[topic] = bag.add_connection(topic, name, typestore=types)
                bag.write(
                    connections[topic], 17 * 10**17 + round(time * 1e9), serialise(message, name)
                )
    return path


def table_of(infos):
    commands = [info["command"] for info in [*infos[1:], infos[-1]]]
    return pd.DataFrame(
        {
            "time": round(k / 10, 1),
            **dict(zip("xy", info["position"], strict=True)),
            **{name: info[name] for name in ("yaw", "forward_speed", "turn_rate", "contact")},
            **dict(zip(("goal_x", "goal_y"), goal_of(infos[0]), strict=True)),
            **dict(zip(("cmd_speed", "cmd_turn_rate"), commands[k], strict=True)),
            **{f"lidar_{ray}": value for ray, value in enumerate(info["lidar"])},
        }
        for k, info in enumerate(infos)
    )


def check_as_simulated(result, infos):
    (episode,), steps = result["episodes"], infos[1:]
    assert (episode["steps"], episode["outcome"]) == (len(steps), steps[-1]["outcome"])
    assert result["unavailable"] == []
    for name, term in episode["terms"].items():
        sums = [
            sum(info[key][name] for info in steps) for key in ("reward_terms_raw", "reward_terms")
        ]
        assert [term["raw"], term["weighted"]] == approx(sums, rel=3e-3, abs=1e-3), name
    assert episode["return"] == approx(
        sum(sum(i["reward_terms"].values()) for i in steps), rel=1e-3
    )
    assert episode["metrics"]["top"] == approx(max(info["speed"] for info in steps), abs=1e-5)
    least = min(info["clearance"] for info in infos)
    assert episode["metrics"]["min_clearance"] == approx(least, abs=0.01)


@pytest.mark.parametrize("outcome", ["success", "collision"])
@pytest.mark.parametrize("kind", ["sqlite", "mcap", "ros1", "csv"])
def test_an_episode_scores_as_it_did_in_simulation(episodes, kind, outcome):
    if kind == "csv":
        table_of(episodes[outcome]).to_csv(path := "drive.csv", index=False)
    else:
        path = write_bag(episodes[outcome], kind)
    check_as_simulated(navsim.score(path, TASK), episodes[outcome])


def test_what_was_not_recorded_is_named_and_never_zero(cli, episodes):
    infos = episodes["success"]
    more = [
        "+rewards.terms.effort={expr:'action[0]',when:'speed>0.5',weight:1}",
        "+rewards.terms.crash={expr:'collision*speed',weight:1}",
        "+rewards.terms.alive={type:alive,weight:1}",
        "+rewards.terms.failed={type:failure,weight:1}",
        "+rewards.terms.hemmed={expr:tight,weight:1}",
        "task.quantities.tight=clearance < 1",
        "+metrics.room={expr:clearance}",
    ]
    said = cli("score", write_bag(infos, topics=["/odom"]), *TASK, *more, "out=out")
    result = read("out/score.json")
    assert list(result["episodes"][0]["terms"]) == ["jerk", "alive"]
    assert result["episodes"][0]["terms"]["alive"]["raw"] == len(infos) - 1
    assert result["episodes"][0]["outcome"] == "unknown" and len(result["unavailable"]) == 13
    assert result["needs"]["effort"] == ["the commands"] and result["needs"]["hemmed"] == ["tight"]
    assert "of the available terms alone" in said.out and "metric room is left out" in said.err
    x, y = goal_of(infos[0])
    aimed = navsim.score("drive", [f"score.goal=[{x},{y}]"])
    assert (aimed["unavailable"], aimed["episodes"][0]["outcome"]) == (["collision"], "success")
    assert navsim.score("drive")["episodes"][0]["return"] is None


def goal_at(time, x, topic="/goal_pose"):
    return topic, time, ros.goal(time, "odom", (x, 0, 0))


def plan_to(time, x):
    poses = [ros.goal(time, "odom", (x, 0, 0))]
    return "/plan", time, ros.stamped("nav_msgs/Path", time, "odom", poses=poses)


def outcomes(messages, *overrides):
    result = navsim.score(ros.write("drive", messages), overrides)
    return [episode["outcome"] for episode in result["episodes"]]


def test_a_repeated_goal_is_one_goal():
    assert outcomes(ros.straight() + [goal_at(5 + k, 4) for k in range(20)]) == ["success"]


def test_a_goal_that_only_plans_show_follows_one_on_the_topic():
    goals = [goal_at(5, -4), plan_to(5.1, -4.1), plan_to(7, 4), plan_to(8, 4.1)]
    assert outcomes(ros.straight() + goals) == ["unfinished", "success"]


def test_another_robots_goals_are_left_out():
    fleet = ros.straight(topic="/r1/odom") + ros.straight(-0.2, topic="/r2/odom")
    goals = [goal_at(5, 4, "/r1/goal_pose"), goal_at(6, -4, "/r2/goal_pose")]
    assert outcomes(fleet + goals, "score.odom=/r1/odom") == ["success"]


def test_a_lidar_that_is_blind_at_the_outline_tells_no_contact(cli):
    scans = [
        ("/scan", at, ros.scan(at, np.full(360, 3), 0.0, range_min=0.12))
        for _, at, _ in ros.straight()
    ]
    bag = ros.write("drive", [*ros.straight(), goal_at(5, 4), *scans])
    said = cli("score", bag, "robot=turtlebot3", "out=out").err
    assert "0.027 m beyond" in said and "score.contact=0.04" in said  # 0.12 - (0.125 - 0.032)
    assert read("out/score.json")["unavailable"] == ["collision"]
    assert navsim.score(bag, ["robot=turtlebot3", "score.contact=0.04"])["unavailable"] == []


def test_a_narrow_lidar_gives_its_rays_while_the_robot_turns():
    messages = []
    for k in range(30):
        at, scan = 5 + k / 10, ros.scan(5 + k / 10, np.full(1081, 3), -0.75 * math.pi)
        scan.angle_increment = math.radians(0.25)
        messages += [("/odom", at, ros.odometry(at, (0, 0, k / 10), (0, 0, 1)))]
        messages += [("/scan", at, scan)] * (k % 2)
    words = ["robot.lidar.field_of_view=270", "robot.lidar.rays=64"]
    words += ["+rewards.terms.edge={expr:'lidar[0]',weight:1}"]
    (episode,) = navsim.score(ros.write("drive", messages), words)["episodes"]
    assert episode["terms"]["edge"]["raw"] == approx(3 * 29)


def test_a_pose_on_the_goal_has_no_target_velocity():
    rows = "".join(f"{k / 10},{k / 10},0,0,1,0\n" for k in range(11))
    table = write("drive.csv", f"time,x,y,yaw,goal_x,goal_y\n{rows}")
    (episode,) = navsim.score(table, ["task.on_success=continue"])["episodes"]
    assert episode["terms"]["velocity"]["raw"] == approx(9)


def test_a_term_in_python_cannot_read_what_is_unknown():
    @navsim.register_term("ended_badly")
    def ended_badly(t):
        return t.terminated & ~t.success

    @navsim.register_term("room_at_speed")
    def room_at_speed(t):
        return t.after["clearance"] if (t.after["position"][:, 0] > 1).any() else t.after["speed"]

    names = ["ended_badly", "room_at_speed"]
    words = [f"+rewards.terms.{name}={{type:{name},weight:1}}" for name in names]
    result = navsim.score(ros.write("drive", [*ros.straight(), goal_at(5, 4)]), words)
    assert result["unavailable"] == ["collision", *names]


def test_a_recording_that_stops_early_is_no_time_out(episodes):
    words = ["+rewards.terms.late={type:timeout,weight:-1}", "robot.lidar.rays=360"]
    table_of(episodes["success"][:21]).to_csv("drive.csv", index=False)
    for limit, outcome, late in ((300, "unfinished", 0), (20, "timeout", 1)):
        (episode,) = navsim.score("drive.csv", [*words, f"task.max_steps={limit}"])["episodes"]
        assert (episode["outcome"], episode["terms"]["late"]["raw"]) == (outcome, late)


def test_one_scan_with_a_glitch_is_no_collision(episodes):
    infos = episodes["success"]
    k = max(range(2, len(infos) - 2), key=lambda k: infos[k]["clearance"])

    def edit(messages):
        [message for topic, _, message in messages if topic == "/scan"][k].ranges[:5] = 0.13
        return messages

    result = navsim.score(write_bag(infos, edit=edit), TASK)
    assert result["episodes"][0]["outcome"] == "success" and "glitch" in result["warnings"][0]


def test_each_goal_is_an_episode_and_a_plan_gives_waypoints():
    infos = [
        {"position": (k / 10, 0), "yaw": 0, "forward_speed": 1, "turn_rate": 0, "goal": (3, 0)}
        | {"command": (1, 0), "lidar": np.full(32, 5.0)}
        for k in range(61)
    ]

    def edit(messages):
        plans = [(5, [(0, 0), (3, 0)]), (5.5, [(0.5, 0), (3, 0)]), (8, [(3, 0), (9, 0), (9, 9)])]
        return [own for own in messages if own[0] != "/goal_pose"] + [
            (
                "/plan",
                at,
                ros.stamped(
                    "nav_msgs/Path",
                    at,
                    "odom",
                    poses=[ros.goal(at, "odom", (*p, 0)) for p in points],
                ),
            )
            for at, points in plans
        ]

    words = ["+metrics.left={expr:route_distance,reduce:last}", "task.arrival_radius=0.95"]
    first, second = navsim.score(write_bag(infos, edit=edit), words)["episodes"]
    assert (first["outcome"], first["steps"], second["outcome"]) == ("success", 21, "unfinished")
    assert (second["steps"], second["metrics"]["left"]) == (30, approx(12))


def test_a_run_gives_the_reward_and_stands_beside_it(cli, episodes):
    cli("train", *TINY, "rewards.velocity_weight=2", "out=run")
    table_of(episodes["success"]).iloc[:, :11].to_csv("drive.csv", index=False)
    assert "simulated" in cli("score", "drive.csv", "--from", "run", "out=out").out
    velocity = read("out/score.json")["episodes"][0]["terms"]["velocity"]
    assert velocity["weighted"] == approx(2 * velocity["raw"])
    assert pd.read_csv("out/steps.csv")["reward/velocity"].sum() == approx(velocity["weighted"])


@pytest.mark.slow
def test_a_run_stands_beside_it_only_where_it_measured_the_same(episodes):
    navsim.train([*TINY, "+metrics.pace={expr:speed}", "out=run"])
    table_of(episodes["success"]).iloc[:, :11].to_csv("drive.csv", index=False)

    def beside(*overrides):
        return navsim.score("drive.csv", overrides, from_run="run").get("simulated", {}).keys()

    assert beside() - beside("metrics.pace.reduce=max") == {"pace"}
    assert not beside("gamma=0.5")


CURVE = pd.DataFrame(
    {"time": (t := np.arange(41) / 20), "x": np.sin(t), "y": 1 - np.cos(t), "yaw": t}
)
SAVED = {
    "semicolons": CURVE.to_csv(index=False, sep=";", decimal=","),
    "a title": "Drive 1, Tuesday\n\n" + CURVE.to_csv(sep="\t").replace("\n", "\r\n") + "\t\t\r\n",
    "units": (CURVE * [1000, 100, 1, 180 / np.pi]).to_csv(
        index=False, header=["t [ms]", "X (cm)", "y_m", "Heading (°)"]
    ),
    "dates": CURVE.assign(time=pd.to_datetime(t + 1.7e9, unit="s").round("ms")).to_csv(index=False),
    "rostopic": pd.DataFrame(
        {
            "%time": (t * 1e9).round().astype(int) + 17 * 10**17,
            **{f"field.pose.pose.position.{axis}": CURVE[axis] for axis in "xy"},
            "field.pose.pose.orientation.z": np.sin(t / 2),
            "field.pose.pose.orientation.w": np.cos(t / 2),
        }
    ).to_csv(index=False),
    "blanks": CURVE.assign(x=CURVE["x"].where(np.arange(41) % 2 == 0)).to_csv(index=False),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_however_it_was_saved(text):
    Path("drive.csv").write_text(text, "utf-16")
    words = ["+rewards.terms.turned={expr:turn_rate*dt,weight:1}", "score.goal=[5,0]"]
    (episode,) = navsim.score("drive.csv", words)["episodes"]
    assert (episode["steps"], episode["metrics"]["metres_driven"]) == (20, approx(2, rel=1e-3))
    assert episode["terms"]["turned"]["raw"] == approx(2, rel=1e-4)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n1,2", "no header with the columns time, x, y and yaw"),
        ("time,x,y\n0,0,0", "no column for yaw"),
        ("time,x,y,yaw\n", "under two rows"),
        ("time,x,y,yaw\n0,0,0,0\n1,oops,0,0", "line 3: 'oops' under 'x'"),
        ("time,x,y,yaw\n0,0,0,0\n1,0,5,0,0", "line 3: it has 5 cells"),
        ("time,x,y,yaw\n0,0,0,0\n1,0,0,0\n0,0,0,0", "line 4: time goes backwards"),
        ("time,x,y,yaw\n0,0,0,0\n1,0,0,90", "'yaw (deg)'"),
        ("time,x,y,yaw,goal_yaw\n0,0,0,0,90\n1,0,0,0,90", "'goal_yaw (deg)'"),
        ("time,x,y,yaw,cmd_steering\n0,0,0,0,0\n1,0,0,0,0", "Choose a steered robot"),
        ("time,x,y,yaw\n0,0,0,0\n100,0,0,0", "'time (ms)'"),
        ("time,x (ft),y,yaw\n0,0,0,0", "'x (ft)' has a unit"),
        ("time,x,pos_x,y,yaw\n0,0,0,0,0", "could be x"),
        ("time,x,y,yaw,lidar_0\n0,0,0,0,1\n1,0,0,0,1", "lidar_0 to lidar_31"),
        ("time (s),x,y,yaw\n0,0,0,0\n1e6,0,0,0", "1 to 100,000"),
    ],
)
def test_a_bad_table_is_explained(refused, text, expected):
    assert expected in refused("score", write("drive.csv", text))


def test_a_bad_bag_is_explained(refused, episodes):
    def with_a_second_lidar(messages):
        return [
            (topic.replace("/scan", f"/lidar_{k % 2}"), *rest)
            for k, (topic, *rest) in enumerate(messages)
        ]

    write_bag(episodes["success"][:9], edit=with_a_second_lidar)
    assert "score.scan=/lidar_" in refused("score", "drive")
    assert "Did you mean '/odom'" in refused("score", "drive", "score.odom=/odomm")
    assert "cannot be read as a ROS bag" in refused("score", write("cut.bag", "#ROSBAG V2.0\n"))
    assert "does not exist" in refused("score", "absent.bag")
    assert "task=navigation" in refused("score", "drive", "task=kart")
    assert "Did you mean" in refused("score", "drive", "+rewards.terms.a={expr:sped,weight:1}")
