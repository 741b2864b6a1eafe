"""What `navsim export` puts beside a policy, so that a robot can run it without navsim."""

from pathlib import Path
from typing import Any

from navsim import Disturbance

from ..goals.routes import LOOK_AHEAD, REACHED
from ..rules import LONGEST_DELAY, NavigationRules

FILES = tuple(Path(__file__).with_name(n) for n in ("controller.py", "ros2_node.py", "README.md"))
FRAMES = {
    "robot": "At the centre of the footprint: x ahead, y to the left, angles anticlockwise.",
    "world": "Fixed to the ground, with z up: the frame of the pose, the goal and the path.",
    "lidar": "At lidar.pose (x, y, yaw) in the robot's frame. lidar.angles are anticlockwise from "
    "its x, in radians. A ray that meets nothing reads lidar.range.",
}
SECONDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)
METRES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)


def disturbances(task: NavigationRules) -> dict[str, Disturbance]:
    """Return the delay, the lag and the noise that a real robot is likely to have."""
    delays = {max(round(seconds / task.dt), 1) for seconds in SECONDS}
    steps = tuple(delay for delay in sorted(delays) if delay <= LONGEST_DELAY)
    found = {
        "action_delay": Disturbance("task.action_delay", "{:g} s of delay", steps, scale=task.dt),
        "motor_lag": Disturbance("task.motor_lag", "{:g} s of motor lag", SECONDS),
    }
    if "lidar" in task.observations:
        found["lidar_noise"] = Disturbance("task.noise.lidar", "{:g} m of lidar noise", METRES)
    return found


def controller_settings(task: NavigationRules) -> dict[str, Any]:
    """Return what policy.json tells the controller about the robot, its lidar and its goal."""
    robot = task.robot
    drive = task.robot.drivetrain
    lidar = task.robot.lidar
    return {
        "frames": FRAMES,
        "lidar": {
            "angles": lidar.angles.tolist(),
            "range": lidar.range,
            "pose": [*lidar.offset, 0],
        },
        "robot": {
            "drive": robot.drive,
            "inner_radius": robot.inner_radius,
            "outer_radius": robot.outer_radius,
            "centre": list(robot.model.centre),
            "axle": drive.chassis.axle,
            "wheelbase": drive.chassis.wheelbase,
            "rate_limits": list(drive.rate_limits),
        },
        "arrival": {
            "radius": task.arrival_radius,
            "speed": task.arrival_speed,
            "has_heading": task.goal_heading,
            "heading_tolerance": task.heading_tolerance,
        },
        "person_radius": task.scene.largest_pedestrian_radius,
        "route": {"reached": REACHED, "look_ahead": LOOK_AHEAD, "speed": task.target_speed},
    }
