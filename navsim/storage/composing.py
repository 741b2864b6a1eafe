"""Composes a config in the light of saved work: the run in --from, and the work in `out`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike

from navsim.common.errors import ConfigError
from navsim.common.files import user_path
from navsim.common.registry import check_name
from navsim.common.tree import Tree, flatten
from navsim.config.app import hydra_app
from navsim.config.composer import Composer
from navsim.config.draft import Draft
from navsim.config.overrides import key_of
from navsim.config.selection import PART_GROUPS, PRIMARY, SelectedFiles
from navsim.plugins.loading import Plugin, restore_built_in
from navsim.storage.folder import RunFolder, find_runs
from navsim.storage.from_run import move_to_new_defaults, saved_config, saved_plugins
from navsim.storage.migrations import changed_defaults, set_by_user, with_implied
from navsim.storage.out import content_of
from navsim.storage.warnings import warn_of

Folder = str | PathLike[str]
Folders = Folder | Iterable[Folder] | None
LEARNING = ("learner", "steps", "num_envs")  # whose defaults navsim tunes between versions
DECIDE_LEARNING = ("task", "scene", "sim", "learner", "experiment")  # the groups that set those


def composer_for(
    config_dir: Folders = None,
    config_name: str | None = None,
    from_run: Folder | None = None,
    trust: bool = False,
) -> "RunComposer":
    """Return a composer for the values of --config-dir, --config-name, --from and --trust."""
    if config_name and from_run:
        raise ConfigError("--from and --config-name each give the whole config. Keep one.")
    if isinstance(config_dir, str | PathLike):
        config_dir = [config_dir]
    run = None
    if from_run:
        run = RunFolder(user_path(from_run))
        warn_of(run)
    folders = tuple(map(user_path, config_dir or []))
    return RunComposer(folders, config_name or PRIMARY, run=run, trust=trust)


@dataclass(frozen=True, kw_only=True)
class RunComposer(Composer):
    """A composer that can start from a saved run, and keeps the defaults of the work in `out`."""

    run: RunFolder | None = None  # whose config stands in for the defaults
    trust: bool = False  # that run, even if it is not the user's own

    def _compose(self, texts: list[str], expands_mix: bool = True) -> Draft:
        restore_built_in()
        task = [f"task={_task_of(self.run)}"] if self.run else []
        draft = super()._compose([*task, *texts], expands_mix)
        return replace(draft, inherited=_inherited(draft))

    def _select(self, texts: list[str]) -> tuple[list[Plugin], SelectedFiles]:
        if not self.run:
            return super()._select(texts)
        saved = saved_plugins(self.run, self.trust)
        named, files = super()._select(texts)
        return [*saved, *named], self._from_run(self.run, files, texts)

    def _from_run(
        self, run: RunFolder, files: SelectedFiles, texts: Sequence[str]
    ) -> SelectedFiles:
        """Return the selected files, with the run's saved config in place of the parts' files.

        Where a group is chosen anew, the saved config takes that group's defaults.
        """
        saved = saved_config(run, self.trust)
        kept = self._kept_choices
        chosen = _newly_chosen(files, texts, kept["task"])
        if chosen:
            saved = move_to_new_defaults(
                saved, self._defaults(kept), self._defaults(kept | chosen), chosen
            )
            saved = with_implied(saved, run.config(), run.path)

        contents = {
            name: content if name in files.extras else {}
            for name, content in files.contents.items()
        }
        run_choices = {
            group: option
            for group, option in run.provenance()["choices"].items()
            if "hydra" not in group
        }
        other_choices = {
            group: option for group, option in files.choices.items() if group not in PART_GROUPS
        }
        return replace(
            files,
            contents=contents | {self.primary: saved},
            user_files=files.user_files | {self.primary},
            choices=run_choices | chosen | other_choices,
        )

    @cached_property
    def _kept_choices(self) -> dict[str, str]:
        """The run's option for each group, where that option still exists.

        The user's own presets may be gone by now; the saved config holds their values.
        """
        assert self.run
        run_choices = self.run.provenance()["choices"]
        with hydra_app(self.config_dirs) as app:
            options_of = app.config_loader().get_group_options
            kept = {
                group: run_choices[group]
                for group in PART_GROUPS
                if group in run_choices and run_choices[group] in options_of(group)
            }
        return kept | {"task": _task_of(self.run)}

    def _defaults(self, choices: dict[str, str]) -> Tree:
        """Return the config that these choices of groups give, with no other override."""
        texts = [f"{group}={option}" for group, option in choices.items()]
        return Composer(self.config_dirs, self.primary).draft(texts).written


def _task_of(run: RunFolder) -> str:
    name = run.config()["task"]["name"]
    check_name(name, "task")
    return str(name)


def _newly_chosen(files: SelectedFiles, texts: Sequence[str], run_task: str) -> dict[str, str]:
    """Return the groups that the overrides or an experiment choose. Refuse another task."""
    typed = {key for key in map(key_of, texts) if key in PART_GROUPS and key in files.choices}
    chosen = files.chosen_by_extras()
    chosen |= {group: files.choices[group] for group in typed if group != "task"}
    experiment_task = chosen.pop("task", run_task)
    if files.choices["task"] != run_task or experiment_task != run_task:
        raise ConfigError(f"The run's task is {run_task}, and cannot be changed.")
    return chosen


def _inherited(draft: Draft) -> Tree:
    """Return the defaults that the work in `out` began with, so that its command still resumes it.

    A value that the user chose, then or now, is no default: a difference there is refused.
    """
    values = flatten(draft.resolved)
    if not values.get("out"):
        return {}
    out = user_path(str(values["out"]))
    if content_of(out) == "loose files":
        return {}

    learning_sections = set(LEARNING) - draft.referenced
    learning_keys = {key for key in values if key.partition(".")[0] in learning_sections}
    first_run_by_variant = {run.path.parent: run for run in reversed(find_runs(out))}
    inherited = Tree()
    for run in first_run_by_variant.values():
        saved = flatten(run.config())
        origin = run.provenance()
        learns_alike = all(
            origin["choices"].get(group) == draft.files.choices.get(group)
            for group in DECIDE_LEARNING
        )
        keys = changed_defaults(draft.resolved, saved)
        if learns_alike:
            keys = keys | learning_keys
        defaults = keys - draft.set_by_user - set_by_user(origin, saved)
        inherited |= {key: saved[key] for key in defaults & saved.keys()}
    return dict(sorted(inherited.items()))
