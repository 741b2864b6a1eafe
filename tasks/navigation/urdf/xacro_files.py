"""Expands a xacro file, with no ROS installed. Its expressions are Python, so it counts as code."""

import re
from collections.abc import Mapping
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path

from navsim import ConfigError

from .packages import SEARCHED, package_folder

ABSENT = "/absent package"


def is_xacro(text: str) -> bool:
    plain = re.sub(r"(?s)<!--.*?-->|<gazebo.*?</gazebo>", "", text)
    return bool(re.search(r"<xacro:|\$\{|\$\((find|arg) ", plain))


def expand(path: Path, text: str, arguments: Mapping[str, object]) -> tuple[str, tuple[Path, ...]]:
    """The URDF, and the files that it includes."""
    import xacro
    from xacrodoc import packages  # importing it makes xacro ask it for packages

    packages.reset()
    mappings = {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in arguments.items()}
    while True:
        xacro.init_stacks(str(path))
        xacro.all_includes.clear()
        try:
            with redirect_stderr(StringIO()):  # its advice on deprecated syntax
                xacro.process_doc(document := xacro.parse(text.strip()), dict(mappings))
            return document.toxml(), tuple(dict.fromkeys(map(Path, xacro.all_includes)))
        except Exception as error:  # an expression may raise anything
            said = " ".join(str(error).split())
            if not (wanted := re.search(r"Package not found: ([\w-]+)", said)):
                raise ConfigError(_explained(path, said)) from None
            # Often only a simulator's plugin needs it, so its absence is no fault yet.
            folder = package_folder(wanted[1], path.parent) or Path(ABSENT, wanted[1])
            packages.update_package_cache({wanted[1]: folder})


def _explained(path: Path, said: str) -> str:
    if absent := re.search(rf"{ABSENT}.([\w-]+)", said):
        return f"{path} needs the package {absent[1]}, which is not in {SEARCHED}. Put it there."
    fix = "Set it under robot.xacro_args." if "substitution argument" in said else "Fix it there."
    return f"{path} cannot be expanded: {said.rstrip('.')}. {fix}"
