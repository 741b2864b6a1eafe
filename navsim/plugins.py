"""Imports users' code, and knows which files it came from so that a run can keep them."""

import ast
import importlib
import importlib.util
import sys
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from navsim.errors import ConfigError
from navsim.registry import load_entry_points


@dataclass(frozen=True)
class Plugin:
    """A file or a module named in `plugins`, with the local modules that it imported."""

    name: str  # a file name ending in .py, or a dotted module name
    root: Path  # the folder that it is imported from
    sources: dict[str, bytes]  # by path under `root`, as they were when imported

    def is_current_in(self, root: Path) -> bool:
        files = {root / path: code for path, code in self.sources.items()}
        return all(file.is_file() and file.read_bytes() == code for file, code in files.items())


_loaded: dict[str, Plugin] = {}


def loaded_plugins() -> list[Plugin]:
    return list(_loaded.values())


def load_plugins(entries: Iterable[str], root: Path | None = None) -> list[Plugin]:
    """Import each file or module: from `root` if given, else from where the entry says."""
    plugins = [_load(*_locate(entry, root)) for entry in entries]
    names = [plugin.name for plugin in plugins]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise ConfigError(f"Two plugins are called {twice}. Rename or drop one.")
    return plugins


def _locate(entry: str, root: Path | None) -> tuple[str, Path]:
    if entry.endswith(".py"):
        path = root / Path(entry).name if root else Path(entry).expanduser().absolute()
        if not path.is_file():
            raise ConfigError(f"The plugin {path} does not exist. Check the path in plugins.")
        return path.name, path.parent
    package = entry.partition(".")[0]
    for folder in [root] if root else [Path.cwd(), *map(Path, sys.path)]:
        if (folder / f"{package}.py").is_file() or (folder / package).is_dir():
            return entry, folder.absolute()
    spec = importlib.util.find_spec(package) if package.isidentifier() else None
    if spec is None or spec.origin is None:
        raise ConfigError(f"The plugin '{entry}' is neither a .py file nor an importable module.")
    return entry, Path(spec.origin).parents[1 if spec.submodule_search_locations else 0]


def _load(name: str, root: Path) -> Plugin:
    if known := _loaded.get(name):
        if known.is_current_in(root):
            return known
        _forget(known)
    load_entry_points()  # first, so that a clash of names is blamed on the user's line
    # Last on the path, a user's random.py cannot shadow a library; a module's folder must lead.
    sys.path.insert(len(sys.path) if name.endswith(".py") else 0, str(root))
    bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True  # it can outlive an edit
    try:
        importlib.invalidate_caches()
        module = (
            _import_file(root / name) if name.endswith(".py") else importlib.import_module(name)
        )
    except (Exception, SystemExit) as error:
        raise ConfigError(f"The plugin {name} failed: {describe(error, root)}") from error
    finally:
        sys.dont_write_bytecode = bytecode
        sys.path.remove(str(root))
    files = _with_helpers(_file_of(module), name, root)
    sources = {f.relative_to(root).as_posix(): f.read_bytes() for f in files if root in f.parents}
    _loaded[name] = Plugin(name, root, sources)
    return _loaded[name]


def _import_file(path: Path) -> ModuleType:
    # A name of its own, so that a plugin called tasks.py or test.py replaces no other module.
    module = ModuleType(f"navsim_plugin_{path.stem.replace('.', '_')}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _with_helpers(first: Path | None, name: str, root: Path) -> list[Path]:
    """The plugin's file, its package, and the modules beside it that they import."""
    modules = {key: _file_of(module) for key, module in list(sys.modules.items())}
    local = {
        key: file
        for key, file in modules.items()
        if file
        and file.with_suffix("") in (stem := root.joinpath(*key.split(".")), stem / "__init__")
    }
    others = {
        plugin.root / path
        for plugin in _loaded.values()
        if plugin.name != name
        for path in plugin.sources
    }
    package = name.partition(".")[0]
    files = [file for key, file in local.items() if key.partition(".")[0] == package]
    files = [file for file in [first, *files] if file and file.suffix == ".py"]
    if root.name in ("site-packages", "dist-packages"):
        return files
    for file in files:  # which grows as it is read
        for top in _imported(file) - {"navsim"}:
            if top not in local and modules.get(top) in others and (root / f"{top}.py").is_file():
                raise ConfigError(
                    f"Two plugins import different files called {top}.py. Rename one."
                )
            found = (f for key, f in local.items() if key.partition(".")[0] == top)
            files += [f for f in found if f not in files and f.suffix == ".py"]
    return files


def _imported(file: Path) -> set[str]:
    nodes = list(ast.walk(ast.parse(file.read_bytes())))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [
        node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level
    ]
    return {name.partition(".")[0] for name in names}


def _file_of(module: object) -> Path | None:
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return Path(file) if isinstance(file, str) and file else None


def _forget(plugin: Plugin) -> None:
    files = {plugin.root / path for path in plugin.sources}
    for key, module in list(sys.modules.items()):
        if _file_of(module) in files:
            del sys.modules[key]


def describe(error: BaseException, root: Path | None = None) -> str:
    """An exception in one line, with the innermost line of the user's own code."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}, `{(error.text or '').strip()}`: {error.msg}"
    roots = [root] if root else [plugin.root for plugin in _loaded.values()]
    message = str(error) if isinstance(error, ConfigError) else f"{type(error).__name__}: {error}"
    message = " ".join(message.split())
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        library = Path(__file__).parent in path.parents or "site-packages" in path.parts
        if not library and any(folder in path.parents for folder in roots):
            return f"{path}, line {frame.lineno}, `{frame.line}`: {message}"
    return message
