"""Expands a xacro file, with no ROS installed. Its expressions are Python, so it counts as code."""

import re
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from navsim import ConfigError, read_text, suggest

from .packages import SEARCHED, package_folder


def is_xacro(text: str) -> bool:
    """Return whether the text uses xacro, outside its comments and its <gazebo> blocks."""
    plain = re.sub(r"(?s)<!--.*?-->|<gazebo.*?</gazebo>", "", text)
    return bool(re.search(r"<xacro:|\$\{|\$\((find|arg|eval|env|optenv) ", plain))


class Expanded(NamedTuple):
    text: str
    included: tuple[Path, ...] = ()
    absent: tuple[str, ...] = ()  # the packages whose files it includes, and that were not found


def expand(path: Path, text: str, arguments: Mapping[str, object]) -> Expanded:
    """Expand a xacro file into a URDF, trying again for each package or file that it asks for.

    An absent package's files count as empty. Most hold macros for parts that are not fitted.
    """
    import xacro
    from xacrodoc import packages  # importing it makes xacro ask it for packages

    packages.reset()
    mappings = {name: _as_xacro_value(value) for name, value in arguments.items()}
    with TemporaryDirectory() as temporary, redirect_stderr(StringIO()):  # advice on old syntax
        stand_ins = Path(temporary)
        not_found = []
        while True:
            xacro.init_stacks(str(path))
            xacro.all_includes.clear()
            absent = tuple(sorted(package.name for package in stand_ins.iterdir()))
            try:
                document = xacro.parse(text.strip())
                xacro.process_doc(document, dict(mappings))
                break
            except Exception as error:  # an expression may raise anything
                message = " ".join(str(error).split())
                cause = getattr(error, "exc", None)
            wanted = re.search(r"Package not found: ([\w-]+)", message)
            if wanted:
                package = wanted[1]
                folder = package_folder(package, path.parent)
                if folder is None:
                    folder = stand_ins / package
                    not_found.append(package)
                packages.update_package_cache({package: folder})
                continue
            empty_file = _missing_stand_in(cause, stand_ins)
            if empty_file is None:
                message = message.replace(f"{stand_ins}/", "").rstrip(".")
                advice = _advice(message, not_found)
                raise ConfigError(f"{path} cannot be expanded: {message}. {advice}")
            empty_file.parent.mkdir(parents=True, exist_ok=True)
            empty_file.write_text("<robot/>")
    files = dict.fromkeys(map(Path, xacro.all_includes))
    # Neither a stand-in nor an optional include that is absent is a file now.
    included = tuple(file for file in files if file.is_file())
    _refuse_unread(arguments, [text, *map(read_text, included)])
    return Expanded(document.toxml(), included, absent)


def _as_xacro_value(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _missing_stand_in(cause: object, stand_ins: Path) -> Path | None:
    """Return the file that xacro failed to open, if that belongs to an absent package."""
    if not isinstance(cause, FileNotFoundError):
        return None
    file = Path(cause.filename).resolve()
    return file if stand_ins.resolve() in file.parents else None


def _refuse_unread(arguments: Mapping[str, object], texts: Sequence[str]) -> None:
    """Refuse an argument that none of the texts reads, since xacro would silently ignore it."""
    text = "\n".join(texts)
    read = re.findall(r"""\barg(?:\s+|\(\s*['"])([\w./-]+)\s*[)'"]""", text)
    for _, expression in re.findall(r"""(?s)(["'>])\s*\$\(eval\s(.*?)\)\s*(?:\1|<)""", text):
        read += re.findall(r"[A-Za-z_]\w*", expression)  # there an argument is a plain name
    unread = [name for name in arguments if name not in read]
    if unread:
        fix = suggest(unread[0], set(read)) if read else "Remove it."
        raise ConfigError(f"robot.xacro_args: the file reads no argument {unread[0]}. {fix}")


def _advice(message: str, absent: Sequence[str]) -> str:
    """Return what the user should do about xacro's error message."""
    if "substitution argument" in message:
        return "Set it under robot.xacro_args."
    if absent:
        return f"It may need {', '.join(absent)}, which is not in {SEARCHED}. Put that there."
    return "Fix it there."
