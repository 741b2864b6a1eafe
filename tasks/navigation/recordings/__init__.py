"""Reads a real robot's log, from a ROS bag or a CSV file, as episodes of the task."""

from dataclasses import replace
from pathlib import Path

from navsim import ConfigError, Recording, ScoreSettings, warn

from ..rules import NavigationRules
from .bag import read_bag
from .bag_files import is_bag
from .episodes import checked, episodes_of
from .log import Log
from .motor_fit import fit_motors
from .table import read_table

MOST_DRIFT = 0.5  # metres by which localisation may move a goal that stays the same


def read(task: NavigationRules, path: Path, settings: ScoreSettings) -> list[Recording]:
    """Return the episodes in a bag or a CSV file: one for each goal."""
    if not path.exists():
        raise ConfigError(f"{path} does not exist. Give a ROS bag or a CSV file.")
    least_move = min(MOST_DRIFT, task.arrival_radius)
    if is_bag(path):
        logs = [_for_this_drive(task, read_bag(path, settings, least_move))]
    else:
        logs = read_table(path, task, least_move)
    logs = [checked(log, task.dt) for log in logs]
    episodes = [episode for log in logs for episode in episodes_of(task, log, settings)]
    fit = fit_motors(task, logs)
    return [replace(episode, fit=fit) for episode in episodes]


def _for_this_drive(task: NavigationRules, log: Log) -> Log:
    """Return a bag's log, without a car's commands if the robot is no car."""
    if log.steering is None or task.robot.drivetrain.is_steered:
        return log
    warn("The commands are left out, since they are a car's. Choose one, such as robot=racecar.")
    return replace(log, commands=None, steering=None)
