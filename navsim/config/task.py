"""The keys under `task`, `scene` and `robot`: the task's own, and those that any task takes."""

from dataclasses import fields

from navsim.common.errors import ConfigError
from navsim.common.settings import parse
from navsim.common.tree import Tree
from navsim.env.settings import NoiseSettings, Rules
from navsim.env.task import TASKS, Task

TASK_PARTS = ("task", "scene", "robot")


def read_task(parts: Tree) -> tuple[Task, Rules, NoiseSettings]:
    """Build the task, its rules and its noise from the config's `task`, `scene` and `robot`."""
    cls, settings, rules, noise = _split(parts)
    groups = [group for group in TASK_PARTS[1:] if parts.get(group) is not None]
    unused = sorted(set(groups) - _keys_of(cls))
    if unused:
        group = unused[0]
        raise ConfigError(f"task={parts['task']['name']} has no use for a {group}. Leave it out.")
    settings |= {group: parts[group] for group in groups}
    beside = sorted(_keys_of(Rules) | _keys_of(NoiseSettings))
    spellings = {f"task.{group}": group for group in groups}
    return parse(cls, settings, "task", beside=beside, spellings=spellings), rules, noise


def read_saved_task(parts: Tree) -> tuple[Task | None, Rules, NoiseSettings]:
    """Build a saved config's task, unless it is external and so would run the code it names."""
    cls, _, rules, noise = _split(parts)
    return (None, rules, noise) if cls.is_external else read_task(parts)


def _split(parts: Tree) -> tuple[type[Task], Tree, Rules, NoiseSettings]:
    """Return the task's class, its own settings, and the rules and the noise among its keys."""
    if not isinstance(parts.get("task"), dict):
        raise ConfigError("task should name a task, or be a table of its keys.")
    settings = dict(parts["task"])
    cls = TASKS.find(str(settings.pop("name", "")))

    def taken_for(shared: type) -> Tree:
        """Remove and return the settings of a shared class, except those the task has too."""
        keys = (_keys_of(shared) - _keys_of(cls)) & settings.keys()
        taken = {key: settings.pop(key) for key in keys}
        return {key: value for key, value in taken.items() if value is not None}

    rules = parse(Rules, taken_for(Rules), "task")
    noise = parse(NoiseSettings, taken_for(NoiseSettings), "task")
    return cls, settings, rules, noise


def _keys_of(cls: type) -> set[str]:
    return {field.name for field in fields(cls)}
