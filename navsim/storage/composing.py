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
from navsim.storage.from_run import follow, saved_config, saved_plugins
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
    folders = [config_dir] if isinstance(config_dir, str | PathLike) else config_dir or []
    run = RunFolder(user_path(from_run)) if from_run else None
    if run:
        warn_of(run)
    return RunComposer(tuple(map(user_path, folders)), config_name or PRIMARY, run=run, trust=trust)


@dataclass(frozen=True, kw_only=True)
class RunComposer(Composer):
    run: RunFolder | None = None  # whose config stands in for the defaults
    trust: bool = False  # that run, even if it is not the user's own

    def _compose(self, texts: list[str]) -> Draft:
        restore_built_in()
        task = [f"task={_task_of(self.run)}"] if self.run else []
        draft = super()._compose([*task, *texts])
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
        """The saved config replaces the files of the parts, and follows those newly chosen."""
        saved = saved_config(run, self.trust)
        kept = self._kept_choices
        typed = {key for key in map(key_of, texts) if key in PART_GROUPS and key in files.choices}
        groups = files.chosen_by_extras()
        groups |= {key: files.choices[key] for key in typed if key != "task"}
        if {files.choices["task"], groups.pop("task", kept["task"])} != {kept["task"]}:
            raise ConfigError(f"The run's task is {kept['task']}, and cannot be changed.")
        if groups:
            saved = follow(saved, self._defaults(kept), self._defaults(kept | groups), groups)
            saved = with_implied(saved, run.config(), run.path)
        contents = {
            n: content if n in files.extras else {} for n, content in files.contents.items()
        }
        other_choices = {
            group: option for group, option in files.choices.items() if group not in PART_GROUPS
        }
        was = {g: option for g, option in run.provenance()["choices"].items() if "hydra" not in g}
        return replace(
            files,
            contents=contents | {self.primary: saved},
            own=files.own | {self.primary},
            choices=was | groups | other_choices,
        )

    @cached_property
    def _kept_choices(self) -> dict[str, str]:
        """The user's own presets may be gone by now; the saved config holds their values."""
        assert self.run
        was = self.run.provenance()["choices"]
        with hydra_app(self.config_dirs) as app:
            options = app.config_loader().get_group_options
            kept = {g: was[g] for g in PART_GROUPS if g in was and was[g] in options(g)}
        return kept | {"task": _task_of(self.run)}

    def _defaults(self, choices: dict[str, str]) -> Tree:
        texts = [f"{group}={option}" for group, option in choices.items()]
        return Composer(self.config_dirs, self.primary).draft(texts).written


def _task_of(run: RunFolder) -> str:
    name = run.config()["task"]["name"]
    check_name(name, "task")
    return str(name)


def _inherited(draft: Draft) -> Tree:
    """Work in `out` keeps the defaults that it began with, so its command still resumes it.

    A value that the user chose, then or now, is no default: a difference there is refused.
    """
    now = flatten(draft.resolved)
    found = Tree()
    if not now.get("out") or content_of(out := user_path(str(now["out"]))) == "loose files":
        return {}
    learning = {key for key in now if key.partition(".")[0] in set(LEARNING) - draft.referenced}
    for run in {run.path.parent: run for run in reversed(find_runs(out))}.values():  # by variant
        then = flatten(run.config())
        origin = run.provenance()
        is_alike = all(
            origin["choices"].get(g) == draft.files.choices.get(g) for g in DECIDE_LEARNING
        )
        keys = changed_defaults(draft.resolved, then) | (learning if is_alike else set())
        chosen = draft.set_by_user, set_by_user(origin, then)
        found |= {k: then[k] for k in keys.difference(*chosen) & then.keys()}
    return dict(sorted(found.items()))
