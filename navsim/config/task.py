"""The keys under `task`, `scene` and `robot`: the task's own, and those that any task takes."""

from dataclasses import fields

from navsim.env.rules import Rules
from navsim.env.task import TASKS, Task
from navsim.errors import ConfigError
from navsim.rollout.settings import Disturbances
from navsim.settings import parse
from navsim.tree import Tree

TASK_PARTS = ("task", "scene", "robot")


def read_task(parts: Tree) -> tuple[Task, Rules, Disturbances]:
    if not isinstance(parts.get("task"), dict):
        raise ConfigError("task should name a task, or be a table of its keys.")
    settings = dict(parts["task"])
    cls = TASKS.find(name := str(settings.pop("name", "")))
    own = _keys_of(cls)
    groups = [group for group in TASK_PARTS[1:] if parts.get(group) is not None]
    for group in set(groups) - own:
        raise ConfigError(f"task={name} has no use for a {group}. Leave it out.")

    def taken_for(shared: type) -> Tree:
        """A task keeps any key that it has a field for."""
        found = {key: settings.pop(key) for key in (_keys_of(shared) - own) & settings.keys()}
        return {key: value for key, value in found.items() if value is not None}

    rules = parse(Rules, taken_for(Rules), "task")
    disturbances = parse(Disturbances, taken_for(Disturbances), "task")
    settings |= {group: parts[group] for group in groups}
    beside = sorted(_keys_of(Rules) | _keys_of(Disturbances))
    spellings = {f"task.{group}": group for group in groups}
    return parse(cls, settings, "task", beside=beside, spellings=spellings), rules, disturbances


def _keys_of(cls: type) -> set[str]:
    return {field.name for field in fields(cls)}
