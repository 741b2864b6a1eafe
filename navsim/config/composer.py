"""From overrides, config files and perhaps a saved run, to the config that Hydra composes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf

from navsim.common.errors import ConfigError
from navsim.common.registry import check_name
from navsim.common.secrets import find_secrets
from navsim.common.tree import Tree, flatten, merge, nest
from navsim.config.aliases import declared_aliases, fold
from navsim.config.app import hydra_app, one_line_errors
from navsim.config.draft import Draft
from navsim.config.overrides import key_of, literal, parse_override
from navsim.config.run_config import Recipe
from navsim.config.selection import GROUPS, PART_GROUPS, PRIMARY, Selection, as_list
from navsim.runs.folder import RunFolder
from navsim.runs.from_run import (
    follow,
    has_earlier_tuning,
    inherited_overrides,
    saved_config,
    saved_plugins,
    with_implied,
)
from navsim.workers.plugins import load_plugins


@dataclass(frozen=True)
class Composer:
    config_dirs: tuple[Path, ...] = ()
    primary: str = PRIMARY
    run: RunFolder | None = None  # whose config stands in for the defaults
    trust: bool = False  # that run, even if it is not the user's own
    revised_tuning: bool = True
    _drafts: dict[tuple[Any, ...], Draft] = field(default_factory=dict)
    _resolved: dict[str, Any] = field(default_factory=lambda: defaultdict(dict))  # ${now:}

    def compose(self, texts: Sequence[str]) -> Recipe:
        """The recipe of one run."""
        for text in texts:
            if key_of(text).replace("/", ".").startswith(("hydra.launcher", "hydra.sweeper")):
                raise ConfigError(f"One run has no use for '{text}'. It is for a sweep: add -m.")
        return self.draft(texts).recipe()

    def draft(self, texts: Sequence[str]) -> Draft:
        if (key := (self.run, self.revised_tuning, *texts)) not in self._drafts:
            draft = self._compose(_in_hydras_terms(texts))
            if self.revised_tuning and has_earlier_tuning(self.run, draft.resolved.get("out")):
                draft = replace(self, revised_tuning=False).draft(texts)
            elif more := inherited_overrides(draft.resolved):
                draft = self._compose(_in_hydras_terms([*texts, *more]))
            self._drafts[key] = draft
        return self._drafts[key]

    def _compose(self, texts: list[str]) -> Draft:
        # First, because a plugin may bring the task whose config is about to be composed.
        plugins = saved_plugins(self.run, self.trust) if self.run else []
        named = [parse_override(text).value() for text in texts if key_of(text) == "plugins"]
        plugins += load_plugins(as_list(named[-1])) if named else []
        task = [f"task={self._kept_choices(self.run)['task']}"] if self.run else []
        files = Selection.of(self.config_dirs, self.primary, [*task, *texts], bool(named))
        if self.run:
            files = self._from_run(self.run, files, texts)

        values = [o for o in files.values if not o.is_hydra_override() and not o.is_delete()]
        typed = merge(*(nest(override.key_or_group, override.value()) for override in values))
        aliases = declared_aliases([*map(files.layer, files.contents), typed])
        layers = [fold(layer, aliases) for layer in [*map(files.layer, files.contents), typed]]
        _check_lists(merge(*layers[:-1]), layers[-1])
        # A leading + is welcome but not needed: the recipe refuses the keys that it does not know.
        overrides = [f"++{key}={literal(v)}" for key, v in flatten(layers[-1]).items()]
        plain = {override.input_line for override in values}
        overrides += [text for text in [*task, *texts] if text not in plain]

        def edit(name: str, content: Tree) -> Tree:
            defaults = {"defaults": content["defaults"]} if "defaults" in content else {}
            if name not in files.contents:
                return defaults | content
            return defaults | files.in_long_form(name, aliases, self.revised_tuning)

        with hydra_app(self.config_dirs, edit), one_line_errors():
            config = hydra.compose(self.primary, overrides, return_hydra_config=True)
            HydraConfig.instance().set_config(config)
            own: Any = OmegaConf.to_container(config.hydra)
            job = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
            written: Any = OmegaConf.to_container(job)
            OmegaConf.set_cache(job, self._resolved)  # one moment for a whole sweep
            resolved: Any = OmegaConf.to_container(job, resolve=True)
            self._resolved.update(OmegaConf.get_cache(job))
        find_secrets(written, resolved)
        return Draft(
            written,
            resolved,
            own,
            files,
            layers,
            frozenset(flatten(typed)),
            plugins,
            overrides,
            edit,
            self.revised_tuning,
        )

    def _from_run(self, run: RunFolder, files: Selection, texts: Sequence[str]) -> Selection:
        """The saved config replaces the files of the parts, and follows those newly chosen."""
        saved, kept = saved_config(run, self.trust), self._kept_choices(run)
        groups = files.chosen_by_extras()
        groups |= {
            key: files.choices[key]
            for key in map(key_of, texts)
            if key in PART_GROUPS and key in files.choices
        }
        if groups.pop("task", kept["task"]) != kept["task"]:
            raise ConfigError(f"The run's task is {kept['task']}, and cannot be changed.")
        if groups:
            saved = follow(saved, self._under(kept), self._under(kept | groups), groups)
            saved = with_implied(saved, run)
        contents = {
            name: own if name in files.extras else {} for name, own in files.contents.items()
        }
        own = {group: option for group, option in files.choices.items() if group not in PART_GROUPS}
        was = {g: option for g, option in run.provenance()["choices"].items() if "hydra" not in g}
        choices = was | groups | own
        return replace(files, contents=contents | {self.primary: saved}, choices=choices)

    def _kept_choices(self, run: RunFolder) -> dict[str, str]:
        """The user's own presets may be gone by now; the saved config holds their values."""
        was, task = run.provenance()["choices"], run.config()["task"]["name"]
        check_name(task, "task")
        with hydra_app(self.config_dirs) as app:
            options = {group: app.config_loader().get_group_options(group) for group in PART_GROUPS}
        return {"task": task} | {g: was[g] for g in PART_GROUPS if was.get(g) in options[g]}

    def _under(self, choices: dict[str, str]) -> Tree:
        texts = [f"{group}={option}" for group, option in choices.items()]
        return replace(self, run=None).draft(texts).written


def _check_lists(files: Tree, typed: Tree) -> None:
    for key in (key for key, value in flatten(files).items() if isinstance(value, list)):
        for name in (name for name in flatten(typed) if re.match(rf"{re.escape(key)}\.\D", name)):
            inner = name.removeprefix(key)
            raise ConfigError(f"{key} is a list. Set it whole, or name an item: {key}.0{inner}")


def _in_hydras_terms(texts: Sequence[str]) -> list[str]:
    tidy, outs = [], []
    for override in map(parse_override, texts):
        key, value, text = override.key_or_group, override.value(), str(override.input_line)
        if override.is_sweep_override():
            raise ConfigError(f"'{text}' has several values. Add -m to sweep them, or give one.")
        if key in ("hydra.run.dir", "hydra.sweep.dir"):
            outs.append(f"out={literal(str(value))}")
        elif (
            key not in GROUPS or override.is_delete() or override.package or isinstance(value, dict)
        ):
            tidy.append(text)
        elif (key, value) != ("experiment", None):
            tidy.append(f"{key}={literal('null' if value is None else str(value))}")
    return [*outs, *tidy]
