"""The user's own modules behind some code: those that no installed package provides."""

import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

from navsim.plugins.imports import file_of, imports_of
from navsim.storage import file_hash

OURS = ("navsim", "navsim_conf", "navsim_rewards", "navsim_tasks", "__main__")
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


def user_modules(names: Iterable[str]) -> dict[str, Path]:
    """The files of these, and of all that they import, even inside a function. It imports none."""
    queue, found = list(dict.fromkeys(names)), {}
    for name in queue:  # which grows as it is read
        if name.partition(".")[0] not in OURS and (file := _own_file(name)):
            found[name] = file
            queue += sorted(set(_imported_by(name, file)).difference(queue))
    return dict(sorted(found.items()))


def module_hashes(files: dict[str, Path]) -> dict[str, str]:
    return {f"module {name}": file_hash(file) for name, file in files.items()}


def _own_file(name: str) -> Path | None:
    file = file_of(sys.modules.get(name))
    if name not in sys.modules and (spec := _spec(name)) and spec.has_location:
        file = Path(str(spec.origin))
    return file.resolve() if file and file.is_file() and not _is_installed(file) else None


def _is_installed(file: Path) -> bool:
    in_packages = "site-packages" in file.parts or "dist-packages" in file.parts
    return in_packages or STANDARD_LIBRARY in file.parents


def _spec(name: str) -> ModuleSpec | None:
    """As `find_spec`, which would import the packages above it."""
    with suppress(ImportError, ValueError, KeyError):
        if not (package := name.rpartition(".")[0]):
            return find_spec(name)
        if (above := _spec(package)) and above.submodule_search_locations:
            return PathFinder.find_spec(name, above.submodule_search_locations)
    return None


def _imported_by(name: str, file: Path) -> Iterator[str]:
    if parent := name.rpartition(".")[0]:
        yield parent
    with suppress(SyntaxError, ValueError):  # it may be compiled
        yield from imports_of(file, name if file.stem == "__init__" else parent)
