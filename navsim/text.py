"""Reads text as people save it and paste it."""

import codecs
from pathlib import Path

import yaml

from navsim.errors import ConfigError

MAX_YAML_BYTES = 1_000_000
MAX_YAML_NODES = 100_000


def decode(data: bytes) -> str:
    """Text from UTF-8, UTF-16, UTF-32 or Windows-1252, with plain line ends."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    else:
        encoding = "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def plain_signs(text: str) -> str:
    """Undo what pasting from a paper or a web page does to minus signs and spaces."""
    return text.replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " ")


def read_yaml_text(path: Path) -> str:
    """The text of a YAML file, checked to be one well-formed table of modest size."""
    if not path.is_file():
        raise ConfigError(f"{path} is not a file. Check the path.")
    if path.stat().st_size > MAX_YAML_BYTES:
        raise ConfigError(f"{path} is over 1 MB, the limit for a YAML file. Check the path.")
    text = plain_signs(decode(path.read_bytes())).replace("%YAML:1.0", "#", 1)  # OpenCV's header
    try:
        root = yaml.compose(text, Loader=yaml.SafeLoader)
        if root is not None:
            _check_table(root, path)
        yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        mend = "Use spaces, not tabs." if "'\\t'" in str(error.problem) else "Mend the YAML there."
        raise ConfigError(f"{path}, line {line}: {error.problem}. {mend}") from None
    except ConfigError:
        raise
    except (yaml.YAMLError, ValueError, RecursionError):
        raise ConfigError(f"{path} cannot be read as YAML. Check the path.") from None
    return text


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
