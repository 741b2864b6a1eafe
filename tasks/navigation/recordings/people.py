"""The quantities and the metrics that come from the tracks of people in a log.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from navsim import Array, warn

from ..deploy.controller import people_inputs
from ..rules import NavigationRules
from .goals import stacked
from .log import LONGEST_GAP, Series
from .scans import gaps_to


def people_quantities(
    task: NavigationRules, tracks: Series, times: Array, odometry: Sequence[Mapping[str, Any]]
) -> dict[str, Array]:
    """Return them at these times, at which the robot's motion is `odometry`."""
    gap = tracks.first_gap(times, LONGEST_GAP)
    if gap is not None:
        warn(
            f"The people are left out, since their tracks pause for over {LONGEST_GAP:g} s after "
            f"{gap - times[0]:.1f} s. The tracker must also report when it sees nobody."
        )
        return {}
    robot = task.robot
    radius = task.scene.largest_pedestrian_radius
    rows = max(task.scene.most_pedestrians, 1)
    steps = []
    most_in_range = 0
    for time, index, motion in zip(times, tracks.nearest(times), odometry, strict=True):
        people = tracks.values[index].copy()
        people[:, :2] += people[:, 2:] * (time - tracks.times[index])
        inputs = people_inputs(
            motion,
            people,
            rows=max(rows, len(people)),
            sight=robot.lidar.range,
            top_speed=robot.drivetrain.limits.speed,
            touching=robot.outer_radius + radius,
        )
        in_range = int(inputs["pedestrian_mask"].sum())
        most_in_range = max(most_in_range, in_range)
        offsets = inputs["pedestrian_positions"][:in_range] @ [1, 1j]
        gaps = gaps_to(offsets, robot.outline) - radius
        inputs["pedestrian_clearance"] = max(gaps.min(initial=robot.lidar.range), 0)
        for name in ("pedestrian_positions", "pedestrian_velocities", "pedestrian_mask"):
            inputs[name] = inputs[name][:rows]
        steps.append(inputs)
    if most_in_range > rows:
        warn(
            f"Up to {most_in_range} people are in range, and pedestrian_positions lists the "
            f"nearest {rows}. For all of them, add scene.pedestrians={most_in_range}"
        )
    return stacked(steps)
