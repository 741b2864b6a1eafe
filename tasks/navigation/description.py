"""What a robot did, in plain words."""

import math

import numpy as np

from navsim import Array, Episode, Manner

from .rules import NavigationRules

SLOW = 0.15  # of a limit
FACING = math.cos(math.radians(30))
OFTEN = 0.3  # of an episode's steps
NEAR = 0.25  # metres
FLICK = 0.1  # of the turn command's limit, either side of 0
SWING = 0.2  # radians, of each turn in a weave
MOTION = (
    "action",
    "command",
    "speed",
    "forward_speed",
    "lateral_speed",
    "velocity",
    "acceleration",
)
TURNING = (
    "action",
    "command",
    "turn_rate",
    "turn_acceleration",
    "steering",
    "yaw",
    "velocity",
    "goal",
    "goal_bearing",
    "waypoint",
)
ROOM = ("clearance", "obstacle_clearance", "wall_clearance", "lidar")


def describe(task: NavigationRules, episode: Episode) -> str:
    """Describe the second half of an episode in which the robot never arrived."""
    late = {name: values[episode.steps // 2 :] for name, values in episode.states.items()}
    limits = task.robot.drivetrain.limits
    speed = late["speed"].mean()
    distance = late["goal_distance"]
    turning = late["turn_rate"].mean()
    forward = late["forward_speed"].mean()
    median_distance = np.median(distance)
    digits = 3 if median_distance < 3 else 2
    place = f"{median_distance:.{digits}g} m from the goal"
    stance = _stance(late["goal"])
    if speed < SLOW * task.cruise_speed:
        if abs(turning) > SLOW * task.robot.drivetrain.top_turn_rate:
            return f"spin on the spot, {place}"
        if median_distance <= task.arrival_radius and task.goal_heading:
            askew = abs(late["goal_heading_error"]).mean()
            return f"park on the goal, {askew:.2g} rad off its heading"
        return f"park {place}{stance}"
    pace = "at full speed" if speed > (1 - SLOW) * limits.speed else f"at {speed:.2g} m/s"
    if abs(forward) < speed / 2 and not task.robot.drivetrain.moves_sideways:
        return f"drive back and forth {pace}, {place}{stance}"
    if forward < 0:
        pace = f"backwards {pace}"
    if abs(turning) < abs(late["turn_rate"]).mean() / 2 and _swings(late["yaw"]) >= 3:
        return f"weave {pace}, {place}"
    if abs(turning) * len(distance) * task.dt < math.pi:
        return f"roam {pace}, {place}{stance}"
    is_centred = (
        np.ptp(distance) < distance.mean() / 3 and abs(turning) * distance.mean() < 2 * speed
    )
    if is_centred:
        return f"circle the goal {pace}, {place}"
    return f"drive loops {pace}, {place}"


def _stance(goal: Array) -> str:
    """Return a clause that says whether the robot mostly faced the goal, or away, if it did."""
    facing = np.cos(np.arctan2(goal[:, 1], goal[:, 0])).mean()
    if facing > FACING:
        return ", facing it"
    if facing < -FACING:
        return ", facing away"
    return ""


def manners(task: NavigationRules, episode: Episode) -> dict[str, Manner]:
    """Return the robot's manners on the way to the goal."""
    end = episode.steps if task.on_success == "next_goal" else math.ceil(episode.steps_to_success)
    states = {name: values[1 : end + 1] for name, values in episode.states.items()}
    speed = states["speed"]
    forward = states["forward_speed"]
    turn_rate = states["turn_rate"]
    cruise = task.cruise_speed
    moves = speed > SLOW * cruise
    turns = abs(turn_rate) > 0.3 * task.robot.drivetrain.top_turn_rate
    legs = max(states["goals_reached"][-1], 1) if task.on_success == "next_goal" else 1
    sideways = np.sqrt(np.maximum(speed**2 - forward**2, 0)) > abs(forward)

    def often(text: str, steps: Array, reads: tuple[str, ...]) -> Manner:
        return Manner(text, bool(steps.mean() > OFTEN), steps, reads)

    # A turn towards the goal is at most half a circle, and soon over.
    is_endless = (turns & (turn_rate * turn_rate.sum() > 0)).mean() > 0.85
    allowed_circles = 0.6 if is_endless else 1.25
    spins = abs(turn_rate.sum()) * task.dt > allowed_circles * math.tau * legs
    metres = speed.sum() * task.dt
    weaves = _swings(states["yaw"]) >= max(4, 0.7 * metres)
    halts = _swings(speed, 0.4 * speed.max() + 1e-3) >= max(5, 0.6 * metres)
    by_name = {
        "chattering": _chattering(episode.actions[:end, -1]),
        "reversing": often("drive backwards", moves & (forward < 0) & ~sideways, MOTION),
        "spinning": Manner("keep turning round on the way", bool(spins), turns, TURNING),
        "weaving": Manner("weave from side to side", bool(weaves), turns, TURNING),
        "hugging": often(f"stay within {NEAR:g} m of things", states["clearance"] < NEAR, ROOM),
        "halting": Manner(
            "keep braking and setting off again", bool(halts), speed < 0.75 * speed.max(), MOTION
        ),
        "waiting": often("stand still for long", ~moves & ~turns, MOTION),
    }
    if task.robot.drivetrain.moves_sideways:
        by_name["sidling"] = often("drive sideways", moves & sideways, MOTION)
    if task.scene.most_pedestrians:
        close = states["pedestrian_clearance"] < NEAR
        reads = ("pedestrian_clearance", *ROOM)
        text = f"pass within {NEAR:g} m of a person"
        by_name["cutting_close"] = Manner(
            text, bool(close.any()), close, reads, is_never_plain=True
        )
    return by_name


def _chattering(turn_actions: Array) -> Manner:
    """Return the manner of a turn command that keeps changing sign."""
    previous = np.append(0, turn_actions[:-1])
    flips = turn_actions * previous < -(FLICK**2)
    return Manner(
        "flip its turn command from step to step, which real motors cannot follow",
        is_shown=bool(flips.mean() > OFTEN),
        steps=flips,
        reads=("action", "command", "turn_acceleration"),
        cure={"type": "action_rate", "weight": -0.2},
    )


def _swings(values: Array, size: float = SWING) -> int:
    """Count how often a series reverses by more than `size`. Its values may be angles."""
    count = 0
    way = 0.0
    series = np.unwrap(values).tolist()
    low = high = series[0]
    for value in series:
        low, high = min(low, value), max(high, value)
        if (way <= 0 and value - low > size) or (way >= 0 and high - value > size):
            count = count + 1
            way = math.copysign(1, 2 * value - low - high)
            low = value
            high = value
    return count
