"""What a log's scans tell: the policy's rays, the clearance, and contacts."""

import numpy as np

from navsim import Array
from navsim.common.log import warn

from ..deploy import describe
from ..deploy.controller import Scan
from ..geometry.shapes import Outline
from ..rules import NavigationRules
from .log import Log

OLDEST = 0.5  # seconds between a step and the scan that stands for it


def scan_quantities(
    task: NavigationRules, log: Log, times: Array, centre: complex, contact: float
) -> tuple[dict[str, Array], list[Array]]:
    """Also returns each step's points, as complex numbers in the robot's frame."""
    nothing = [np.zeros(0, complex)] * len(times)
    if log.scans is None:
        return {}, nothing
    chosen, robot = log.scans.nearest(times), task.robot
    if (age := abs(log.scans.times[chosen] - times).max()) > OLDEST:
        warn(f"The scans are left out, since one step is {age:.1f} s from the nearest.")
        return {}, nothing
    x, y, yaw = log.lidar_pose or (*robot.lidar.offset, 0)
    place = complex(x, y) - (centre if log.lidar_pose else 0)
    trained, rays, points = describe(task)["lidar"], [], []
    # The robot has moved between a scan and the step that it stands for.
    for k, then, now in zip(
        chosen, log.poses.at(log.scans.times[chosen]), log.poses.at(times), strict=True
    ):
        turn, shift = then[2] - now[2], complex(*(then - now)[:2]) * np.exp(-1j * now[2])
        mounting = shift + (centre + place) * np.exp(1j * turn) - centre, yaw + turn
        if not (scan := Scan(*log.scans.values[k])).is_usable:
            warn("The scans are left out, since one of them has no valid beam.")
            return {}, nothing
        points.append(scan.points(*mounting))
        try:
            rays.append(scan.as_rays(trained, *mounting))
        except ValueError:  # it does not cover the config's lidar
            rays.append(None)
    least = [_gaps(own, robot.outline).min(initial=robot.lidar.range) for own in points]
    states = {"clearance": np.maximum(least, 0)}
    if all(own is not None for own in rays):
        states["lidar"] = np.array(rays)
    # Nearer than its least range, it would not see a contact.
    if log.scans.values[0].range_min < robot.inner_radius + contact:
        states["contact"] = states["clearance"] <= contact
    return states, points


def _gaps(points: Array, outline: Outline) -> Array:
    half_length, half_width, radius = outline
    along, across = abs(points.real) - half_length, abs(points.imag) - half_width
    gaps: Array = np.hypot(along.clip(0), across.clip(0)) - radius
    return gaps
