"""What a log's scans tell: the policy's rays, the clearance, and contacts."""

import numpy as np

from navsim import Array, warn

from ..deploy import describe
from ..deploy.controller import Scan
from ..geometry.shapes import Outline
from ..robot import Robot
from ..rules import NavigationRules
from .log import Log, Series

OLDEST = 0.5  # seconds between a step and the scan that stands for it
GLITCH = 0.3  # metres
FULL_CIRCLE = np.radians(350)


def scan_quantities(
    task: NavigationRules, log: Log, times: Array, centre: complex, contact: float
) -> tuple[dict[str, Array], list[Array]]:
    """Return what the scans tell, and each step's points in the robot's frame."""
    nothing = [np.zeros(0, complex)] * len(times)
    if log.scans is None:
        return {}, nothing
    robot = task.robot
    x, y, yaw = log.lidar_pose or (*robot.lidar.offset, 0)
    place = complex(x, y) - (centre if log.lidar_pose else 0)
    scans = _credible(log.scans, times, place, yaw, robot)
    if not scans.values or abs(scans.times[scans.nearest(times)] - times).max() > OLDEST:
        warn(f"The scans are left out, since some step has no usable one within {OLDEST:g} s.")
        return {}, nothing
    chosen = scans.nearest(times)
    trained = describe(task)["lidar"]
    rays = []
    points = []
    # The robot has moved between a scan and the step that it stands for.
    for k, then, now in zip(
        chosen, log.poses.at(scans.times[chosen]), log.poses.at(times), strict=True
    ):
        turn = then[2] - now[2]
        shift = complex(*(then - now)[:2]) * np.exp(-1j * now[2])
        mounting = shift + (centre + place) * np.exp(1j * turn) - centre, yaw + turn
        scan = scans.values[k]
        points.append(scan.points(*mounting))
        rays.append(None if scan.misfit(trained, yaw) else scan.as_rays(trained, *mounting))
    least = [
        _gaps(scan_points, robot.outline).min(initial=robot.lidar.range) for scan_points in points
    ]
    states = {"clearance": np.maximum(least, 0)}
    if all(step_rays is not None for step_rays in rays):
        states["lidar"] = np.array(rays)
    sweep = log.scans.values[0]
    span = abs(sweep.angle_increment) * len(sweep.ranges)
    if span < FULL_CIRCLE:
        warn(f"The scans cover {np.degrees(span):.0f}°. Clearance and contacts miss the rest.")
    blind = sweep.range_min - abs(_gaps(np.array(place), robot.outline))
    if blind <= contact:
        states["contact"] = states["clearance"] <= contact
    else:
        warn(
            f"The lidar is blind until {blind:.3f} m beyond the robot's outline. To count anything "
            f"that near as a contact, add score.contact={blind + 0.01:.2f}"
        )
    return states, points


def _credible(sweeps: Series, times: Array, place: complex, yaw: float, robot: Robot) -> Series:
    """Return the scans around these times, without any that is all invalid or is a glitch.

    In a glitch something is at the robot's side, that is far off in the scans before and after.
    """
    near = np.flatnonzero(
        (times[0] - OLDEST <= sweeps.times) & (sweeps.times <= times[-1] + OLDEST)
    )
    scans = {k: scan for k in near if (scan := Scan(*sweeps.values[k])).is_usable}
    reach = robot.lidar.range
    gaps = np.array(
        [_gaps(s.points(place, yaw), robot.outline).min(initial=reach) for s in scans.values()]
    )
    is_glitch = (gaps[1:-1] < GLITCH / 2) & (np.minimum(gaps[:-2], gaps[2:]) > gaps[1:-1] + GLITCH)
    for k in np.array(list(scans), int)[1:-1][is_glitch]:
        warn("Some scans are left out as glitches: each alone shows something at the robot's side.")
        del scans[k]
    return Series(sweeps.times[list(scans)], list(scans.values()))


def _gaps(points: Array, outline: Outline) -> Array:
    """Return the points' gaps from the outline. They are negative inside it."""
    half_length, half_width, radius = outline
    along, across = abs(points.real) - half_length, abs(points.imag) - half_width
    gaps: Array = np.hypot(along.clip(0), across.clip(0)) - radius
    gaps += np.maximum(along, across).clip(max=0)
    return gaps
