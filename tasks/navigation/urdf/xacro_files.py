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
    plain = re.sub(r"(?s)<!--.*?-->|<gazebo.*?</gazebo>", "", text)
    return bool(re.search(r"<xacro:|\$\{|\$\((find|arg|eval|env|optenv) ", plain))


class Expanded(NamedTuple):
    text: str
    included: tuple[Path, ...] = ()
    absent: tuple[str, ...] = ()  # the packages whose files it includes, and that were not found


def expand(path: Path, text: str, arguments: Mapping[str, object]) -> Expanded:
    """An absent package's files count as empty. Most hold macros for parts that are not fitted."""
    import xacro
    from xacrodoc import packages  # importing it makes xacro ask it for packages

    packages.reset()
    mappings = {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in arguments.items()}
    with TemporaryDirectory() as name, redirect_stderr(StringIO()):  # its advice on old syntax
        stand_ins = Path(name)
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
                said = " ".join(str(error).split())
                cause = getattr(error, "exc", None)
            wanted = re.search(r"Package not found: ([\w-]+)", said)
            if wanted:
                folder = package_folder(wanted[1], path.parent) or stand_ins / wanted[1]
                if folder.parent == stand_ins:
                    not_found.append(wanted[1])
                packages.update_package_cache({wanted[1]: folder})
            elif isinstance(cause, FileNotFoundError) and stand_ins.resolve() in (
                (file := Path(cause.filename).resolve()).parents
            ):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text("<robot/>")
            else:
                said = said.replace(f"{stand_ins}/", "").rstrip(".")
                raise ConfigError(f"{path} cannot be expanded: {said}. {_fix(said, not_found)}")
    files = dict.fromkeys(map(Path, xacro.all_includes))
    # Neither a stand-in nor an optional include that is absent is a file now.
    included = tuple(file for file in files if file.is_file())
    _refuse_unread(arguments, [text, *map(read_text, included)])
    return Expanded(document.toxml(), included, absent)


def _refuse_unread(arguments: Mapping[str, object], texts: Sequence[str]) -> None:
    """xacro ignores them."""
    text = "\n".join(texts)
    read = re.findall(r"""\barg(?:\s+|\(\s*['"])([\w./-]+)\s*[)'"]""", text)
    for _, expression in re.findall(r"""(?s)(["'>])\s*\$\(eval\s(.*?)\)\s*(?:\1|<)""", text):
        read += re.findall(r"[A-Za-z_]\w*", expression)  # there an argument is a plain name
    unread = [name for name in arguments if name not in read]
    if unread:
        fix = suggest(unread[0], set(read)) if read else "Remove it."
        raise ConfigError(f"robot.xacro_args: the file reads no argument {unread[0]}. {fix}")


def _fix(said: str, absent: Sequence[str]) -> str:
    if "substitution argument" in said:
        return "Set it under robot.xacro_args."
    if absent:
        return f"It may need {', '.join(absent)}, which is not in {SEARCHED}. Put that there."
    return "Fix it there."
