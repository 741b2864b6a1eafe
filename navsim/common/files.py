"""Reads text and YAML as people save them, and writes navsim's own files whole or not at all."""

import csv
import hashlib
import io
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import yaml
from charset_normalizer import from_bytes
from filelock import FileLock, Timeout

from navsim.common.errors import ConfigError

ENCODINGS = [
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_16_be",
    "utf_32",
    "cp1252",
    "cp1250",
    "cp1251",
    "cp932",
]
MAX_YAML_BYTES = 1_000_000
MAX_YAML_NODES = 100_000
FORMAT = 1  # the version of navsim's JSON files
LOCK = ".lock"


def read_text(path: Path) -> str:
    """Return the text of a file, whichever usual encoding it was saved in."""
    readings = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=1)
    if not readings:
        raise ConfigError(f"{path} is not text. Check the path, or save it as UTF-8.")
    # They come best first, but a few accents in UTF-8 can rank lower than as Japanese.
    for reading in readings:
        if "utf_8" in reading.could_be_from_charset:
            return str(reading)
    return str(readings[0])


def plain_signs(text: str) -> str:
    """Undo what pasting from a paper or a web page does to minus signs and spaces."""
    return text.replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " ")


class HydraDialect(yaml.SafeLoader):
    """YAML as Hydra reads it: 1e6 is a number, and a date is text."""


HydraDialect.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d[\d_]*(\.[\d_]*)?[eE][-+]?\d+$"), None
)
HydraDialect.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_yaml(
    path: Path, dialect: Callable[[str], yaml.SafeLoader] = yaml.SafeLoader
) -> tuple[dict[str, Any], str]:
    """Return the table in a YAML file of modest size, and the file's text."""
    if not path.is_file():
        raise ConfigError(f"{path} is not a file. Check the path.")
    if path.stat().st_size > MAX_YAML_BYTES:
        raise ConfigError(f"{path} is over 1 MB, the limit for a YAML file. Check the path.")
    text = plain_signs(read_text(path)).replace("%YAML:1.0", "#", 1)  # OpenCV's header
    try:
        return deepcopy(_parsed(text, path, dialect)), text
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = "Use spaces, not tabs." if "'\\t'" in str(error.problem) else "Fix the YAML there."
        raise ConfigError(f"{path}, line {line}: {error.problem}. {fix}") from None
    except ConfigError:
        raise
    except (yaml.YAMLError, ValueError, RecursionError):
        raise ConfigError(f"{path} cannot be read as YAML. Check the path.") from None


def user_path(text: str | PathLike[str]) -> Path:
    """Return a path as someone typed it, with ~ for their home folder."""
    try:
        return Path(text).expanduser()
    except RuntimeError:
        raise ConfigError(f"{text} starts with ~, but names no user. Write ~/ or ./~") from None


@lru_cache(maxsize=256)  # a command reads each config many times, and parsing is slow
def _parsed(text: str, path: Path, dialect: Callable[[str], yaml.SafeLoader]) -> dict[str, Any]:
    loader = dialect(text)
    root = loader.get_single_node()
    if root is None:
        return {}
    _check_table(root, path)
    table: dict[str, Any] = loader.construct_document(root)
    return table


def _check_table(root: yaml.Node, path: Path) -> None:
    """Refuse a document that is no table, has a key twice, or is too large once expanded."""
    if not isinstance(root, yaml.MappingNode):
        raise ConfigError(f"{path} should hold 'key: value' lines. Check the path.")
    nodes: list[yaml.Node] = [root]
    for node in nodes:
        if len(nodes) > MAX_YAML_NODES:
            raise ConfigError(f"{path} expands to over {MAX_YAML_NODES:,} values. Shorten it.")
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if str(key.value) in seen:
                    line = key.start_mark.line + 1
                    raise ConfigError(f"{path}, line {line}: '{key.value}' stands twice. Keep one.")
                seen.add(str(key.value))
                nodes.append(value)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that replaces `path` only once it is complete and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A name of its own, since `report` may write the same page as a training does.
    draft = path.with_name(f".{path.name}.{uuid4().hex[:8]}.draft")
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
    """Write a JSON file, marked with the version of navsim's format."""
    write_text(path, json.dumps({"format": FORMAT, **data}, indent=1, allow_nan=False) + "\n")


def read_json(path: Path, *keys: str) -> dict[str, Any]:
    """Read a JSON file that navsim wrote, and check that it has these keys."""
    try:
        data = json.loads(read_text(path))
    except (OSError, ValueError):
        raise ConfigError(f"{path} is missing or damaged. Restore it, or run again.") from None
    return require(check_format(data, path), keys, path)


def require(data: dict[str, Any], keys: Sequence[str], path: Path) -> dict[str, Any]:
    """Return a file's data, after checking that it has these keys."""
    for key in keys:
        if key not in data:
            raise ConfigError(f"{path} is cut off or damaged: it lacks '{key}'. Restore it.")
    return data


def check_format(data: Any, path: Path) -> dict[str, Any]:
    """Return a file's data, after checking that this version of navsim can read it."""
    if not isinstance(data, dict) or not isinstance(data.get("format"), int):
        raise ConfigError(f"{path} was not written by navsim. Check the path.")
    if data["format"] > FORMAT:
        raise ConfigError(
            f"{path} has format {data['format']}, and this navsim reads up to {FORMAT}. "
            "Upgrade navsim."
        )
    return data


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Write the rows as a table, with a column for every key that any of them has."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_inert(column) for column in columns)
    for row in rows:
        writer.writerow(_inert(row.get(column)) for column in columns)
    write_text(path, text.getvalue())


def _inert(cell: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{cell}"
    return cell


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


def is_claimed(folder: Path) -> bool:
    """Return whether a navsim process is at work in the folder."""
    try:
        if not (folder / LOCK).exists():
            return False
        with FileLock(folder / LOCK, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:  # someone else's folder may not be written to
        return False
