"""Reads text and YAML as people save it and paste it."""

from os import PathLike
from pathlib import Path
from typing import Any

import yaml
from charset_normalizer import from_bytes

from navsim.errors import ConfigError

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


def read_text(path: Path) -> str:
    readings = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=1)
    # They come best first, but a few accents in UTF-8 can rank lower than as Japanese.
    text = min(readings, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if text is None:
        raise ConfigError(f"{path} is not text. Check the path, or save it as UTF-8.")
    return str(text)


def plain_signs(text: str) -> str:
    """Undo what pasting from a paper or a web page does to minus signs and spaces."""
    return text.replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " ")


def read_yaml(
    path: Path, dialect: type[yaml.SafeLoader] = yaml.SafeLoader
) -> tuple[dict[str, Any], str]:
    """The table in a YAML file of modest size, and the file's text."""
    if not path.is_file():
        raise ConfigError(f"{path} is not a file. Check the path.")
    if path.stat().st_size > MAX_YAML_BYTES:
        raise ConfigError(f"{path} is over 1 MB, the limit for a YAML file. Check the path.")
    text = plain_signs(read_text(path)).replace("%YAML:1.0", "#", 1)  # OpenCV's header
    try:
        loader = dialect(text)
        if (root := loader.get_single_node()) is None:
            return {}, text
        _check_table(root, path)
        return loader.construct_document(root), text
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        mend = "Use spaces, not tabs." if "'\\t'" in str(error.problem) else "Mend the YAML there."
        raise ConfigError(f"{path}, line {line}: {error.problem}. {mend}") from None
    except ConfigError:
        raise
    except (yaml.YAMLError, ValueError, RecursionError):
        raise ConfigError(f"{path} cannot be read as YAML. Check the path.") from None


def user_path(text: str | PathLike[str]) -> Path:
    """A path as someone typed it, with ~ for their home folder."""
    try:
        return Path(text).expanduser()
    except RuntimeError:
        raise ConfigError(f"{text} starts with ~, but names no user. Write ~/ or ./~") from None


def _check_table(root: yaml.Node, path: Path) -> None:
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
