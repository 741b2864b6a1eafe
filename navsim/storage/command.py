"""The command that made a folder, as it would be typed, even if Python made the call."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from navsim.common.files import read_json, write_json
from navsim.common.secrets import hidden
from navsim.config.overrides import key_of
from navsim.storage.composing import RunComposer
from navsim.storage.folder import RunFolder

FILE = ".command.json"  # hidden, so that a folder with nothing else still counts as empty


@dataclass(frozen=True)
class Command:
    verb: list[str]  # with any folders that it takes
    flags: list[str]
    overrides: list[str]
    started: str  # in ISO's format

    @classmethod
    def of(cls, verb: Sequence[str], composer: RunComposer, overrides: Sequence[str]) -> Self:
        flags = [word for path in composer.config_dirs for word in ("--config-dir", str(path))]
        if composer.primary != RunComposer.primary:
            flags += ["--config-name", composer.primary]
        flags += ["--from", str(composer.run.path)] if composer.run else []
        now = datetime.now().isoformat(timespec="seconds")
        return cls(list(verb), flags, list(map(hidden, overrides)), now)

    def __str__(self) -> str:
        return shlex.join(["navsim", *self.verb, *self.flags, *self.overrides])

    def to_train(self, more: Sequence[str] = (), without: Collection[str] = ()) -> str:
        """Return a command that trains under the same config, into a new folder."""
        dropped = {"out", *without}
        kept = [text for text in self.overrides if key_of(text).partition(".")[0] not in dropped]
        return shlex.join(["navsim", "train", *self.flags, *kept, *more])

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """A sweep's job, and work of an earlier version, have at most the words of a process."""
        if (folder / FILE).is_file():
            keys = list(cls.__dataclass_fields__)
            saved = read_json(folder / FILE, *keys)
            return cls(*(saved[key] for key in keys))
        run = RunFolder(folder)
        if run.is_started:
            program, *words = run.provenance().get("command") or [""]
            if program == "navsim" and words:
                started = datetime.fromtimestamp((folder / "config.yaml").stat().st_mtime)
                return cls(words[:1], [], words[1:], started.isoformat(timespec="seconds"))
        return None


def train_like(run: Path, overrides: Sequence[str]) -> str:
    """Return a command that trains under that run's config, which has these overrides already."""
    return shlex.join(["navsim", "train", "--from", str(run.absolute()), *overrides])
