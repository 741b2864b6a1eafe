"""What `navsim export` puts beside a policy, so that a robot can run it without navsim."""

from pathlib import Path
from typing import Any

from ..goals.routes import LOOK_AHEAD, REACHED
from ..rules import NavigationRules

FILES = tuple(Path(__file__).with_name(n) for n in ("controller.py", "ros2_node.py", "README.md"))
FRAMES = {
    "robot": "At the centre of the footprint: x ahead, y to the left, angles anticlockwise.",
    "world": "Fixed to the ground, with z up: the frame of the pose, the goal and the path.",
    "lidar": "At lidar.pose (x, y, yaw) in the robot's frame. lidar.angles are anticlockwise from "
    "its x, in radians. A ray that meets nothing reads lidar.range.",
}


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
