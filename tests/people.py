"""Scenes with listed people, and simple ways to drive through them."""

import json

import numpy as np
from helpers import env_of, play

FAST = ["sim=fast", "eval.sim=fast"]
INSTANT = ["robot.limits.acceleration=1000", "robot.limits.turn_acceleration=1000"]


def hall(*people, start=(0, 0, 0), goal=(10, 0), **more):
    """The overrides for an open hall, where the robot reaches any speed at once."""
    keys = {"bounds": [-20, -20, 20, 20], "start": start, "goal": goal, "people": people, **more}
    texts = {key: json.dumps(value).replace('"', "") for key, value in keys.items()}
    return [*FAST, *INSTANT, "scene=layout", *(f"scene.{k}={text}" for k, text in texts.items())]


def ahead(env):
    return np.tile([1.0, 0.0], (env.num_envs, 1))


def still(env):
    return np.zeros((env.num_envs, 2))


def along_the_route(env):
    x, y = env.state.arrays["waypoint"].T
    bearing = np.arctan2(y, x)
    return np.column_stack([np.cos(bearing).clip(0) ** 4, (3 * bearing).clip(-1, 1)])


def episodes_of(overrides, act, count=1):
    with env_of(*overrides, num_envs=count) as env:
        played = dict(play(env, act, range(count)))
        return env.task, [played[index] for index in range(count)]


def walked(overrides, act=still):
    """Where everyone was in the first episode, with shape (steps + 1, people, 2)."""
    return episodes_of(overrides, act)[1][0].states["crowd_positions"]


def metrics_of(overrides, act):
    task, (episode,) = episodes_of(overrides, act)
    return episode.outcome, task.metrics(episode)
