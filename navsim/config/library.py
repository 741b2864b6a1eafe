"""The config groups at hand, and the layers of settings that a choice among them selects.

It leans on Hydra's internals, which compose without touching the global Hydra. So a caller's own
Hydra app is not disturbed.
"""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.sources_registry import SourcesRegistry
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.default_element import ConfigDefault, GroupDefault
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import OmegaConf

from navsim.config.sources import FolderSource, TaskSource
from navsim.config.tree import Tree, nest
from navsim.errors import ConfigError, suggest

GROUPS = ("task", "rewards", "scene", "robot", "sim", "learner", "experiment")


@contextmanager
def _refusing_cycles() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise ConfigError(
            "A config file includes itself through `defaults`. A file named like a built-in one "
            "replaces it; to build on that one, give yours another name."
        ) from None


class Library:
    """The users' config folders, then navsim's own, then what registered tasks bring."""

    def __init__(self, folders: Sequence[Path] = ()) -> None:
        for folder in folders:
            if not folder.is_dir():
                raise ConfigError(f"--config-dir {folder} is not a folder. Check the path.")
        SourcesRegistry.instance().register(FolderSource)
        SourcesRegistry.instance().register(TaskSource)
        self.search_path = create_config_search_path(None)
        self.search_path.prepend("navsim", f"navsim-folder://{files('navsim_conf')}")
        for folder in reversed(folders):
            self.search_path.prepend("user", f"navsim-folder://{folder.absolute()}")
        self.search_path.prepend("tasks", "navsim-tasks://", anchor=SearchPathQuery("schema"))
        self.loader = ConfigLoaderImpl(self.search_path)

    def has(self, group: str, option: str) -> bool:
        return self.loader.repository.config_exists(f"{group}/{option}")

    @_refusing_cycles()
    def brought_by(self, experiment: str) -> tuple[dict[str, str], Any]:
        """The groups that an experiment chooses, and its plugins, read without composing it."""
        found = self.loader.repository.load_config(f"experiment/{experiment}")
        if found is None:
            return {}, None
        choices, plugins = {}, None
        for default in found.defaults_list or []:
            if isinstance(default, GroupDefault) and default.is_override():
                choices[str(default.group).lstrip("/")] = str(default.value)
            elif isinstance(default, ConfigDefault) and default.path not in ("_self_", experiment):
                inherited, plugins = self.brought_by(str(default.path))
                choices |= inherited
        content: Any = OmegaConf.to_container(found.config)
        known = {group: choices[group] for group in GROUPS if group in choices}
        return known, content.get("plugins", plugins)

    @_refusing_cycles()
    def layers(self, choices: Mapping[str, str]) -> tuple[list[Tree], dict[str, str]]:
        """The files that these choices of groups select, in order, and every group's choice."""
        for group, option in choices.items():
            if not (self.has(group, option) or (group, option) == ("experiment", "null")):
                mend = suggest(option, self.loader.get_group_options(group))
                way_in = "plugins=[FILE.py]" if group == "task" else "--config-dir"
                raise ConfigError(f"Unknown {group} '{option}'. {mend} For your own, use {way_in}.")
        overrides = [f"{group}='{option}'" for group, option in choices.items() if option != "null"]
        try:
            with warnings.catch_warnings(action="ignore"):
                found = self.loader.compute_defaults_list("navsim", overrides, RunMode.RUN)
        except HydraException as error:
            raise ConfigError(_explain(str(error), choices)) from None
        known = found.overrides.known_choices
        chosen = {group: str(known[group]) for group in GROUPS if known.get(group)}
        runners = {g: known[g] for g in ("hydra/launcher", "hydra/sweeper") if known[g] != "basic"}
        layers: list[Tree] = [{"hydra": {"groups": runners}}]
        for default in found.defaults:
            if not str(default.config_path).startswith("hydra/"):
                result = self.loader.repository.load_config(str(default.config_path))
                assert result is not None
                layer = nest(default.package or "", OmegaConf.to_container(result.config))
                # A task or a scene may bring a budget for each simulator.
                tuning = layer.pop("ppo_tuning", {}).get(chosen["sim"], {})
                layers += [layer, tuning] if chosen["learner"] == "ppo" else [layer]
        return layers, chosen


def _explain(message: str, choices: Mapping[str, str]) -> str:
    if unused := re.search(r"Could not override '(\w+)'", message):
        return (
            f"task={choices.get('task', 'navigation')} has no use for a {unused[1]}. Leave it out."
        )
    return " ".join(message.split("\n\n")[0].split())
