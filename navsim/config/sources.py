"""Where Hydra finds config groups: in folders, and in the classes of registered tasks."""

import re
from pathlib import Path
from typing import Any

from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from navsim.config.tree import merge
from navsim.env.task import TASKS
from navsim.errors import ConfigError
from navsim.text import read_yaml_text

ENDINGS = (".yaml", ".yml")


class FolderSource(ConfigSource):
    """YAML files however they were saved: any common encoding, and either ending."""

    @staticmethod
    def scheme() -> str:
        return "navsim-folder"

    def load_config(self, config_path: str) -> ConfigResult:
        path, *twins = self._files(config_path)
        if twins:
            raise ConfigError(f"Both {path} and {twins[0]} exist. Keep one.")
        text = read_yaml_text(path)
        header = self._get_header_dict(text)
        if config_path.startswith("experiment/") and header["package"] is None:
            header["package"] = "_global_"
        try:
            return ConfigResult(self.provider, self.full_path(), OmegaConf.create(text), header)
        except OmegaConfBaseException as error:
            raise ConfigError(f"{path}: {str(error).splitlines()[0]}. Mend it.") from None

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return Path(self.path, config_path).is_dir()

    def is_config(self, config_path: str) -> bool:
        return bool(self._files(config_path))

    def _files(self, config_path: str) -> list[Path]:
        stem = re.sub(r"\.ya?ml$", "", config_path)
        return [path for end in ENDINGS if (path := Path(self.path, stem + end)).is_file()]

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        entries = Path(self.path, config_path).iterdir()
        if results_filter is ObjectType.GROUP:
            return sorted(entry.name for entry in entries if entry.is_dir())
        return sorted(entry.stem for entry in entries if entry.suffix in ENDINGS)


class TaskSource(ConfigSource):
    """The groups that a task's class stands for, so that a plugin needs no YAML file."""

    @staticmethod
    def scheme() -> str:
        return "navsim-tasks"

    def load_config(self, config_path: str) -> ConfigResult:
        group, _, name = config_path.partition("/")
        node = OmegaConf.create(self._options(group)[name])
        return ConfigResult(self.provider, self.full_path(), node, {"package": "_global_"})

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return config_path in ("task", "rewards", "sim")

    def is_config(self, config_path: str) -> bool:
        group, _, name = config_path.partition("/")
        return self.is_group(group) and name in self._options(group)

    def _options(self, group: str) -> dict[str, Any]:
        options: dict[str, Any] = {}
        for name, task in TASKS.items():
            own = dict(task.defaults)
            rewards = own.pop("rewards", {})
            if group == "sim":
                options |= {sim: {"sim": sim} for sim in task.simulators}
            elif group == "rewards" and own != task.defaults:
                options[name] = {"rewards": rewards}
            elif group == "task":
                chosen = [{"optional /rewards": name}, {"override /sim": task.simulators[0]}]
                options[name] = merge(
                    own, {"defaults": ["_self_", *chosen], "task": {"name": name}}
                )
        return options

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return [] if results_filter is ObjectType.GROUP else sorted(self._options(config_path))
