"""What a log's scans tell: the policy's rays, the clearance, and contacts.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

from collections.abc import Sequence

import numpy as np

from navsim import Array, ScoreSettings, warn

from ..deploy import controller_settings
from ..deploy.controller import Scan
from ..geometry.shapes import Outline
from ..robot import Robot
from ..rules import NavigationRules
from .log import LaserScan, Log, Series

OLDEST = 0.5  # seconds between a step and the scan that stands for it
GLITCH = 0.3  # metres
FULL_CIRCLE = np.radians(350)


def scan_quantities(
    task: NavigationRules, log: Log, times: Array, centre: complex, settings: ScoreSettings
) -> tuple[dict[str, Array], list[Array]]:
    """Return the quantities that come from scans, and each step's points in the robot's frame.

    Anything within `settings.contact` metres of the robot's outline counts as a contact.
    """
    no_points = [np.zeros(0, complex)] * len(times)
    if log.scans is None:
        return {}, no_points
    robot = task.robot
    contact = settings.contact
    place, yaw = _lidar_mounting(log, robot, centre)
    scans = _credible(log.scans, times, place, yaw, robot, settings.no_return)
    if not scans.values or abs(scans.times[scans.nearest(times)] - times).max() > OLDEST:
        warn(f"The scans are left out, since some step has no usable one within {OLDEST:g} s.")
        return {}, no_points

    chosen = scans.nearest(times)
    scan_poses = log.poses.at(scans.times[chosen])
    step_poses = log.poses.at(times)
    trained_lidar = controller_settings(task)["lidar"]
    rays = []
    points = []
    for index, scan_pose, step_pose in zip(chosen, scan_poses, step_poses, strict=True):
        # The robot has moved between a scan and the step that it stands for.
        dx, dy, turn = scan_pose - step_pose
        shift = complex(dx, dy) * np.exp(-1j * step_pose[2])
        scan_place = shift + (centre + place) * np.exp(1j * turn) - centre
        scan_yaw = yaw + turn
        scan = scans.values[index]
        points.append(scan.points(scan_place, scan_yaw))
        if not scan.misfit(trained_lidar, yaw):
            rays.append(scan.as_rays(trained_lidar, scan_place, scan_yaw))

    clearances = [_least_gap(step_points, robot) for step_points in points]
    states = {"clearance": np.maximum(clearances, 0)}
    blind_steps = [step for step, step_rays in enumerate(rays) if step_rays is None]
    if blind_steps:
        reading = scans.values[chosen[blind_steps[0]]].commonest_invalid
        warn(
            f"The lidar is left out, since too many beams of some scans read {reading:g}. "
            f"If that means open space, add 'score.no_return=[{reading:g}]'."
        )
    elif len(rays) == len(times):
        states["lidar"] = np.array(rays)
    first_scan = log.scans.values[0]
    _warn_of_narrow_view(first_scan)
    blind = first_scan.range_min - abs(gaps_to(np.array(place), robot.outline))
    if blind <= contact:
        states["contact"] = states["clearance"] <= contact
    else:
        warn(
            f"The lidar is blind until {blind:.3f} m beyond the robot's outline. To count anything "
            f"that near as a contact, add score.contact={blind + 0.01:.2f}"
        )
    return states, points


def _lidar_mounting(log: Log, robot: Robot, centre: complex) -> tuple[complex, float]:
    """Return the lidar's place from the outline's centre, and its yaw."""
    if not log.lidar_pose:
        return complex(*robot.lidar.offset), 0
    x, y, yaw = log.lidar_pose
    return complex(x, y) - centre, yaw


def _warn_of_narrow_view(scan: LaserScan) -> None:
    span = abs(scan.angle_increment) * len(scan.ranges)
    if span < FULL_CIRCLE:
        warn(f"The scans cover {np.degrees(span):.0f}°. Clearance and contacts miss the rest.")


def _credible(
    logged: Series,
    times: Array,
    place: complex,
    yaw: float,
    robot: Robot,
    no_return: Sequence[float],
) -> Series:
    """Return the scans around these times, without any that is all invalid or is a glitch.

    In a glitch something is at the robot's side, that is far off in the scans before and after.
    """
    is_near = (times[0] - OLDEST <= logged.times) & (logged.times <= times[-1] + OLDEST)
    scans = {}
    for index in np.flatnonzero(is_near):
        message: LaserScan = logged.values[index]
        scan = Scan(*message, no_return)
        if scan.is_usable:
            scans[index] = scan
    gaps = np.array([_least_gap(scan.points(place, yaw), robot) for scan in scans.values()])
    before, during, after = gaps[:-2], gaps[1:-1], gaps[2:]
    is_glitch = (during < GLITCH / 2) & (np.minimum(before, after) > during + GLITCH)
    inner_indices = np.array(list(scans), int)[1:-1]
    for index in inner_indices[is_glitch]:
        warn("Some scans are left out as glitches: each alone shows something at the robot's side.")
        del scans[index]
    return Series(logged.times[list(scans)], list(scans.values()))


def _least_gap(points: Array, robot: Robot) -> float:
    """Return the gap from the outline to the nearest point, up to the lidar's range."""
    least: float = gaps_to(points, robot.outline).min(initial=robot.lidar.range)
    return least


def gaps_to(points: Array, outline: Outline) -> Array:
    """Return the points' gaps from the outline. They are negative inside it."""
    half_length, half_width, radius = outline
    along, across = abs(points.real) - half_length, abs(points.imag) - half_width
    gaps: Array = np.hypot(along.clip(0), across.clip(0)) - radius
    gaps += np.maximum(along, across).clip(max=0)
    return gaps
