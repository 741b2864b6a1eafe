"""Drives an exported controller in ir-sim: python irsim_drive.py FOLDER WORLDS [MOTORS].

MOTORS is the delay, the lag and the dead band, as in `0.2 0.5 0.1`.

It prints the outcomes. The lidar has 360 beams and is mounted askew, and a tenth of each scan is
invalid. It imports neither navsim nor torch.
"""

import json
import math
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import irsim
import numpy as np
from motors import Motors

MOUNTING = (0.12, -0.07, 2.0)
WHEELBASE = 0.45
ROBOTS = {
    "differential": {
        "kinematics": {"name": "diff"},
        "shape": {"name": "circle", "radius": 0.3},
        "vel_min": [-1, -1],
        "vel_max": [1, 1],
    },
    "ackermann": {
        "kinematics": {"name": "acker"},
        "shape": {"name": "rectangle", "length": 0.7, "width": 0.5, "wheelbase": WHEELBASE},
        "vel_min": [0, -0.698],
        "vel_max": [2, 0.698],
    },
}


def world(rng, drive):
    """20 m a side, with 20 boxes and discs, as in navsim's clutter, and five thin posts."""
    while not 5 <= math.dist(*(ends := rng.uniform(2.5, 17.5, (2, 2)))) <= 15:
        pass
    obstacles = []
    while len(obstacles) < 25:
        place, size = rng.uniform(0, 20, 2), rng.uniform(0.6, 1.8, 2)
        shape = {"name": "rectangle", "length": size[0], "width": size[1]}
        if rng.random() < 0.5 or len(obstacles) >= 20:
            shape = {"name": "circle", "radius": 0.05 if len(obstacles) >= 20 else size[0] / 2}
        if min(math.dist(place, end) for end in ends) > 2.3:
            obstacles.append({"shape": shape, "state": [*place, rng.uniform(0, 3)]})
    walls = {"name": "linestring", "vertices": [[0, 0], [20, 0], [20, 20], [0, 20], [0, 0]]}
    lidar = {"name": "lidar2d", "number": 360, "angle_range": 6.2831, "range_max": 8}
    robot = {
        **ROBOTS[drive],
        "state": [*ends[0], rng.uniform(-3, 3), *[0] * (drive == "ackermann")],
        "goal": [-50, -50, 0],  # arrival is judged here
        "sensors": [{**lidar, "offset": MOUNTING}],
    }
    return ends[1], {
        "world": {"height": 20, "width": 20, "step_time": 0.1, "collision_mode": "stop"},
        "robot": [robot],
        "obstacle": [*obstacles, {"shape": walls, "state": [0, 0, 0]}],
    }


def episode(folder, seed, motors):
    from controller import Controller

    drive = json.loads(Path(folder, "policy.json").read_text())["robot"]["drive"]
    goal, config = world(rng := np.random.default_rng(seed), drive)
    with TemporaryDirectory() as scratch:
        (file := Path(scratch, "world.yaml")).write_text(json.dumps(config))
        env = irsim.make(str(file), display=False, disable_all_plot=True, log_level="CRITICAL")
    ahead = WHEELBASE / 2 * (drive == "ackermann")  # ir-sim places a car by its rear axle
    robot = Controller(folder, MOUNTING, centre=(ahead, 0))
    env.step([0, 0])
    for _ in range(300):
        scan, (x, y, yaw) = env.get_lidar_scan(), env.robot.state[:3, 0]
        if math.dist((x + ahead * math.cos(yaw), y + ahead * math.sin(yaw)), goal) <= 1:
            return "success"
        ranges = np.where(scan["ranges"] >= 8, np.inf, scan["ranges"])
        ranges[rng.random(360) < 0.1] = rng.choice([np.nan, 0])
        increment = (scan["angle_max"] - scan["angle_min"]) / 359
        speed, turn = motors.velocity
        twist = (speed, 0, speed * math.tan(turn) / WHEELBASE if ahead else turn)
        robot.step(ranges, scan["angle_min"], increment, (x, y, yaw), twist, goal)
        env.step(motors.hold(robot.ramped, 0.1).tolist())
        if env.robot.collision:
            return "collision"
    return "timeout"


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    folder, worlds, *flaws = sys.argv[1:]
    flaws = list(map(float, flaws))
    outcomes = Counter(episode(folder, seed, Motors(*flaws)) for seed in range(int(worlds)))
    assert not {"navsim", "torch"} & sys.modules.keys()
    print(json.dumps(outcomes))
