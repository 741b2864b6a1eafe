"""What the commands share: their arguments, and the form of their results."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from navsim.common.errors import ConfigError, suggest
from navsim.common.files import user_path
from navsim.common.records import Record
from navsim.config.overrides import Overrides, as_texts, key_of, parse_override
from navsim.storage.composing import Folder
from navsim.storage.folder import RunFolder, find_runs

R_co = TypeVar("R_co", bound=Record, covariant=True)


@dataclass(frozen=True)
class Output(Generic[R_co]):
    """A command's result, and the folder that it was written to."""

    result: R_co
    out: Path

    def to_json(self) -> dict[str, Any]:
        return {**self.result.to_json(), "out": str(self.out)}


def existing_folder(folder: Folder) -> RunFolder:
    """Return the folder that the user named, and refuse a path that is no folder."""
    path = user_path(folder)
    if not path.is_dir():
        raise ConfigError(f"{path} is not a folder. Give that of a run or a sweep.")
    return RunFolder(path)


def has_results(folder: RunFolder) -> bool:
    """Return whether any run in the folder has finished. Refuse a folder with no run at all."""
    runs = find_runs(folder.path)
    if not runs:
        raise ConfigError(f"{folder.path} holds no run. Check the path.")
    return any(run.is_finished for run in runs)


def read_overrides(overrides: Overrides, *keys: str) -> dict[str, Any]:
    """Return the overrides of a command that composes no config."""
    texts = {key_of(text): text for text in as_texts(overrides)}
    unknown = [key for key in texts if key not in keys]
    if unknown:
        key = unknown[0]
        raise ConfigError(f"This command has no use for '{key}'. {suggest(key, keys)}")
    values = {key: parse_override(text).value() for key, text in texts.items()}
    return {key: value for key, value in values.items() if value is not None}
