"""Reads a real robot's log, from a ROS bag or a CSV file, as episodes of the task."""

from pathlib import Path

from navsim import ConfigError, Recording, ScoreSettings

from ..rules import NavigationRules
from .bag import read_bag
from .bag_files import is_bag
from .episodes import episodes_of
from .table import read_table

MOST_DRIFT = 0.5  # metres by which localisation may move a goal that stays the same


def read(task: NavigationRules, path: Path, settings: ScoreSettings) -> list[Recording]:
    """Return the episodes in a bag or a CSV file: one for each goal."""
    if not path.exists():
        raise ConfigError(f"{path} does not exist. Give a ROS bag or a CSV file.")
    least_move = min(MOST_DRIFT, task.arrival_radius)
    if is_bag(path):
        logs = [read_bag(path, settings, least_move)]
    else:
        logs = read_table(path, task, least_move)
    episodes: list[Recording] = []
    for log in logs:
        episodes.extend(episodes_of(task, log, settings))
    return episodes
