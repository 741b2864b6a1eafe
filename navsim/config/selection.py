"""The config files that Hydra selects for some overrides, and how they are merged.

Two things can be settled only once all the files are known: what an alias stands for, and
which tuning applies. So Hydra lists the files first, and composes them afterwards.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hydra.core.override_parser.types import Override
from hydra.errors import ConfigCompositionException, MissingConfigException
from hydra.types import RunMode
from omegaconf import OmegaConf

from navsim.agents.learner import LEARNERS
from navsim.common.errors import ConfigError, suggest
from navsim.common.tree import Tree, merge, nest
from navsim.config.app import BUILT_IN, hydra_app, one_line_errors
from navsim.config.sources import ENDINGS
from navsim.plugins.loading import load_plugins
from navsim.reward.aliases import fold

PRIMARY = "navsim"
PART_GROUPS = ("task", "rewards", "scene", "robot", "sim", "learner")
GROUPS = (*PART_GROUPS, "experiment")
TUNING = "_tuning"  # after a learner's name, as in ppo_tuning
WAYS_IN = {
    "task": "For your own, use plugins=[FILE.py].",
    "learner": "For your own, use plugins=[FILE.py].",
    "hydra": "Launchers come with the `launchers` extra.",
}


@dataclass(frozen=True)
class SelectedFiles:
    contents: dict[str, Tree]  # by file, in the order in which they are merged
    packages: dict[str, str]  # the key at which each stands
    user_files: set[str]  # the files in the user's folders
    extras: set[str]  # the files of experiments and of the user's own groups
    choices: dict[str, str]  # by group
    values: list[Override]  # the overrides that choose no group

    @classmethod
    def find(
        cls, config_dirs: Sequence[Path], primary: str, texts: list[str], has_plugins: bool
    ) -> Self:
        """Have Hydra list the files for these overrides, and read each one.

        Unless `has_plugins` says that the overrides name some, it imports those that a file names.
        """
        contents: dict[str, Tree] = {}

        def read(name: str, content: Tree) -> Tree:
            # A plugin may bring the task that Hydra is about to look for.
            nonlocal has_plugins
            if not has_plugins and content.get("plugins") and not _is_part(name):
                has_plugins = bool(load_plugins(as_list(_interpolated(content["plugins"]))))
            contents[name] = content
            return content

        with hydra_app(config_dirs, read) as app, one_line_errors():
            loader = app.config_loader()
            try:
                listing = loader.compute_defaults_list(primary, texts, RunMode.RUN)
            except MissingConfigException as error:
                group, _, option = str(error.missing_cfg_file).rpartition("/")
                fix = suggest(option, loader.get_group_options(group))
                way_in = WAYS_IN.get(group.partition("/")[0], "For your own, use --config-dir.")
                raise ConfigError(
                    f"Unknown {group or 'config'} '{option}'. {fix} {way_in}"
                ) from None
            except ConfigCompositionException as error:
                task_files = [name for name in contents if name.startswith("task/")]
                task = task_files[0].replace("/", "=") if task_files else "it"
                for group in ("scene", "robot"):
                    if f"Could not override '{group}'" in str(error):
                        raise ConfigError(
                            f"{task} has no use for a {group}. Leave it out."
                        ) from None
                raise
        files = [file for file in listing.defaults if file.config_path in contents]
        names = [file.config_path for file in files]
        choices = listing.overrides.known_choices
        return cls(
            contents={name: contents[name] for name in names},
            packages={file.config_path: file.package or "" for file in files},
            user_files={name for name in names if _lies_in(config_dirs, name)},
            extras={file.config_path for file in files if _is_extra(file.config_path, file.parent)},
            choices={group: option for group, option in choices.items() if option},
            values=listing.config_overrides,
        )

    def layer(self, name: str) -> Tree:
        """Return a file's settings, at their full keys."""
        content = {key: value for key, value in self.contents[name].items() if key != "defaults"}
        return dict(nest(self.packages[name], content))

    def tuned_layer(self, name: str, aliases: dict[str, str]) -> Tree:
        """Return a layer with no aliases, and the tuning for the chosen learner and simulator."""
        layer = self.layer(name)
        learner = self.choices.get("learner")
        tunings = {key: layer.pop(key) for key in list(layer) if _is_tuning(key, learner)}
        tuning = tunings.get(f"{learner}{TUNING}", {}).get(self.choices.get("sim", ""), {})
        return merge(fold(layer, aliases), fold(tuning, aliases))

    def in_long_form(self, name: str, aliases: dict[str, str]) -> Tree:
        """Return a tuned layer as its file's content, for Hydra."""
        content = self.tuned_layer(name, aliases)
        for key in self.packages[name].split("."):
            if key:
                content = content[key]
        return content

    def chosen_by_extras(self) -> dict[str, str]:
        """Return the groups that an experiment, or a group of the user's own, chooses."""
        entries = []
        for name, content in self.contents.items():
            if name in self.extras:
                entries += content.get("defaults", [])
        chosen = {}
        for entry in entries:
            if isinstance(entry, dict):
                for key, option in entry.items():
                    group = key.split()[-1].lstrip("/")  # as in "override /scene"
                    chosen[group] = option
        return {group: str(chosen[group]) for group in PART_GROUPS if group in chosen}


def as_list(value: Any) -> list[str]:
    """Return a list, a single value or None as a list of strings."""
    if value is None:
        return []
    if isinstance(value, list):
        return [str(item) for item in value]
    return [str(value)]


def _is_tuning(key: str, chosen: str | None) -> bool:
    """Return whether a key holds a learner's tuning, as ppo_tuning does."""
    learner = str(key).removesuffix(TUNING)
    if learner == key:
        return False
    file = BUILT_IN / "learner" / f"{learner}.yaml"
    # The registry is asked last, since it waits for torch.
    return learner == chosen or file.is_file() or learner in LEARNERS


def _lies_in(folders: Sequence[Path], name: str) -> bool:
    return any((folder / f"{name}{end}").is_file() for folder in folders for end in ("", *ENDINGS))


def _interpolated(value: Any) -> Any:
    """Return a value with its interpolations resolved. OmegaConf does that only in a container."""
    resolved: Any = OmegaConf.to_object(OmegaConf.create([value]))
    return resolved[0]


def _is_extra(name: str, parent: str | None) -> bool:
    """Return whether a file is an experiment or in a group of the user's, or is included by one."""
    return not _is_part(name) or not _is_part(parent)


def _is_part(name: str | None) -> bool:
    """Return whether a config file is the primary one, or belongs to a part's group."""
    return (name or PRIMARY).partition("/")[0] in (*PART_GROUPS, PRIMARY, "<root>")
