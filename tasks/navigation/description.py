"""What a robot that never arrived did with the second half of its episode, in plain words."""

import math

import numpy as np

from navsim import Episode

from .rules import NavigationRules

SLOW = 0.15  # of a limit
FACING = math.cos(math.radians(30))


def describe(task: NavigationRules, episode: Episode) -> str:
    late = {name: values[episode.steps // 2 :] for name, values in episode.states.items()}
    limits = task.robot.drivetrain.limits
    speed, distance = late["speed"].mean(), late["goal_distance"]
    turning, forward = late["turn_rate"].mean(), late["forward_speed"].mean()
    place = f"{np.median(distance):.2g} m from the goal"
    facing = np.cos(np.arctan2(late["goal"][:, 1], late["goal"][:, 0])).mean()
    stance = ", facing it" if facing > FACING else ", facing away" if facing < -FACING else ""
    if speed < SLOW * limits.speed:
        spins = abs(turning) > SLOW * task.robot.drivetrain.top_turn_rate
        return f"spin on the spot, {place}" if spins else f"stand {place}{stance}"
    pace = "at full speed" if speed > (1 - SLOW) * limits.speed else f"at {speed:.2g} m/s"
    if abs(forward) < speed / 2 and task.robot.drive != "holonomic":
        return f"drive back and forth {pace}, {place}{stance}"
    pace = f"backwards {pace}" if forward < 0 else pace
    if abs(turning) * len(distance) * task.dt < math.pi:
        return f"roam {pace}, {place}{stance}"
    is_centred = (
        np.ptp(distance) < distance.mean() / 3 and abs(turning) * distance.mean() < 2 * speed
    )
    return f"circle the goal {pace}, {place}" if is_centred else f"drive loops {pace}, {place}"
