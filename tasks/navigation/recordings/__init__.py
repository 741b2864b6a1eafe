"""Reads a real robot's log, from a ROS bag or a CSV file, as episodes of the task."""

from pathlib import Path

from navsim import ConfigError
from navsim.env.recording import Recording, ScoreSettings

from ..rules import NavigationRules
from .bag import read_bag
from .episodes import episodes_of
from .table import read_table


def read(task: NavigationRules, path: Path, settings: ScoreSettings) -> list[Recording]:
    if not path.exists():
        raise ConfigError(f"{path} does not exist. Give a ROS bag or a CSV file.")
    if path.name == "metadata.yaml":
        path = path.parent
    is_bag = path.is_dir() or path.suffix in (".bag", ".db3", ".mcap")
    logs = [read_bag(path, settings)] if is_bag else read_table(path, task)
    return [episode for log in logs for episode in episodes_of(task, log, settings)]
