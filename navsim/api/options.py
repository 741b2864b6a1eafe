"""The options that the commands share."""

from collections.abc import Iterable
from os import PathLike

from navsim.common.errors import ConfigError, suggest
from navsim.common.files import user_path
from navsim.config.composer import Composer
from navsim.config.overrides import Overrides, as_texts, key_of
from navsim.config.selection import PRIMARY
from navsim.runs.folder import RunFolder, find_runs
from navsim.runs.warnings import caveats, warn_of

Folder = str | PathLike[str]
Folders = Folder | Iterable[Folder] | None


def composer_for(
    config_dir: Folders = None,
    config_name: str | None = None,
    from_run: Folder | None = None,
    trust: bool = False,
) -> Composer:
    """The arguments are those of --config-dir, --config-name, --from and --trust."""
    if config_name and from_run:
        raise ConfigError("--from and --config-name each give the whole config. Keep one.")
    folders = [config_dir] if isinstance(config_dir, str | PathLike) else config_dir or []
    run = RunFolder(user_path(from_run)) if from_run else None
    if run:
        warn_of(run)
    return Composer(tuple(map(user_path, folders)), config_name or PRIMARY, run, trust)


def existing_folder(folder: Folder) -> RunFolder:
    if not (path := user_path(folder)).is_dir():
        raise ConfigError(f"{path} is not a folder. Give that of a run or a sweep.")
    return RunFolder(path)


def check_finished(folder: RunFolder) -> None:
    if not any(run.is_finished for run in find_runs(folder.path)):
        mend = " ".join(caveats(folder)) or "Check the path, or finish the training."
        raise ConfigError(f"{folder.path} holds no finished run. {mend}")


def only(overrides: Overrides, *keys: str) -> dict[str, str]:
    """The overrides of a command that composes no config."""
    pairs = {key_of(text): text.partition("=")[2] for text in as_texts(overrides)}
    for key in pairs.keys() - set(keys):
        raise ConfigError(f"This command has no use for '{key}'. {suggest(key, keys)}")
    return pairs
