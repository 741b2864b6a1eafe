"""Writes navsim's files whole or not at all, and checks their format when it reads them."""

import csv
import hashlib
import io
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from filelock import FileLock, Timeout

from navsim.errors import ConfigError
from navsim.text import read_text

FORMAT = 1
LOCK = ".lock"


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, data: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({"format": FORMAT, **data}, indent=1, allow_nan=False) + "\n")


def read_json(path: Path, *keys: str) -> dict[str, Any]:
    try:
        data = json.loads(read_text(path))
    except (OSError, ValueError):
        raise ConfigError(f"{path} is missing or damaged. Restore it, or run again.") from None
    return require(check_format(data, path), keys, path)


def require(data: dict[str, Any], keys: Sequence[str], path: Path) -> dict[str, Any]:
    for key in keys:
        if key not in data:
            raise ConfigError(f"{path} is cut off or damaged: it lacks '{key}'. Restore it.")
    return data


def check_format(data: Any, path: Path) -> dict[str, Any]:
    if not isinstance(data, dict) or not isinstance(data.get("format"), int):
        raise ConfigError(f"{path} was not written by navsim. Check the path.")
    if data["format"] > FORMAT:
        raise ConfigError(
            f"{path} has format {data['format']}, and this navsim reads up to {FORMAT}. "
            "Upgrade navsim."
        )
    return data


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    text = io.StringIO()
    columns = list(dict.fromkeys(key for row in rows for key in row))
    table: list[list[Any]] = [columns, *([row.get(column) for column in columns] for row in rows)]
    csv.writer(text, lineterminator="\n").writerows(map(_inert, line) for line in table)
    write_text(path, text.getvalue())


def _inert(cell: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Create `folder` and keep other navsim processes out of it. A kill frees the lock."""
    lock = FileLock(folder / LOCK, timeout=3)  # a killed holder may take a moment to go
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise ConfigError(
            f"Another navsim process is using {folder}. Wait for it, or choose another out."
        ) from None
    except OSError as error:
        raise ConfigError(
            f"Cannot write to {folder}: {error.strerror}. Choose another out."
        ) from None
    try:
        yield
    finally:
        lock.release()
