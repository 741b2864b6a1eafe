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
        """Describe a command that starts now, with any secrets in its overrides hidden."""
        flags = []
        for path in composer.config_dirs:
            flags += ["--config-dir", str(path)]
        if composer.primary != RunComposer.primary:
            flags += ["--config-name", composer.primary]
        if composer.run:
            flags += ["--from", str(composer.run.path)]
        now = datetime.now().isoformat(timespec="seconds")
        return cls(list(verb), flags, list(map(hidden, overrides)), now)

    def __str__(self) -> str:
        return shlex.join(["navsim", *self.verb, *self.flags, *self.overrides])

    def to_train(self, more: Sequence[str] = (), without: Collection[str] = ()) -> str:
        """Return a command that trains under the same config, into a new folder."""
        dropped = {"out", *without}
        # A key that was added with + must stay, or there would be nothing to set again.
        superseded = {key_of(text) for text in more}
        kept = [
            text
            for text in self.overrides
            if key_of(text).partition(".")[0] not in dropped
            and text.partition("=")[0] not in superseded
        ]
        return shlex.join(["navsim", "train", *self.flags, *kept, *more])

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """Return the command that made a folder, or None if that is not known."""
        if not (folder / FILE).is_file():
            return cls._from_provenance(RunFolder(folder))
        keys = list(cls.__dataclass_fields__)
        saved = read_json(folder / FILE, *keys)
        return cls(**{key: saved[key] for key in keys})

    @classmethod
    def _from_provenance(cls, run: RunFolder) -> Self | None:
        """Rebuild the command of a run that saved none, such as a sweep's job, from its argv."""
        if not run.is_started:
            return None
        program, *words = run.provenance().get("command") or [""]
        if program != "navsim" or not words:
            return None
        started = datetime.fromtimestamp((run.path / "config.yaml").stat().st_mtime)
        return cls(
            verb=words[:1],
            flags=[],
            overrides=words[1:],
            started=started.isoformat(timespec="seconds"),
        )


def train_like(run: Path, overrides: Sequence[str]) -> str:
    """Return a command that trains under that run's config, which has these overrides already."""
    return shlex.join(["navsim", "train", "--from", str(run.absolute()), *overrides])
