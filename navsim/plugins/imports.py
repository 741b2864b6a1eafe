"""Finds the files that a plugin is made of, so that a run can keep them."""

import ast
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

from navsim.errors import ConfigError


def source_files(module: ModuleType, root: Path, taken: Collection[Path]) -> list[Path]:
    """The module's file, its package, and the modules under `root` that they import.

    `taken` holds the files of other plugins.
    """
    local = _imported_from(root)
    own = local.get(module.__name__.partition(".")[0], [])
    files = [file for file in [file_of(module), *own] if file and file.suffix == ".py"]
    if root.name in ("site-packages", "dist-packages"):
        return files
    for file in files:  # which grows as it is read
        for top in {name.partition(".")[0] for name in imports_of(file)} - {"navsim"}:
            elsewhere = top not in local and file_of(sys.modules.get(top)) in taken
            if elsewhere and (root / f"{top}.py").is_file():
                raise ConfigError(
                    f"Two plugins import different files called {top}.py. Rename one."
                )
            files += [helper for helper in local.get(top, []) if helper not in files]
    return files


def file_of(module: object) -> Path | None:
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return Path(file) if isinstance(file, str) and file else None


def imports_of(file: Path, package: str = "") -> Iterator[str]:
    """The names in a file that may be modules. Its relative imports count if it has a `package`."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                source = resolve_name("." * node.level + (node.module or ""), package)
                yield from (source, *(f"{source}.{alias.name}" for alias in node.names))


def _imported_from(root: Path) -> dict[str, list[Path]]:
    """The files of the loaded modules that were found in `root`, by their top-level name."""
    found: dict[str, list[Path]] = {}
    for name, module in list(sys.modules.items()):
        if (file := file_of(module)) and file.suffix == ".py":
            expected = root.joinpath(*name.split("."))
            if file.with_suffix("") in (expected, expected / "__init__"):
                found.setdefault(name.partition(".")[0], []).append(file)
    return found
