"""Where Hydra finds config groups: in folders, and in the classes of tasks and learners."""

import re
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar

from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from navsim.agents.learner import LEARNERS
from navsim.common.errors import ConfigError
from navsim.common.files import HydraDialect, read_yaml
from navsim.common.tree import Tree, merge
from navsim.config.schema import RunSettings
from navsim.config.task import TASK_PARTS
from navsim.env.task import TASKS, Task

ENDINGS = (".yaml", ".yml")
# A folder called `plugins` or `out` in a --config-dir must not turn that key into a group.
NO_GROUPS = {field.name for field in fields(RunSettings)} - {
    "sim",
    "metrics",
    "curriculum",
    "ablate",
    "eval",
    "audit",
    "wandb",
}

Edit = Callable[[str, Tree], Tree]  # from a config's name and content, to what Hydra is given


class NavsimSource(ConfigSource):
    edit: ClassVar[Edit | None] = None  # on the class, since Hydra makes and copies the instances

    def available(self) -> bool:
        return True

    def _result(self, name: str, content: Tree, package: str | None) -> ConfigResult:
        try:
            if NavsimSource.edit:
                content = NavsimSource.edit(name, content)
            config = OmegaConf.create(content)
        except OmegaConfBaseException as error:
            raise ConfigError(f"{name}: {str(error).splitlines()[0]}. Fix it.") from None
        return ConfigResult(self.provider, self.full_path(), config, {"package": package})


class FolderSource(NavsimSource):
    """YAML files however they were saved: any common encoding, and either ending."""

    @staticmethod
    def scheme() -> str:
        return "navsim-folder"

    def load_config(self, config_path: str) -> ConfigResult:
        path, *twins = self._files(config_path)
        if twins:
            raise ConfigError(f"Both {path} and {twins[0]} exist. Keep one.")
        content, text = read_yaml(path, HydraDialect)
        implied = "_global_" if config_path.startswith("experiment/") else None
        package = self._get_header_dict(text)["package"] or implied
        return self._result(config_path, content, package)

    def is_group(self, config_path: str) -> bool:
        return config_path not in NO_GROUPS and Path(self.path, config_path).is_dir()

    def is_config(self, config_path: str) -> bool:
        return bool(self._files(config_path))

    def _files(self, config_path: str) -> list[Path]:
        stem = re.sub(r"\.ya?ml$", "", config_path)
        paths = [Path(self.path, stem + ending) for ending in ENDINGS]
        return [path for path in paths if path.is_file()]

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        entries = Path(self.path, config_path).glob("[!._]*")
        if results_filter is ObjectType.GROUP:
            return sorted(entry.name for entry in entries if entry.is_dir())
        return sorted(entry.stem for entry in entries if entry.suffix in ENDINGS)


class ClassSource(NavsimSource):
    """The groups that tasks and learners stand for, so that a plugin needs no YAML file."""

    @staticmethod
    def scheme() -> str:
        return "navsim-tasks"

    def load_config(self, config_path: str) -> ConfigResult:
        group, _, name = config_path.partition("/")
        return self._result(config_path, self._options(group)[name], "_global_")

    def is_group(self, config_path: str) -> bool:
        return config_path in (*TASK_PARTS, "rewards", "sim", "learner")

    def is_config(self, config_path: str) -> bool:
        group, _, name = config_path.partition("/")
        return self.is_group(group) and name in self._options(group)

    def _options(self, group: str) -> dict[str, Any]:
        """Return the config of each option that the registered classes give a group."""
        if group == "learner":
            return {
                name: merge(cls.defaults, {"learner": {"name": name}})
                for name, cls in LEARNERS.items()
            }
        options: dict[str, Any] = {}
        for name, task in TASKS.items():
            task_defaults = dict(task.defaults)
            rewards = task_defaults.pop("rewards", {})
            if group == "sim":
                options |= {sim: {"sim": sim} for sim in task.simulators}
            elif group == "rewards" and task_defaults != task.defaults:
                options[name] = {"rewards": rewards}
            elif group == "task":
                listed = _defaults_list(name, task)
                options[name] = merge(task_defaults, {"defaults": listed, "task": {"name": name}})
            elif group in task.config_groups:
                options |= {kind: {group: {"type": kind}} for kind in task.config_groups[group]}
        return options

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return [] if results_filter is ObjectType.GROUP else sorted(self._options(config_path))


def _defaults_list(name: str, task: type[Task]) -> list[Any]:
    """Return Hydra's defaults list for a task's class.

    A subclass builds on the files of a task that has groups, unless it fills those itself.
    """
    sim = {"override /sim": task.simulators[0]}
    ancestors = task.__mro__[1:]
    bases = [
        task_name
        for task_name, cls in TASKS.items()
        if cls in ancestors and "config_groups" in vars(cls)
    ]
    if not bases or task.config_groups.keys() & task.defaults.keys():
        return ["_self_", {"optional /rewards": name}, sim]
    rewards = [{"override /rewards": name}] if "rewards" in task.defaults else []
    return [bases[0], "_self_", *rewards, sim]
