"""The folder that a command writes to: choosing it, and never replacing the user's own files."""

import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from typing import Literal

from navsim.common.errors import ConfigError
from navsim.common.files import LOCK, claim, file_hash, read_json, user_path, write_json
from navsim.storage.folder import RunFolder
from navsim.storage.migrations import files_before_ledger

FolderKind = Literal["a run", "a sweep", "an audit", "a tune", "loose files"]

RUN_STUBS = {"plugins", "provenance.json"}  # what a kill at the very start of a run may leave


def choose_out(out: str | None, label: str) -> Path:
    """Return the folder that the user named, or else a new one with a name of its own."""
    name = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(2)}_{label}"
    return user_path(out) if out else Path("outputs", name)


def content_of(folder: Path) -> FolderKind | None:
    """Return the kind of work that a folder holds, or None if it is empty."""
    names = {path.name for path in folder.glob("[!.]*")}
    if RunFolder(folder).is_started:
        return "a run"
    if "sweep.json" in names:
        return "a sweep"
    if names & {"audit.json", "audited.json"}:
        return "an audit"
    if "search.json" in names:
        return "a tune"
    if (folder / LOCK).exists():  # without a lock, files of these names are the user's own
        names -= RUN_STUBS
    return "loose files" if names else None


def check_free(out: Path, kind: FolderKind) -> None:
    """Refuse to write one kind of work into a folder that holds another."""
    if out.is_file():
        raise ConfigError(f"{out} is a file, not a folder. Choose another out.")
    content = content_of(out)
    if content in (None, kind):
        return
    if kind == "loose files":
        raise ConfigError(f"{out} holds another run, sweep or audit. Choose another out.")
    raise ConfigError(f"{out} holds {content}, and is not {kind}. Choose another out.")


@contextmanager
def claim_for(out: Path, kind: FolderKind) -> Iterator[None]:
    """Keep others out of a folder that is free for this kind of work."""
    check_free(out, kind)
    with claim(out):
        check_free(out, kind)  # again, now that no one else can write
        yield


def destination_for(source: Path, out: str | None) -> Path:
    """Return where to write files made from `source`: there, or in `out` if that is free."""
    folder = user_path(out) if out else source
    if folder.resolve() != source.resolve():
        check_free(folder, "loose files")
    return folder


LEDGER = ".navsim.json"  # the hash of each file that navsim wrote there; null while it writes
POLICY_FILES = ("policy.json", "policy.pt2")


@contextmanager
def guarding_user_files(
    folder: Path, names: Collection[str], users_too: Collection[str] = ()
) -> Iterator[None]:
    """Guard the writing of these files: refuse to replace one that the user wrote or edited.

    In a folder of navsim's, which may be in use, only those in `users_too` are guarded.
    """
    is_ours = content_of(folder) not in (None, "loose files")
    if is_ours:
        names = users_too
        if not names:
            yield
            return
    with nullcontext() if is_ours else claim(folder):
        ledger = folder / LEDGER
        written = _recorded_hashes(folder)
        for name in names:
            _check_replaceable(folder / name, written.get(name, ""))
        write_json(ledger, {"files": written | dict.fromkeys(names)})
        try:
            yield
        finally:
            others = {name: digest for name, digest in written.items() if name not in names}
            now = {name: file_hash(folder / name) for name in names if (folder / name).is_file()}
            write_json(ledger, {"files": others | now})


def _recorded_hashes(folder: Path) -> dict[str, str | None]:
    """Return the hash of each file that navsim wrote in a folder."""
    ledger = folder / LEDGER
    if not ledger.is_file():
        return files_before_ledger(folder)
    hashes: dict[str, str | None] = read_json(ledger, "files")["files"]
    return hashes


def _check_replaceable(path: Path, recorded: str | None) -> None:
    if not path.exists():
        return
    is_as_written = path.is_file() and recorded in (None, file_hash(path))
    if not is_as_written:
        raise ConfigError(
            f"{path} was not written by navsim, or was edited since. "
            "Move it away, or choose another out."
        )
