"""`score` fits the motors, from the logs of a simulator that shares no code with navsim."""

import shlex

import numpy as np
import pytest
import ros_messages as ros
from helpers import TINY, read
from motors import Motors, drive, write_log
from pytest import approx

import navsim

pytestmark = pytest.mark.filterwarnings("ignore:The recording", "ignore:Episode 1")
NOTHING = dict.fromkeys(["action_delay", "motor_lag", "dead_band", "motor_gain"])


def scored(rows, *overrides, left_out=()):
    return navsim.score(write_log("drive.csv", rows, left_out), list(overrides))


@pytest.mark.parametrize(
    ("delay", "lag", "dead_band", "gain"),
    [
        (0.2, 0.5, 0.1, 1),
        (0, 0.1, 0, 0.8),
        (0.05, 0.25, 0.05, 1.1),
        (0.45, 0.15, 0.2, 0.9),
        (0.3, 1, 0.15, 1),
    ],
)
def test_it_finds_the_motors(delay, lag, dead_band, gain):
    fit = scored(drive(Motors(delay, lag, dead_band, gain)))["fit"]
    assert fit["action_delay"] == approx(delay, abs=0.05)
    assert fit["motor_lag"] == approx(lag, rel=0.2)
    assert fit["dead_band"] == approx(dead_band, abs=0.04)
    assert fit["motor_gain"] == approx(gain, abs=0.05)


def test_poses_alone_will_do():
    fit = scored(drive(Motors(0.2, 0.5)), left_out=["forward_speed", "turn_rate"])["fit"]
    assert (fit["action_delay"], fit["motor_lag"]) == approx((0.2, 0.5), abs=0.06)


def test_a_slow_ramp_is_not_taken_for_lag():
    score = scored(drive(Motors(0.1, 0.2, acceleration=1.0)))  # the config's limits are 2 and 3
    assert score["fit"]["motor_lag"] == approx(0.2, rel=0.2)
    assert "robot.limits.acceleration=1" in score["fit_overrides"]


@pytest.mark.parametrize(
    "rows",
    [
        drive(Motors(), command_of=lambda rng: np.zeros(2), noise=0),
        drive(Motors(), command_of=lambda rng: np.zeros(2)),
        drive(Motors(gain=0)),
        drive(Motors(gain=0), noise=0),
        drive(Motors(gain=-1)),
    ],
    ids=["parked", "parked with noise", "stuck with noise", "stuck", "wired backwards"],
)
def test_a_robot_that_does_not_follow_its_commands_gives_no_numbers(cli, rows):
    said = cli("score", write_log("drive.csv", rows), "out=score").out
    assert read("score/score.json")["fit"] == NOTHING
    assert "not fitted" in said and "To train" not in said


def test_what_the_drive_does_not_show_has_no_number():
    full_speed = drive(Motors(0.2, 0.5, 0.1), command_of=lambda rng: rng.choice([-1, 0, 1], 2))
    score = scored(full_speed)
    assert score["fit"]["dead_band"] is None and score["fit"]["motor_lag"] == approx(0.5, rel=0.2)
    assert "does not show the dead band" in score["fit_notes"][-1]
    assert not any("dead_band" in override for override in score["fit_overrides"])

    steady = drive(Motors(0.2, 0.5, gain=0.9), command_of=lambda rng: np.array([0.5, 0]))[200:]
    assert scored(steady)["fit"] == {**NOTHING, "motor_gain": approx(0.9, abs=0.02)}


@pytest.mark.slow
def test_the_printed_overrides_train_for_the_robot(cli):
    said = cli("score", write_log("drive.csv", drive(Motors(0.2, 0.5, 0.1, 0.9)))).out
    assert "explains 99% of the motion" in " ".join(said.split())
    cli("train", *TINY, *shlex.split(said.partition("To train for this robot, add:")[2]), "out=run")
    task = navsim.load("run").config["task"]
    assert task["action_delay"] == [1, 3]
    for key, truth in (("motor_lag", 0.5), ("dead_band", 0.1), ("motor_gain", 0.9)):
        assert 0.6 * truth < task[key][0] < truth < task[key][1] < 1.4 * truth


def test_a_base_that_stops_when_commands_pause_is_fitted_too():
    rows = drive(Motors(0.2, 0.3), command_of=lambda rng: rng.uniform(0.3, 1, 2) * rng.integers(2))
    messages = []
    for time, *pose, speed, turn, wanted_speed, wanted_turn in rows.tolist():
        messages.append(("/odom", 5 + time, ros.odometry(5 + time, pose, (speed, 0, turn))))
        if wanted_speed:  # no command of 0 is ever sent
            messages.append(("/cmd_vel", 5 + time, ros.twist((wanted_speed, 0, wanted_turn))))
    fit = navsim.score(ros.write("bag", messages))["fit"]
    assert (fit["action_delay"], fit["motor_lag"]) == approx((0.2, 0.3), abs=0.06)


def test_a_cars_bag_has_its_commands_as_ackermann_drives():
    wheelbase = navsim.compose(["robot=coco_steered"])["robot"]["wheelbase"]
    motors = Motors(0.1, 0.3, limits=(2, 0.6))
    rows = drive(motors, command_of=lambda rng: rng.uniform([0.3, -1], 1), noise=0.005)
    messages = []
    for time, *pose, speed, steering, wanted_speed, wanted_steering in rows.tolist():
        twist = speed, 0, speed * np.tan(steering) / wheelbase
        command = ros.stamped("ackermann_msgs/AckermannDriveStamped", 5 + time, "")
        command.drive.speed, command.drive.steering_angle = wanted_speed, wanted_steering
        messages += [("/odom", 5 + time, ros.odometry(5 + time, pose, twist))]
        messages += [("/drive", 5 + time, command)]
    score = navsim.score(ros.write("bag", messages), ["robot=coco_steered"])
    assert (score["fit"]["action_delay"], score["fit"]["motor_lag"]) == approx((0.1, 0.3), abs=0.05)
    assert "in steering: delay" in score["fit_notes"][1]
    assert any("they are a car's" in text for text in navsim.score("bag")["warnings"])


@pytest.mark.parametrize("reading", [0, np.nan, 0.004])
def test_a_lidars_reading_in_open_space_can_be_named(cli, reading):
    ranges = np.where(np.arange(360) < 90, 2, reading).astype(np.float32)
    messages = ros.straight(steps=20)
    for _, time, _ in list(messages):
        scan = ros.scan(time, np.ones(360), 0.0)
        scan.ranges = ranges
        messages.append(("/scan", time, scan))
    words = ["score", ros.write("bag", messages), '+rewards.terms.far={expr:"max(lidar)",weight:1}']
    cli(*words, "out=blind")
    blind = read("blind/score.json")
    (advice,) = [text for text in blind["warnings"] if "no_return" in text]
    cli(*words, advice.split("'")[1], "out=open")
    assert "far" in blind["unavailable"]
    assert read("open/score.json")["episodes"][0]["terms"]["far"]["raw"] == approx(5 * 20)
