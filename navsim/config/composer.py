"""From overrides and config files to the config that Hydra composes."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf

from navsim.common.errors import ConfigError
from navsim.common.secrets import find_secrets
from navsim.common.tree import Tree, flatten, merge, nest
from navsim.config.app import hydra_app, one_line_errors
from navsim.config.draft import Draft
from navsim.config.mixes import GROUP, with_parts
from navsim.config.overrides import key_of, literal, parse_override
from navsim.config.run_config import RunConfig
from navsim.config.selection import GROUPS, PRIMARY, SelectedFiles, as_list
from navsim.plugins.loading import Plugin, load_plugins
from navsim.reward.aliases import declared_aliases, fold


@dataclass(frozen=True)
class Composer:
    """Composes configs from the user's folders and navsim's. One serves a whole command."""

    config_dirs: tuple[Path, ...] = ()
    primary: str = PRIMARY
    _drafts: dict[tuple[str, ...], Draft] = field(default_factory=dict, init=False)
    _resolved: dict[str, Any] = field(default_factory=lambda: defaultdict(dict))  # ${now:}
    _task_defaults: dict[tuple[str, str], Mapping[str, Any]] = field(default_factory=dict)
    _scenes: dict[str, Tree] = field(default_factory=dict)  # the parts of mixes

    def compose(self, texts: Sequence[str]) -> RunConfig:
        """Return the config of one run."""
        for text in texts:
            if key_of(text).replace("/", ".").startswith(("hydra.launcher", "hydra.sweeper")):
                raise ConfigError(f"One run has no use for '{text}'. It is for a sweep: add -m.")
        return self.draft(texts).check()

    def draft(self, texts: Sequence[str]) -> Draft:
        """Return the composed config for these overrides, not yet checked."""
        tidy = _in_hydras_terms(texts)
        key = tuple(tidy)
        if key not in self._drafts:
            self._drafts[key] = self._compose(tidy)
        return self._drafts[key]

    def _select(self, texts: list[str]) -> tuple[list[Plugin], SelectedFiles]:
        """Load the plugins that the overrides name, and return them with the selected files."""
        # The plugins come first, because one may bring the task that is about to be composed.
        named = [parse_override(text).value() for text in texts if key_of(text) == "plugins"]
        plugins = load_plugins(as_list(named[-1])) if named else []
        return plugins, SelectedFiles.find(self.config_dirs, self.primary, texts, bool(named))

    def _scene(self, task: str, name: str) -> Tree:
        """Return the keys under `scene` that `scene=name` gives, whatever else it sets."""
        if name not in self._scenes:
            texts = [f"task={task}", f"{GROUP}={literal(name)}"]
            draft = Composer(self.config_dirs)._compose(texts, expands_mix=False)
            self._scenes[name] = draft.resolved[GROUP]
        return self._scenes[name]

    def _compose(self, texts: list[str], expands_mix: bool = True) -> Draft:
        """Resolve the aliases in each file and override, and then have Hydra merge them."""
        plugins, files = self._select(texts)
        values = [
            override
            for override in files.values
            if not override.is_hydra_override() and not override.is_delete()
        ]
        typed = merge(*(nest(override.key_or_group, override.value()) for override in values))
        aliases = declared_aliases([*map(files.layer, files.contents), typed])
        layers = [fold(layer, aliases) for layer in [*map(files.layer, files.contents), typed]]
        *file_layers, typed_layer = layers
        _check_lists(merge(*file_layers), typed_layer)
        # A leading + is welcome but not needed: the config refuses the keys that it does not know.
        overrides = [f"++{key}={literal(value)}" for key, value in flatten(typed_layer).items()]
        plain = {override.input_line for override in values}
        overrides += [text for text in texts if text not in plain]

        def edit(name: str, content: Tree) -> Tree:
            defaults = {"defaults": content["defaults"]} if "defaults" in content else {}
            if name not in files.contents:
                return defaults | content
            return defaults | files.in_long_form(name, aliases)

        with hydra_app(self.config_dirs, edit), one_line_errors():
            config = hydra.compose(self.primary, overrides, return_hydra_config=True)
            HydraConfig.instance().set_config(config)
            hydra_config: Any = OmegaConf.to_container(config.hydra)
            job = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
            written: Any = OmegaConf.to_container(job)
            OmegaConf.set_cache(job, self._resolved)  # one moment for a whole sweep
            resolved: Any = OmegaConf.to_container(job, resolve=True)
            self._resolved.update(OmegaConf.get_cache(job))
        find_secrets(written, resolved)
        if expands_mix and isinstance(resolved.get(GROUP), dict):
            option = partial(self._scene, files.choices["task"])
            resolved[GROUP] = with_parts(resolved[GROUP], option, typed_layer.get(GROUP, {}))
        return Draft(
            written=written,
            resolved=resolved,
            hydra=hydra_config,
            files=files,
            layers=layers,
            typed=frozenset(flatten(typed)),
            plugins=plugins,
            overrides=overrides,
            edit=edit,
            set_by_user=_set_by_user(files, aliases, typed_layer, resolved),
            task_defaults=self._task_defaults,
        )


def _set_by_user(
    files: SelectedFiles, aliases: dict[str, str], typed: Tree, resolved: Tree
) -> frozenset[str]:
    """Return the full keys that overrides or the user's own files set."""
    layers = {name: files.tuned_layer(name, aliases) for name in files.contents}
    user_layers = [layers.pop(name) for name in files.user_files]
    set_by_user = flatten(merge(*user_layers, typed))
    defaults = flatten(merge(*layers.values()))
    # Files on hydra.searchpath show only by their values.
    changed = (key for key, value in flatten(resolved).items() if defaults.get(key) != value)
    return frozenset({*set_by_user, *changed})


def _check_lists(files: Tree, typed: Tree) -> None:
    """Refuse an override that treats a list as a table."""
    list_keys = [key for key, value in flatten(files).items() if isinstance(value, list)]
    for key in list_keys:
        misplaced = [name for name in flatten(typed) if re.match(rf"{re.escape(key)}\.\D", name)]
        if misplaced:
            name = misplaced[0]
            inner = name.removeprefix(key)
            raise ConfigError(f"{key} is a list. Set it whole, or name an item: {key}.0{inner}")


def _in_hydras_terms(texts: Sequence[str]) -> list[str]:
    """Return the overrides with groups' options quoted, and Hydra's output folder as `out`."""
    tidy = []
    outs = []
    for override in map(parse_override, texts):
        key = override.key_or_group
        value = override.value()
        text = str(override.input_line)
        if override.is_sweep_override():
            raise ConfigError(f"'{text}' has several values. Add -m to sweep them, or give one.")
        chooses_option = (
            key in GROUPS
            and not override.is_delete()
            and not override.package
            and not isinstance(value, dict)
        )
        if key in ("hydra.run.dir", "hydra.sweep.dir"):
            outs.append(f"out={literal(str(value))}")
        elif not chooses_option:
            tidy.append(text)
        elif value is not None:
            tidy.append(f"{key}={literal(str(value))}")
        elif key != "experiment":
            tidy.append(f"{key}={literal('null')}")
    return [*outs, *tidy]
