"""The folder that a command writes to: choosing it, and checking that it is free."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal

from navsim.errors import ConfigError
from navsim.records.folder import RunFolder
from navsim.storage import LOCK, claim
from navsim.text import user_path

Kind = Literal["a run", "a sweep", "an audit", "a tune", "loose files"]

RUN_STUBS = {"plugins", "provenance.json"}  # what a kill at the very start of a run may leave


def choose_out(out: str | None, label: str) -> Path:
    """The folder that the user named, or a new one that is apart from others of the same second."""
    name = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(2)}_{label}"
    return user_path(out) if out else Path("outputs", name)


def content_of(folder: Path) -> Kind | None:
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


def check_free(out: Path, kind: Kind) -> None:
    """Refuse to write one kind of work into a folder that holds another."""
    if out.is_file():
        raise ConfigError(f"{out} is a file, not a folder. Choose another out.")
    if (found := content_of(out)) not in (None, kind):
        held = (
            "another run, sweep or audit"
            if kind == "loose files"
            else f"{found}, and is not {kind}"
        )
        raise ConfigError(f"{out} holds {held}. Choose another out.")


@contextmanager
def claim_for(out: Path, kind: Kind) -> Iterator[None]:
    """Keep others out of a folder that is free for this kind of work."""
    check_free(out, kind)
    with claim(out):
        check_free(out, kind)  # again, now that no one else can write
        yield


def beside_or_in(source: Path, out: str | None) -> Path:
    """Where to write files that are made from `source`: there, or in `out` if that is free."""
    folder = user_path(out) if out else source
    if folder.resolve() != source.resolve():
        check_free(folder, "loose files")
    return folder
