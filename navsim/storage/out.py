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
    names = {path.name for path in folder.glob("[!.]*")}
    if RunFolder(folder).is_started:
        return "a run"
    if "sweep.json" in names:
        return "a sweep"
    if names & {"audit.json", "audited.json"}:
        return "an audit"
    if "search.json" in names:
        return "a tune"
    stubs = RUN_STUBS if (folder / LOCK).exists() else set()  # or else they are the user's own
    return "loose files" if names - stubs else None


def check_free(out: Path, kind: FolderKind) -> None:
    """Refuse to write one kind of work into a folder that holds another."""
    if out.is_file():
        raise ConfigError(f"{out} is a file, not a folder. Choose another out.")
    found = content_of(out)
    if found not in (None, kind):
        held = (
            "another run, sweep or audit"
            if kind == "loose files"
            else f"{found}, and is not {kind}"
        )
        raise ConfigError(f"{out} holds {held}. Choose another out.")


@contextmanager
def claim_for(out: Path, kind: FolderKind) -> Iterator[None]:
    """Keep others out of a folder that is free for this kind of work."""
    check_free(out, kind)
    with claim(out):
        check_free(out, kind)  # again, now that no one else can write
        yield


def beside_or_in(source: Path, out: str | None) -> Path:
    """Return where to write files made from `source`: there, or in `out` if that is free."""
    folder = user_path(out) if out else source
    if folder.resolve() != source.resolve():
        check_free(folder, "loose files")
    return folder


LEDGER = ".navsim.json"  # the hash of each file that navsim wrote there; null while it writes
POLICY_FILES = ("policy.json", "policy.pt2")


@contextmanager
def replacing_own(
    folder: Path, names: Collection[str], users_too: Collection[str] = ()
) -> Iterator[None]:
    """Guard the writing of these files.

    Refuse if one is there that navsim did not write as it is.

    In a folder of navsim's, which may be in use, that holds only for those in `users_too`.
    """
    is_ours = content_of(folder) not in (None, "loose files")
    if is_ours and not (names := users_too):
        yield
        return
    with nullcontext() if is_ours else claim(folder):
        ledger = folder / LEDGER
        written = (
            read_json(ledger, "files")["files"] if ledger.is_file() else files_before_ledger(folder)
        )
        for name in names:
            _check_replaceable(folder / name, written.get(name, ""))
        write_json(ledger, {"files": written | dict.fromkeys(names)})
        try:
            yield
        finally:
            others = {name: digest for name, digest in written.items() if name not in names}
            now = {name: file_hash(folder / name) for name in names if (folder / name).is_file()}
            write_json(ledger, {"files": others | now})


def _check_replaceable(path: Path, recorded: str | None) -> None:
    if path.exists() and not (path.is_file() and recorded in (None, file_hash(path))):
        raise ConfigError(
            f"{path} was not written by navsim, or was edited since. "
            "Move it away, or choose another out."
        )
