"""Files that are made from saved work, in a folder that may also hold the user's own."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from navsim.errors import ConfigError
from navsim.records.out import content_of
from navsim.storage import claim, file_hash, read_json, write_json

LEDGER = ".navsim.json"  # the hash of each file that navsim wrote there; null while it writes
SUMMARY_FILES = ("summary.json", "summary.csv", "curves.csv", "report.html")
POLICY_FILES = ("policy.json", "policy.pt2")
PAGE_MARK = b"function addCurves("
SAME_COMMAND = 10  # seconds. A file that changed later than that was edited


@contextmanager
def replacing_own(folder: Path, names: Collection[str]) -> Iterator[None]:
    """For writing these files. It refuses if one is there that navsim did not write as it is."""
    if content_of(folder) not in (None, "loose files"):
        yield  # the folder is navsim's, and may be in use
        return
    with claim(folder):
        ledger = folder / LEDGER
        written = (
            read_json(ledger, "files")["files"] if ledger.is_file() else _before_ledger(folder)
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


def _before_ledger(folder: Path) -> dict[str, str | None]:
    """The files that an older navsim wrote there. It wrote a JSON file with each set."""
    names: list[str] = []
    for index, own in (
        ("figures.json", ()),
        ("summary.json", ("summary.csv", "curves.csv")),
        ("policy.json", POLICY_FILES),
    ):
        with suppress(ConfigError):
            listed = [index, *own, *read_json(folder / index).get("files", [])]
            until = (folder / index).stat().st_mtime + SAME_COMMAND
            names += [
                n
                for n in listed
                if (folder / n).is_file() and (folder / n).stat().st_mtime <= until
            ]
    if (page := folder / "report.html").is_file() and PAGE_MARK in page.read_bytes():
        names.append(page.name)
    return {name: file_hash(folder / name) for name in names}
