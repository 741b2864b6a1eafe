"""How well an episode went, whatever its reward."""

import numpy as np

from navsim import Array, Episode, MetricSettings, Reduce, State

from .geometry.planning import length_of, points_along
from .geometry.shapes import KINDS
from .rules import NavigationRules
from .scenes.barn import barn_score
from .sensors.contact import contacts_over
from .world.layout import Layout

NEAR_PEOPLE = 1.5  # metres
OF_PEOPLE = (
    "min_pedestrian_distance",
    "time_in_personal_space",
    "speed_near_pedestrians",
    "collision_pedestrian",
)
UNITS = {
    **dict.fromkeys(("time_to_goal", "time_in_personal_space", "time_off_sidewalk"), "s"),
    **dict.fromkeys(("min_clearance", "min_pedestrian_distance"), "m"),
    "linear_jerk": "m/s³",
    "angular_jerk": "rad/s³",
    "speed_near_pedestrians": "m/s",
    "goals_per_minute": "1/min",
}
BY_STEP = {
    # Closing in counts more the nearer it is. Unlike the least so far, the policy can see it.
    "min_clearance": MetricSettings("-2 * relu(exp(-clearance) - exp(-before.clearance))", "sum"),
    # Exploration noise keeps the acceleration at its limit, so the jerk itself teaches little.
    **dict.fromkeys(
        ("angular_jerk", "linear_jerk"),
        MetricSettings("norm(command - before.command) / dt", "rms"),
    ),
    "time_to_goal": MetricSettings("dt", "sum"),
    "min_pedestrian_distance": MetricSettings("pedestrian_clearance", "min"),
    "speed_near_pedestrians": MetricSettings(
        "speed", "mean", f"pedestrian_clearance < {NEAR_PEOPLE}"
    ),
    "time_off_sidewalk": MetricSettings("(1 - on_sidewalk) * dt", "sum"),
}
MOVED_BY = {
    ("min_clearance", "clearance", "collision_rate", "contacts"): {
        "proximity": {"type": "proximity", "weight": [-10, -0.1], "margin": [0.3, 1.5]}
    },
    # Unlike proximity, it costs no more in a long gap than in a short one, so fewer are shunned.
    ("min_clearance",): {
        "closing_in": {"expr": "relu(min([before.clearance, 1]) - clearance)", "weight": [-50, -3]}
    },
    ("angular_jerk", "linear_jerk", "acceleration", "turn_acceleration"): {
        "action_rate": {"type": "action_rate", "weight": [-2, -0.02]}
    },
    # A robot that keeps its distance tends to stall before a gap. One that may not stop crashes.
    ("min_clearance", "time_to_goal", "episode_length", "timeout_rate"): {
        "stalling": {"expr": "forward_speed < 0.2 * norm(target_velocity)", "weight": [-0.5, -0.1]}
    },
    ("min_pedestrian_distance", "time_in_personal_space", "pedestrian_clearance"): {
        "personal_space": {"type": "personal_space", "weight": [-10, -0.1], "margin": [0.3, 1.5]}
    },
    ("time_off_sidewalk", "on_sidewalk"): {
        "off_sidewalk": {"expr": "1 - on_sidewalk", "weight": [-5, -0.05]}
    },
}


def why_unmeasured(task: NavigationRules, name: str) -> str:
    """Return why no episode of this task has that metric, if its settings tell."""
    if name in OF_PEOPLE and not task.scene.most_pedestrians:
        return "there are no people in the scene. Add some pedestrians, as in scene.pedestrians=6."
    if name in ("contacts", "success_without_contact") and task.on_collision != "continue":
        return "a collision ends the episode. Add task.on_collision=continue."
    if name in ("goals_reached", "goals_per_minute") and task.on_success != "next_goal":
        return "each episode has one goal. Add task.on_success=next_goal."
    if name in ("spl", "time_to_goal") and task.on_success == "next_goal":
        return "an episode has many goals. Use goals_per_minute."
    return ""


def measure(task: NavigationRules, layout: Layout, episode: Episode) -> dict[str, float]:
    states = episode.states
    seconds = episode.steps_to_success * task.dt
    metrics = {} if task.on_success == "next_goal" else {"spl": 0.0}
    if task.on_success == "next_goal":
        # Over the whole time limit, or a quick goal and a crash would score best.
        metrics["goals_reached"] = goals = states["goals_reached"][-1]
        metrics["goals_per_minute"] = 60 * goals / (task.max_steps * task.dt)
    elif episode.success:
        shortest = shortest_length(task, layout)
        way = states["position"]
        driven = length_of(way[: int(episode.steps_to_success) + 1])
        metrics["spl"], metrics["time_to_goal"] = shortest / max(shortest, driven), seconds
    if task.on_collision == "continue":
        metrics["contacts"] = contacts = contacts_over(states).sum()
        metrics["success_without_contact"] = episode.success and not contacts
    metrics["min_clearance"] = states["clearance"].min()
    metrics |= jerks(episode, task.dt)
    has_people = task.scene.most_pedestrians > 0
    for kind in KINDS if has_people else KINDS[:2]:
        metrics[f"collision_{kind}"] = states[f"hit_{kind}"].max()
    if has_people:
        to_people = states["pedestrian_clearance"][1:]
        speed = states["speed"][1:]
        metrics["min_pedestrian_distance"] = to_people.min()
        metrics["time_in_personal_space"] = (to_people < task.personal_space).sum() * task.dt
        near = to_people < NEAR_PEOPLE
        if near.any():
            metrics["speed_near_pedestrians"] = speed[near].mean()
    if len(layout.sidewalks):
        metrics["time_off_sidewalk"] = (1 - states["on_sidewalk"][1:]).sum() * task.dt
    if layout.par_time:
        metrics["barn_score"] = barn_score(episode.success, seconds, layout.par_time)
    return metrics


def measure_step(before: State, after: State, dt: float) -> dict[str, tuple[Reduce, Array]]:
    """Return each step's values for the least clearance and the two jerks.

    An episode's first step has no jerk.
    """
    per_second = np.where(before["step"], 1 / dt, np.nan)
    change = after["acceleration"] - before["acceleration"]
    turn_change = after["turn_acceleration"] - before["turn_acceleration"]
    return {
        "min_clearance": ("min", np.minimum(before["clearance"], after["clearance"])),
        "linear_jerk": ("rms", np.hypot(change[:, 0], change[:, 1]) * per_second),
        "angular_jerk": ("rms", turn_change * per_second),
    }


def shortest_length(task: NavigationRules, layout: Layout) -> float:
    """Return the length of the shortest free path from the start to the arrival circle."""
    radius = task.robot.inner_radius
    route = layout.shortest_route(radius, cell=max(0.05, radius / 3))
    if route is None:  # the robot found a gap that the grid is too coarse to show
        route = np.array([layout.start[:2], layout.goal])
    points = points_along(route, 0.01)
    arrival = (np.hypot(*(points - layout.goal).T) <= task.arrival_radius).argmax()
    return length_of(points[: arrival + 1])


def jerks(episode: Episode, dt: float) -> dict[str, float]:
    if episode.steps < 2:
        return {}
    linear = episode.states["velocity"]
    angular = episode.states["turn_rate"][:, None]
    return {"linear_jerk": _rms_jerk(linear, dt), "angular_jerk": _rms_jerk(angular, dt)}


def _rms_jerk(velocity: Array, dt: float) -> float:
    jerk = np.diff(velocity, n=2, axis=0) / dt**2
    return float(np.sqrt(np.square(jerk).sum(axis=1).mean()))
