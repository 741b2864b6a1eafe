"""How well an episode went, whatever its reward."""

from collections.abc import Iterator

import numpy as np

from navsim import Array, Episode, Metric, MetricSettings, Reduce, Setup, State

from . import social_metrics
from .geometry.planning import length_of, points_along
from .rules import NavigationRules
from .scenes.barn import barn_score
from .sensors.contact import contacts_over
from .world.layout import Layout

NEAR_PEOPLE = 1.5  # metres
SAMPLED_LAYOUTS = 12  # which are looked at to tell what a scene has

# Exploration noise keeps the acceleration at its limit, so the jerk itself teaches little.
COMMAND_RATE = MetricSettings("norm(command - before.command) / dt", "rms")
OF_ANY_SCENE = {
    "spl": Metric(
        "Success, weighted by the shortest path's length over the length driven",
        better="higher",
        is_fraction=True,
        counts_failures=True,
        presumes_success=True,
    ),
    "time_to_goal": Metric(
        "The time that a success took",
        "s",
        better="lower",
        is_main=True,
        wording=("arrives {} sooner", "arrives {} later"),
        by_step=MetricSettings("dt", "sum"),
    ),
    "min_clearance": Metric(
        "The least distance from the robot's outline to anything",
        "m",
        better="higher",
        has_tail=True,
        is_main=True,
        wording=("keeps {} less clearance", "keeps {} more clearance"),
        # Closing in counts more the nearer it is. Unlike the least so far, the policy can see it.
        by_step=MetricSettings("-2 * relu(exp(-clearance) - exp(-before.clearance))", "sum"),
    ),
    "linear_jerk": Metric("The RMS jerk", "m/s³", better="lower", by_step=COMMAND_RATE),
    "angular_jerk": Metric(
        "The RMS jerk of turning",
        "rad/s³",
        better="lower",
        is_main=True,
        wording=("turns with {} less jerk", "turns with {} more jerk"),
        by_step=COMMAND_RATE,
    ),
    "collision_obstacle": Metric(
        "1 if it touched an obstacle", better="lower", is_fraction=True, counts_failures=True
    ),
    "collision_wall": Metric(
        "1 if it touched a wall", better="lower", is_fraction=True, counts_failures=True
    ),
}
OF_PEOPLE = {
    "collision_pedestrian": Metric(
        "1 if it touched a person", better="lower", is_fraction=True, counts_failures=True
    ),
    "min_pedestrian_distance": Metric(
        "The least distance between its outline and a person's",
        "m",
        better="higher",
        has_tail=True,
        is_main=True,
        wording=("passes {} closer to people", "passes {} further from people"),
        by_step=MetricSettings("pedestrian_clearance", "min"),
    ),
    "time_in_personal_space": Metric(
        "The time within task.personal_space of someone", "s", better="lower"
    ),
    "speed_near_pedestrians": Metric(
        f"The mean speed within {NEAR_PEOPLE} m of someone",
        "m/s",
        better="lower",
        by_step=MetricSettings("speed", "mean", f"pedestrian_clearance < {NEAR_PEOPLE}"),
    ),
    "min_time_to_collision": Metric(
        "The least time_to_collision, and 0 if it touched someone",
        "s",
        better="higher",
        is_main=True,
        wording=("has {} less time to collision", "has {} more time to collision"),
        by_step=MetricSettings("time_to_collision", "min"),
    ),
    "kept_right": Metric(
        "The fraction of oncoming people who passed on its left",
        better="higher",
        is_fraction=True,
        is_main=True,
        wording=("keeps right {} less often", "keeps right {} more often"),
    ),
    "collision_at_fault": Metric(
        "1 if it hit what stands still, or drove into someone",
        better="lower",
        is_fraction=True,
        counts_failures=True,
    ),
    "pedestrian_delay": Metric("The time that it cost people, summed", "s", better="lower"),
}
OF_LASTING_CONTACTS = {
    "contacts": Metric(
        "The number of contacts",
        better="lower",
        is_headline=True,
        is_main=True,
        wording=("makes {} fewer contacts", "makes {} more contacts"),
    ),
    "success_without_contact": Metric(
        "1 if it succeeded and touched nothing",
        better="higher",
        is_fraction=True,
        counts_failures=True,
    ),
}
OF_MANY_GOALS = {
    "goals_reached": Metric("The number of goals reached", better="higher", counts_failures=True),
    "goals_per_minute": Metric(
        "Goals reached, over the whole time limit",
        "1/min",
        better="higher",
        is_headline=True,
        is_main=True,
        counts_failures=True,
    ),
}
TABLE = {
    **OF_ANY_SCENE,
    **OF_PEOPLE,
    **OF_LASTING_CONTACTS,
    **OF_MANY_GOALS,
    "time_off_sidewalk": Metric(
        "The time off the sidewalks",
        "s",
        better="lower",
        is_main=True,
        wording=("spends {} less off the sidewalks", "spends {} more off the sidewalks"),
        by_step=MetricSettings("(1 - on_sidewalk) * dt", "sum"),
    ),
    "barn_score": Metric(
        "The BARN challenge's score",
        better="higher",
        is_fraction=True,
        is_main=True,
        counts_failures=True,
        presumes_success=True,
    ),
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
    ("min_time_to_collision", "time_to_collision"): {
        "time_to_collision": {"type": "time_to_collision", "weight": [-10, -0.1]}
    },
    ("kept_right",): {"keep_right": {"type": "keep_right", "weight": [-10, -0.1]}},
    ("time_off_sidewalk", "on_sidewalk"): {
        "off_sidewalk": {"expr": "1 - on_sidewalk", "weight": [-5, -0.05]}
    },
}


