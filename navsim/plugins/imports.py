"""Follows imports to find the user's own files, so that a run can keep and hash them."""

import ast
import sys
import sysconfig
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import ModuleType

from navsim.common.errors import ConfigError
from navsim.common.files import file_hash
from navsim.common.registry import built_in_packages


def source_files(module: ModuleType, root: Path, taken: Collection[Path]) -> list[Path]:
    """Return the module's file, its package, and the modules under `root` that they import.

    `taken` holds the files of other plugins.
    """
    local = _imported_from(root)
    package_files = local.get(module.__name__.partition(".")[0], [])
    files = [file for file in [file_of(module), *package_files] if file and file.suffix == ".py"]
    if root.name in ("site-packages", "dist-packages"):
        return files
    for file in files:  # which grows as it is read
        for package in {name.partition(".")[0] for name in imports_of(file)} - {"navsim"}:
            is_another_plugins = package not in local and file_of(sys.modules.get(package)) in taken
            if is_another_plugins and (root / f"{package}.py").is_file():
                raise ConfigError(
                    f"Two plugins import different files called {package}.py. Rename one."
                )
            files += [helper for helper in local.get(package, []) if helper not in files]
    return files


def file_of(module: object) -> Path | None:
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return Path(file) if isinstance(file, str) and file else None


def imports_of(file: Path, package: str = "") -> Iterator[str]:
    """Yield the names in a file that may be modules.

    Its relative imports count if it has a `package`.
    """
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                source = resolve_name("." * node.level + (node.module or ""), package)
                yield from (source, *(f"{source}.{alias.name}" for alias in node.names))


def _imported_from(root: Path) -> dict[str, list[Path]]:
    """Return the files of the loaded modules that were found in `root`, by their top-level name."""
    files: dict[str, list[Path]] = {}
    for name, module in list(sys.modules.items()):
        file = file_of(module)
        if file and file.suffix == ".py":
            expected = root.joinpath(*name.split("."))
            if file.with_suffix("") in (expected, expected / "__init__"):
                files.setdefault(name.partition(".")[0], []).append(file)
    return files


STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


def user_modules(names: Iterable[str]) -> dict[str, Path]:
    """Return the user's files among these modules and all that they import.

    That includes imports inside functions. It imports none of them.
    """
    queue = list(dict.fromkeys(names))
    files = {}
    for name in queue:  # which grows as it is read
        if name.partition(".")[0] in (*built_in_packages(), "__main__"):
            continue
        file = _user_file(name)
        if file:
            files[name] = file
            queue += sorted(set(_imported_by(name, file)).difference(queue))
    return dict(sorted(files.items()))


def module_hashes(files: dict[str, Path]) -> dict[str, str]:
    """Return a hash of each module's file, under the key "module NAME"."""
    return {f"module {name}": file_hash(file) for name, file in files.items()}


def _user_file(name: str) -> Path | None:
    """Return a module's file, unless it has none or belongs to an installed package."""
    file = file_of(sys.modules.get(name))
    if name not in sys.modules:
        spec = _spec(name)
        if spec and spec.has_location:
            file = Path(str(spec.origin))
    if file and file.is_file() and not _is_installed(file):
        return file.resolve()
    return None


def _is_installed(file: Path) -> bool:
    in_packages = "site-packages" in file.parts or "dist-packages" in file.parts
    return in_packages or STANDARD_LIBRARY in file.parents


def _spec(name: str) -> ModuleSpec | None:
    """Find a module as `find_spec` does, but without importing the packages above it."""
    with suppress(ImportError, ValueError, KeyError):
        package = name.rpartition(".")[0]
        if not package:
            return find_spec(name)
        above = _spec(package)
        if above and above.submodule_search_locations:
            return PathFinder.find_spec(name, above.submodule_search_locations)
    return None


def _imported_by(name: str, file: Path) -> Iterator[str]:
    """Yield a module's parent package, and the names in its file that may be modules."""
    parent = name.rpartition(".")[0]
    if parent:
        yield parent
    with suppress(SyntaxError, ValueError):  # it may be compiled
        yield from imports_of(file, name if file.stem == "__init__" else parent)
