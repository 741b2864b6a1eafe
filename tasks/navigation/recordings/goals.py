"""Where a log's goals and waypoints lay from the robot, on each step of an episode."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from navsim import Array, Setup, warn

from ..deploy import controller_settings
from ..deploy.controller import Route
from ..rules import NavigationRules
from .log import Series

SAME_PLACE = 0.5  # metres between a plan's end and its goal

Quantities = dict[str, Array]


def goal_quantities(
    task: NavigationRules,
    goals: Series,
    plans: Series | None,
    times: Array,
    odometry: Sequence[Mapping[str, Any]],
    points: Sequence[Array],
) -> tuple[Quantities, Quantities]:
    """Return the quantities as each step ends, and as the next begins.

    As in simulation, both ends of a step share one goal and one waypoint. So a step that arrives
    counts as arriving, even if the log gives the next goal at that very moment.
    """
    route = Route(controller_settings(task))
    ending = []
    beginning = []
    has_plan = False
    goal_indices = goals.in_force(times).clip(0)
    for step in range(len(times) - 1):
        goal = np.array(goals.values[goal_indices[step]])
        goal = goal[np.isfinite(goal)]  # without its yaw, if it has none
        path = _plan_to(goal, plans, times[step])
        if path is not None:
            has_plan = True
        corners = route.follow(odometry[step], goal, path, points[step])
        beginning.append(route.measure(odometry[step], goal, corners))
        ending.append(route.measure(odometry[step + 1], goal, corners))
    if not has_plan and task.layout(Setup("fast", 1), 0).route is not None:
        warn("The scene has routes, but the recording has no plan. So its waypoint is the goal.")
    as_steps_end = stacked([beginning[0], *ending])
    as_steps_end["start_distance"] = np.full(len(times), beginning[0]["goal_distance"])
    as_steps_begin = stacked([*beginning, ending[-1]])
    return as_steps_end, as_steps_begin


def stacked(rows: Sequence[Mapping[str, Any]]) -> Quantities:
    """Return an array for each quantity that all of the rows have."""
    names = [name for name in rows[0] if all(name in row for row in rows)]
    return {name: np.array([row[name] for row in rows]) for name in names}


def _plan_to(goal: Array, plans: Series | None, time: float) -> Array | None:
    """Return the plan in force, or else the next, since a planner takes a moment to answer."""
    if plans is None:
        return None
    latest = int(plans.in_force(np.array([time]))[0])
    candidates: list[Array] = plans.values[max(latest, 0) : latest + 2]
    for plan in candidates:
        dx, dy = plan[-1] - goal[:2]
        if np.hypot(dx, dy) < SAME_PLACE:
            return plan
    return None