def why_unmeasured(task: NavigationRules, name: str) -> str:
    """Return why no episode of this task has that metric, if its settings tell."""
    if name in OF_PEOPLE and not task.scene.most_pedestrians:
        return "there are no people in the scene. Add some pedestrians, as in scene.pedestrians=6."
    if name in OF_LASTING_CONTACTS and task.on_collision != "continue":
        return "a collision ends the episode. Add task.on_collision=continue."
    if name in OF_MANY_GOALS and task.on_success != "next_goal":
        return "each episode has one goal. Add task.on_success=next_goal."
    if name in ("spl", "time_to_goal") and task.on_success == "next_goal":
        return "an episode has many goals. Use goals_per_minute."
    if name == "time_off_sidewalk" and not any(len(layout.sidewalks) for layout in _layouts(task)):
        return "the scene has no sidewalks. Use one that has, such as scene=urban."
    if name == "barn_score" and not any(layout.par_time for layout in _layouts(task)):
        return "the scene has no reference paths. Use scene=barn."
    return ""


def _layouts(task: NavigationRules) -> Iterator[Layout]:
    for seed in range(SAMPLED_LAYOUTS):
        yield task.layout(Setup("fast", 1), seed)


def measure(task: NavigationRules, layout: Layout, episode: Episode) -> dict[str, float]:
    """Return the metrics that apply to an episode."""
    states = episode.states
    seconds = episode.steps_to_success * task.dt
    metrics = _of_goals(task, layout, episode)
    if task.on_collision == "continue":
        contacts = contacts_over(states).sum()
        metrics["contacts"] = contacts
        metrics["success_without_contact"] = episode.success and not contacts
    metrics["min_clearance"] = states["clearance"].min()
    metrics |= jerks(episode, task.dt)
    metrics["collision_obstacle"] = states["hit_obstacle"].max()
    metrics["collision_wall"] = states["hit_wall"].max()
    if task.scene.most_pedestrians:
        metrics |= social_metrics.measure(task, layout, episode)
    if task.scene.source_of(episode.seed).scene.most_pedestrians:
        metrics["collision_pedestrian"] = states["hit_pedestrian"].max()
        metrics |= comfort(task, states)
    if len(layout.sidewalks):
        metrics["time_off_sidewalk"] = (1 - states["on_sidewalk"][1:]).sum() * task.dt
    if layout.par_time:
        metrics["barn_score"] = barn_score(episode.success, seconds, layout.par_time)
    return metrics


def _of_goals(task: NavigationRules, layout: Layout, episode: Episode) -> dict[str, float]:
    """Return the rate of goals if an episode has many, or else its SPL and its time to the goal."""
    if task.on_success == "next_goal":
        goals = episode.states["goals_reached"][-1]
        # Over the whole time limit, or a quick goal and a crash would score best.
        return {"goals_reached": goals, "goals_per_minute": 60 * goals / (task.max_steps * task.dt)}
    if not episode.success:
        return {"spl": 0.0}
    steps = episode.steps_to_success
    shortest = shortest_length(task, layout)
    driven = length_of(episode.states["position"][: int(steps) + 1])
    return {"spl": shortest / max(shortest, driven), "time_to_goal": steps * task.dt}


def comfort(task: NavigationRules, states: State) -> dict[str, float]:
    """Return how near the robot came to people, for how long, and how fast."""
    distance = states["pedestrian_clearance"][1:]
    metrics = {
        "min_pedestrian_distance": distance.min(),
        "time_in_personal_space": (distance < task.personal_space).sum() * task.dt,
    }
    is_near = distance < NEAR_PEOPLE
    if is_near.any():
        metrics["speed_near_pedestrians"] = states["speed"][1:][is_near].mean()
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
    to_goal = np.hypot(*(points - layout.goal).T)
    arrival = (to_goal <= task.arrival_radius).argmax()
    return length_of(points[: arrival + 1])


def jerks(episode: Episode, dt: float) -> dict[str, float]:
    """Return the RMS linear and angular jerk, unless the episode is too short to have them."""
    if episode.steps < 2:
        return {}
    linear = episode.states["velocity"]
    angular = episode.states["turn_rate"][:, None]
    return {"linear_jerk": _rms_jerk(linear, dt), "angular_jerk": _rms_jerk(angular, dt)}


def _rms_jerk(velocity: Array, dt: float) -> float:
    jerk = np.diff(velocity, n=2, axis=0) / dt**2
    return float(np.sqrt(np.square(jerk).sum(axis=1).mean()))
